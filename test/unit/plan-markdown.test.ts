import { expect } from 'chai';
import { planMarkdown } from '../../src/cli/render/plan-markdown.js';
import { warning } from '../../src/model/plan.js';
import { statusOf } from '../../src/planner/status.js';
import { planFor, world } from '../support/world.js';

describe('a plan as Markdown', () => {
  it('has the verdicts, each step with its reason and quorum, the diffs and the risks', async () => {
    const { cluster } = world({ members: 1, version: '3.2.32', faults: { 'etcd-2': 'new' } });
    const markdown = planMarkdown(planFor(cluster), statusOf(cluster));
    expect(markdown).to.include('| etcd-2 | new | - |');
    expect(markdown).to.match(/\| etcd-2 \| add as voter at \S+ \| etcd 3.2.32 has no learners \| 1 \/ 2 \|/);
    expect(markdown).to.match(
      /```diff\n--- \/dev\/null\n\+\+\+ \/etc\/etcd\/etcd.conf\n[^`]*\+ETCD_NAME=etcd-2\n[^`]*```/,
    );
    expect(markdown).to.include('### Risks\n\n- **downtime**: ');
  });

  it('keeps text from hosts as text', async () => {
    const hostile = '| <img src=x> ![a](b) `c` *d* _e_ ~f~ $g$ &amp; \\\n# h\r\n\u001b[2J\n```\n';
    const { cluster } = world({ faults: { 'etcd-4': 'new' } });
    const plan = planFor(cluster);
    const status = statusOf(cluster);
    const diffs = [{ path: hostile, patch: `+${hostile}` }];
    const steps = plan.steps
      .slice(0, 1)
      .map((step) => ({ ...step, host: hostile, summary: hostile, reason: hostile, diffs }));
    const members = status.members.slice(0, 1).map((member) => ({ ...member, host: hostile, detail: hostile }));
    const findings = [warning('own-role', hostile, hostile, hostile)];
    const markdown = planMarkdown({ ...plan, playbook: hostile, steps, findings }, { ...status, members });

    const [prose = '', diff, end] = markdown.split(/^````(?:diff)?\n/m);
    expect(diff).to.include('\n```\n');
    expect(end).to.equal('');
    expect(markdown).not.to.match(/(?!\n)\p{Cc}/u);
    const unescaped = prose.replace(/\\[!-/:-@[-`{-~]|&#\d+;|<br>|\*\*/g, '');
    expect(unescaped).not.to.match(/[<>[\]`*_~$&\\]|^# h/m);
    for (const row of unescaped.split('\n').filter((line) => line.includes('|')))
      expect(row.split('|')).to.have.length(7);
  });
});
