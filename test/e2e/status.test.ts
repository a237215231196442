import { expect } from 'chai';
import { pausing, stutter } from '../lab/faults.js';
import { installCluster, labTest } from '../lab/index.js';
import { promtool } from '../lab/promtool.js';
import { expectToFit } from '../support/page.js';
import { fillTo } from './doctor-support.js';
import { applyJson, commandPlaybook, historyJson, statusJson } from './status-support.js';
import { quorate, untouched } from './support.js';

const QUOTA = 5_000_000;

describe('status and history', () => {
  labTest(
    'an apply is reported and recorded, and status shows a stuttering member and a full database',
    async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const [first, second, third] = hosts;
      const cluster = await installCluster(lab, {
        hosts: [first, second],
        settings: { 'quota-backend-bytes': `${QUOTA}` },
      });
      const inventory = lab.inventory({ etcd: hosts });
      const writer = await cluster.startWriter(20);

      const joined = await applyJson(lab, 0, inventory);
      await cluster.assertHealthy(hosts);
      expect(joined).to.include({ changed: true, outcome: 'succeeded', committed: true, error: null });
      for (const step of joined.steps) expect([step.outcome, typeof step.ms]).to.deep.equal(['done', 'number']);
      expect(await untouched(hosts, () => applyJson(lab, 0, inventory))).to.deep.include({ changed: false, steps: [] });
      const failed = await applyJson(
        lab,
        1,
        inventory,
        commandPlaybook(lab, 'echo hunter2 >&2; test $(hostname) = etcd-1'),
      );
      expect(failed.steps.map(({ outcome }) => outcome)).to.deep.equal(['done', 'failed', 'not-run']);
      expect(failed).to.include({ changed: true, outcome: 'failed' });

      const { runs } = await untouched(hosts, () => historyJson(lab, inventory));
      expect(runs).to.have.length(2);
      const everywhere = hosts.map(({ name }) => name);
      expect(runs[0]).to.deep.include({
        playbook: 'converge',
        outcome: 'succeeded',
        clusterId: cluster.id,
        recordedOn: everywhere,
      });
      expect(runs[1]).to.deep.include({
        outcome: 'failed',
        failedStep: { number: 2, kind: 'command', host: 'etcd-2' },
      });
      expect(await third.sh('cat /var/lib/quorate/history/*'))
        .to.include('"operator":"root@')
        .and.not.include('hunter2');

      expect((await statusJson(lab, inventory)).members.map(({ lag }) => lag)).to.deep.equal([0, 0, 0]);
      const mend = stutter(pausing.process(third), 0.94, 1500);
      // Its verdict depends on whether a read gets through in time, so the exit code does too.
      const seen = JSON.parse((await lab.quorate(['status', '-i', inventory, '--json'])).stdout);
      await mend();
      expect(seen.members[2].lag, JSON.stringify(seen)).to.be.above(5);
      expect(seen.findings.map(({ host, code }) => `${host} ${code}`).join()).to.match(
        /etcd-3 (slow-member|member-unresponsive)/,
      );
      expect(JSON.stringify(seen.findings)).not.to.include('replace');
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

      const dbSize = async () =>
        JSON.parse(await cluster.etcdctl(['endpoint', 'status', '-w', 'json'], { on: first }))[0].Status.dbSize;
      await fillTo(cluster, 0.81 * QUOTA);
      const text = await lab.quorate(['status', '-i', inventory], { env: { COLUMNS: '' } });
      expect(text.stdout)
        .to.match(/etcd-1 +healthy .* [89]\d% of 5 MB/)
        .and.include('quorate doctor');
      expectToFit(text.stdout);
      const metrics = (await lab.quorate(['status', '-i', inventory, '--format', 'prometheus'])).stdout;
      await promtool(['check', 'metrics'], metrics);
      expect(metrics).to.match(
        new RegExp(`^quorate_member_database_bytes\\{.*member="etcd-1".*\\} ${await dbSize()}$`, 'm'),
      );
      await quorate(lab, 0, ['history', '-i', inventory]);
    },
  );
});
