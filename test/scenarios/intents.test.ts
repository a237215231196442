import { expect } from 'chai';
import { CertificateReader } from '../../src/discovery/certificates.js';
import { readState } from '../../src/discovery/state.js';
import { isBlocked } from '../../src/model/plan.js';
import { makePlan } from '../../src/planner/plan.js';
import { statusOf } from '../../src/planner/status.js';
import {
  changed,
  clusterOf,
  hostsOf,
  intentsOn,
  kindsOf,
  stoppedAfter,
  textOf,
  verdictsOf,
} from '../support/midway.js';
import { after } from '../support/random-worlds.js';
import { CLUSTER_ID, planFor } from '../support/world.js';

const HEALTHY = ['healthy', 'healthy', 'healthy'];
const end = (cluster, playbook = 'converge') => after(cluster, planFor(cluster, playbook).steps);
const standings = (cluster) => statusOf(cluster).intents.map(({ standing }) => standing);

describe('a restore that was stopped once its intent was written', () => {
  const midway = stoppedAfter(clusterOf(), 'restore', 'write-intent');

  it('is named by status, with its cluster', () => {
    const status = statusOf(midway);
    expect(status.needsAttention).to.equal(true);
    expect(status.intents[0]).to.include({ kind: 'rebuild', standing: 'current', clusterId: CLUSTER_ID });
    expect(textOf(status)).to.include('a restore of /backups/etcd.db').and.include('apply abandon');
  });

  for (const playbook of ['converge', 'restore']) {
    it(`goes on under ${playbook} only with data-loss, and after a new snapshot`, () => {
      const plan = planFor(midway, playbook);
      expect(plan.risks).to.deep.equal(['data-loss']);
      expect(textOf(plan)).to.include('This plan goes on with a restore');
      expect(kindsOf(plan).slice(0, 2)).to.deep.equal(['save-snapshot', 'fence-member']);
      const risky = plan.steps.filter(({ risks }) => risks.length > 0).map(({ kind }) => kind);
      expect([...new Set(risky)]).to.deep.equal(['fence-member', 'set-aside-data', 'install-restored-data']);
    });
  }

  it('keeps other playbooks away', () => {
    for (const playbook of ['restart', 'scaleup', 'redeploy-ca', 'defrag', 'recover-quorum', 'bootstrap'])
      expect(planFor(midway, playbook).findings[0].fix, playbook).to.include('quorate apply abandon');
  });

  it('is called off with no member touched', () => {
    expect(kindsOf(planFor(midway, 'abandon'))).to.deep.equal(['clear-intent', 'discard-unpacked']);
    expect(planFor(end(midway, 'abandon')).steps).to.deep.equal([]);
  });
});

describe('abandon', () => {
  it('starts the members that a restore has fenced', () => {
    const fenced = stoppedAfter(clusterOf(), 'restore', 'fence-member', true);
    expect(verdictsOf(end(fenced, 'abandon'))).to.deep.equal(HEALTHY);
    expect(end(fenced, 'abandon').id).to.equal(CLUSTER_ID);
  });

  it('takes a CA back that nothing uses yet', () => {
    const trusted = end(stoppedAfter(clusterOf(), 'redeploy-ca', 'restart-member'), 'abandon');
    expect(trusted.facts.hosts.map(({ pki }) => pki['/etc/etcd/ca.crt'].certs)).to.deep.equal([['ca'], ['ca'], ['ca']]);
    expect(intentsOn(trusted)).to.deep.equal([]);
  });

  it('takes a learner out', () => {
    const joining = stoppedAfter(clusterOf({ faults: { 'etcd-4': 'new' } }), 'converge', 'start-member');
    expect(kindsOf(planFor(joining, 'abandon'))).to.deep.equal(['remove-member', 'stop-member', 'set-aside-data']);
  });

  for (const [playbook, kind, why] of [
    ['restore', 'set-aside-data', 'has been set aside'],
    ['restore', 'install-restored-data', 'the new cluster exists'],
    ['redeploy-ca', 'issue-certificates', 'already in use'],
  ]) {
    it(`says that only going on is safe after ${kind} of ${playbook}, and that works`, () => {
      const midway = stoppedAfter(clusterOf(), playbook, kind, true);
      const plan = planFor(midway, 'abandon');
      expect([isBlocked(plan), plan.findings[0].message]).to.satisfy(
        ([blocked, text]) => blocked && text.includes(why),
      );
      expect(textOf(statusOf(midway))).not.to.match(/abandon|bootstrap/);
      expect(verdictsOf(end(midway))).to.deep.equal(HEALTHY);
    });
  }
});

describe('an intent that the members do not bear out', () => {
  for (const stamp of [{ clusterId: 'd1' }, { clusterId: null }, {}]) {
    it(`of a restore drill on a joiner replaces nothing (stamp ${JSON.stringify(stamp)})`, () => {
      const cluster = changed(clusterOf({ faults: { 'etcd-4': 'stale' } }), (machine) => {
        machine('etcd-4').disks['/var/lib/etcd'] = { freeBytes: 8e10, used: false, unpacked: true };
        const drill = { job: 'restore', host: 'etcd-4', was: null, snapshot: 'cd', bumped: true };
        machine('etcd-4').intents = [{ kind: 'rebuild', ...drill, ...stamp }];
      });
      expect(standings(cluster)).to.deep.equal(['leftover']);
      expect(planFor(cluster).risks).to.deep.equal([]);
      expect([end(cluster).id, verdictsOf(end(cluster)), intentsOn(end(cluster))]).to.deep.equal([
        CLUSTER_ID,
        [...HEALTHY, 'healthy'],
        [],
      ]);
    });
  }

  it('of a restore whose seed has lost its seat since restores nothing', () => {
    const [intent] = intentsOn(stoppedAfter(clusterOf(), 'restore', 'write-intent'));
    const mended = changed(clusterOf({ members: 2, faults: { 'etcd-3': 'stale' } }), (machine) => {
      machine('etcd-3').disks['/var/lib/etcd'].unpacked = true;
      machine('etcd-3').intents = [{ ...intent, host: 'etcd-3', founding: undefined }];
    });
    expect([standings(mended), planFor(mended).risks]).to.deep.equal([['leftover'], []]);
  });

  it('forces nothing once the lost hosts are back', () => {
    const lost = clusterOf({ faults: { 'etcd-2': 'powered-off', 'etcd-3': 'powered-off' } });
    const [intent] = intentsOn(stoppedAfter(lost, 'recover-quorum', 'fence-member'));
    const back = changed(clusterOf({ faults: { 'etcd-1': 'stopped' } }), (machine) =>
      machine('etcd-1').intents.push(intent),
    );
    for (const playbook of ['converge', 'abandon'])
      expect(kindsOf(planFor(back, playbook)), playbook).to.deep.equal(['clear-intent', 'start-member']);
  });

  it('of an old change of CA gets only its own host mended', () => {
    const copied = stoppedAfter(clusterOf(), 'redeploy-ca', 'restart-member', false);
    const later = changed(end(copied), (_, facts) => Object.assign(facts, { now: '2026-01-02T00:00:00.000Z' }));
    const rolledBack = changed(end(later, 'redeploy-ca'), (machine, facts) => {
      Object.assign(machine('etcd-3'), structuredClone(copied.facts.hosts[2]));
      facts.answers = facts.answers.filter(({ host }) => host !== 'etcd-3');
      for (const answer of facts.answers) answer.leaderId = facts.answers[0].memberId;
    });
    const plan = planFor(rolledBack);
    expect([...new Set(plan.steps.map(({ host }) => host))]).to.deep.equal(['etcd-3']);
    expect([plan.risks, verdictsOf(end(rolledBack))]).to.deep.equal([[], HEALTHY]);
  });
});

describe('a damaged intent', () => {
  const path = '/var/lib/quorate/intents/ca-change.json';
  const holding = (text: string) =>
    changed(clusterOf(), (machine) =>
      readState({ allFiles: () => [{ path, text }], text: () => '' }, machine('etcd-2'), new CertificateReader()),
    );

  for (const [text, cause] of [
    ['', 'it is empty'],
    ['{"formatVersion":1,', 'it is not JSON'],
    ['null', '"formatVersion"'],
    ['{"formatVersion":1,"kind":"ca-change","incoming":"x"}', '"outgoing"'],
    ['{"formatVersion":1,"kind":"rebuild","job":"other","host":"etcd-2"}', '"job"'],
    ['{"formatVersion":1,"kind":"master-install","host":"etcd-2"}', 'belongs in'],
  ]) {
    it(`is named with its host and file, and abandon sets it aside: ${cause}`, () => {
      const cluster = holding(text);
      expect(textOf(planFor(cluster)))
        .to.include(`etcd-2: ${path}`)
        .and.include(cause)
        .and.include('apply abandon');
      expect(standings(cluster)).to.deep.equal(['damaged']);
      expect(planFor(end(cluster, 'abandon')).findings).to.deep.equal([]);
    });
  }

  it('is left to the newer release that wrote it', () => {
    expect(textOf(planFor(holding('{"formatVersion":2}'), 'abandon'))).to.include('a newer quorate wrote it');
  });
});

describe('a playbook of one role', () => {
  const blank = { members: 0, tls: false, faults: { 'etcd-1': 'new', 'etcd-2': 'new' } };
  for (const [role, spec, kind] of [
    ['etcd_restore', {}, 'install-restored-data'],
    ['etcd_bootstrap', blank, 'found-cluster'],
    ['etcd_recover_quorum', { faults: { 'etcd-2': 'reinstalled', 'etcd-3': 'reinstalled' } }, 'force-new-cluster'],
    ['etcd_new_ca', { masters: ['master-1'] }, 'create-ca'],
    ['etcd_renew', { masters: ['master-1'] }, 'restart-client'],
    ['etcd_restart', { members: 2, vars: { etcd_temporary_voter: true } }, 'stop-temporary-voter'],
    ['etcd_replace', { vars: { member: 'etcd-2' } }, 'promote-member'],
    ['etcd_repair', { masters: ['master-1'], faults: { 'etcd-2': 'moved' } }, 'update-member'],
  ]) {
    it(`${role} does its whole job, and leaves converge nothing`, () => {
      const start = clusterOf(spec);
      const plan = makePlan(start, { source: role, name: role, roles: [{ role, vars: {} }] });
      expect(hostsOf(plan, kind), textOf(plan)).not.to.be.empty;
      const done = after(start, plan.steps);
      expect([intentsOn(done), planFor(done).steps, statusOf(done).needsAttention]).to.deep.equal([[], [], false]);
    });
  }
});

describe('a temporary voter from before a change of CA', () => {
  it('names downtime where new certificates would cut off its needed vote', () => {
    const spec = { members: 2, caKeyOn: [], vars: { etcd_temporary_voter: true } };
    const beside = stoppedAfter(clusterOf(spec), 'restart', 'start-temporary-voter');
    const moved = clusterOf({ ...spec, faults: { 'etcd-2': 'moved' } });
    const cluster = changed({ ...beside, desired: moved.desired }, (machine, facts) => {
      Object.assign(machine('etcd-2'), moved.facts.hosts[1]);
      facts.answers = facts.answers.filter(({ host }) => host !== 'etcd-2');
    });
    const step = planFor(cluster).steps.find(({ kind, host }) => kind === 'issue-certificates' && host === 'etcd-1');
    expect(step?.risks, textOf(planFor(cluster))).to.include('downtime');
  });
});
