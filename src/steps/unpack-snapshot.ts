import { createReadStream } from 'node:fs';
import type { Facts } from '../model/facts/facts.js';
import { etcdOn, hostFacts, type Installation, type SnapshotFile } from '../model/facts/facts.js';
import { dataDirOf, peerUrlsOf } from '../model/facts/settings.js';
import { withToolsOf } from '../platforms/tools.js';
import { must } from '../remote/commands.js';
import { LONG_MS } from '../remote/deadline.js';
import { writeStream } from '../remote/files.js';
import { flush } from '../remote/flush.js';
import { quote, sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { withProgress } from './support/snapshot-stream.js';

interface UnpackSnapshot {
  host: string;
  snapshot: SnapshotFile;
  bump: boolean;
}

/** A data directory can be made of a snapshot only by etcd's own tool. Before 3.5 that was etcdctl. */
export const RESTORE_TOOL = 'env -i ETCDCTL_API=3 "$(command -v etcdutl || command -v etcdctl)" snapshot restore';
/** More writes than a cluster makes between a backup and a restore. */
const BUMP = 1_000_000_000;

/** Inside the data directory, so that putting it in place is a rename. */
export function unpackedDir(etcd: Installation): string {
  return `${dataDirOf(etcd.settings)}/quorate-restore`;
}

export function simulateUnpacked(facts: Facts, host: string, unpacked: boolean): void {
  const { disks } = hostFacts(facts, host);
  const dir = dataDirOf(etcdOn(facts, host).settings);
  disks[dir] = { freeBytes: 0, used: false, ...disks[dir], unpacked };
}

/** Makes the data of a one-member cluster beside the present data, which it leaves alone. */
export const unpackSnapshot: StepKind<UnpackSnapshot> = {
  kind: 'unpack-snapshot',
  sign: '+',
  describe: ({ snapshot, bump }) =>
    `upload ${snapshot.path} and unpack it${bump ? ', with the revision bumped and marked compacted' : ''}`,
  simulate: ({ host }, facts) => simulateUnpacked(facts, host, true),

  async run({ host, snapshot, bump }, live) {
    const etcd = etcdOn(live.before.facts, host);
    const shell = await live.fleet.shell(host);
    const dir = unpackedDir(etcd);
    const upload = `${dir}.db`;
    await must(
      shell,
      'make the data directory',
      sh`d=${dataDirOf(etcd.settings)}; [ -d "$d" ] || { mkdir -p -m 700 "$d" && chown ${etcd.user}: "$d"; }`,
    );
    await writeStream(shell, upload, withProgress(createReadStream(snapshot.path), snapshot.bytes, live), {
      mode: '600',
      backup: false,
    });
    const name = etcd.settings.name ?? 'default';
    const urls = peerUrlsOf(etcd.settings);
    const flags = [
      ...['--data-dir', dir, '--name', name, '--initial-advertise-peer-urls', urls.join()],
      ...['--initial-cluster', urls.map((url) => `${name}=${url}`).join()],
      // A token of its own gives the cluster a new ID, so that no old member can mistake it for its own.
      ...['--initial-cluster-token', `quorate-${Date.now()}`],
      ...(bump ? ['--bump-revision', String(BUMP), '--mark-compacted'] : []),
    ];
    const script = `set -e; ${sh`trap 'rm -f "$upload"' EXIT; upload=${upload}; rm -rf ${dir}
[ "$(tail -c 32 "$upload" | od -An -tx1 | tr -d ' \\n')" = ${snapshot.sha256} ] || { echo 'it is not the file that was planned with' >&2; exit 1; }`}
${withToolsOf(etcd, RESTORE_TOOL)} "$upload" ${sh`${flags} >&2; chown -R ${etcd.user}: ${dir}`}; ${flush(quote(dir))}`;
    await must(shell, 'unpack the snapshot', script, { timeoutMs: LONG_MS });
  },
};
