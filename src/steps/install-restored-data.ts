import { pendingId } from '../model/cluster/data.js';
import { etcdOn, type Facts, hostFacts } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { dataDirOf } from '../model/facts/settings.js';
import { must } from '../remote/commands.js';
import { LONG_MS } from '../remote/deadline.js';
import { flush } from '../remote/flush.js';
import { quote, sh } from '../remote/quote.js';
import { setAsideScript } from './set-aside-data.js';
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
    const walDir = walDirOf(etcd.settings);
    const move = [sh`mv -T ${from}/member ${to}/member`, flush(quote(to)), sh`rmdir ${from}`].join(' && ');
    const script = walDir ? `${placeWal(from, walDir, etcd.user)}\n${move} && ${sh`rm -rf -- ${to}/member/wal`}` : move;
    await must(await fleet.shell(host), 'move the restored data', script, { timeoutMs: LONG_MS });
  },
};

/** The WAL is copied, as its directory may be on another disk. Until the rest follows, a second run can start over. */
function placeWal(from: string, walDir: string, user: string): string {
  const copy = sh`next=${walDir}.quorate-restore; parent=$(dirname -- ${walDir})
{ [ -d "$parent" ] || { mkdir -p -- "$parent" && chown ${user}: "$parent"; }; } &&
  rm -rf -- "$next" && cp -R --preserve=mode,ownership -- ${from}/member/wal "$next" || exit`;
  return `${copy}
${flush('"$next"/* "$next"')} || exit
${setAsideScript([], walDir)}
${sh`mv -T -- "$next" ${walDir}`} && ${flush('"$parent"')} || exit`;
}
