import { pendingId } from '../model/cluster/data.js';
import { etcdOn, type Facts, hostFacts } from '../model/facts/facts.js';
import { dataDirOf } from '../model/facts/settings.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { unpackedDir } from './unpack-snapshot.js';

/** The host now holds a one-member cluster, whose IDs are not known yet. */
export function seedDisk(facts: Facts, host: string): void {
  const { disks, etcd } = hostFacts(facts, host);
  const dir = dataDirOf(etcd?.settings ?? {});
  disks[dir] = {
    freeBytes: disks[dir]?.freeBytes ?? 0,
    used: true,
    memberId: pendingId(host),
    clusterId: pendingId('cluster'),
  };
}

export const installRestoredData: StepKind<{ host: string }> = {
  kind: 'install-restored-data',
  sign: '+',
  quorumRisk: 'data-loss',
  describe: ({ host }, before) => `move the restored data into ${dataDirOf(etcdOn(before.facts, host).settings)}`,
  simulate: ({ host }, facts) => seedDisk(facts, host),

  async run({ host }, { before, fleet }) {
    const etcd = etcdOn(before.facts, host);
    const [from, to] = [unpackedDir(etcd), dataDirOf(etcd.settings)];
    await must(
      await fleet.shell(host),
      'move the restored data',
      sh`mv -T ${from}/member ${to}/member && sync ${to} && rmdir ${from}`,
    );
  },
};
