import { rowOf } from '../model/cluster.js';
import { STATE_DIR } from '../model/intent.js';
import { dataDirOf } from '../model/settings.js';
import { must } from '../remote/commands.js';
import { writeStream } from '../remote/files.js';
import { sh } from '../remote/quote.js';
import type { Shell } from '../remote/shell.js';
import type { StepKind } from './step.js';
import { MAKE_STATE_DIR } from './support/journal.js';
import { snapshotOf } from './support/snapshot-stream.js';

interface SaveSnapshot {
  host: string;
  /** How many of quorate's snapshots stay on the host. */
  keep: number;
}

const DIR = `${STATE_DIR}/snapshots`;
const COPY_MS = 600_000;

export const saveSnapshot: StepKind<SaveSnapshot> = {
  kind: 'save-snapshot',
  sign: '+',
  snapshot: true,
  simulate() {},

  describe({ host, keep }, before) {
    const { answer, site } = rowOf(before, host);
    if (answer) return `save a verified snapshot in ${DIR}, keeping the last ${keep}`;
    return `${site.etcd?.running ? 'pause etcd to ' : ''}copy the database into ${DIR}, as etcd cannot be asked for a snapshot`;
  },

  async run({ host, keep }, live) {
    const row = rowOf(live.before, host);
    const shell = await live.fleet.shell(host);
    const path = `${DIR}/${new Date().toISOString().replace(/[-:]/g, '')}.db`;
    await must(shell, `make ${DIR}`, MAKE_STATE_DIR + sh` && mkdir -p -m 700 ${DIR}`);
    if (!row.answer && row.site.etcd?.running) await copyPaused(shell, dataDirOf(row.site.etcd.settings), path);
    else await writeStream(shell, path, snapshotOf(live, row), { mode: '600' });
    const prune = sh`cd ${DIR} && ls | grep -E '^[0-9]{8}T[0-9.]+Z[.]db$' | sort -r | tail -n +${keep + 1} | xargs rm -f`;
    await must(shell, 'remove the oldest snapshots', prune);
  },
};

/** Under expired certificates etcd still takes writes over open connections, so its file never rests by itself. */
async function copyPaused(shell: Shell, dataDir: string, path: string): Promise<void> {
  const copy = `${DIR}/.copy`;
  const script = sh`umask 077; db=${dataDir}/member/snap/db; pid=
for comm in $(grep -ls '^etcd' /proc/[0-9]*/comm); do
  dir=$(dirname "$comm")
  for fd in "$dir"/fd/*; do if [ "$fd" -ef "$db" ]; then pid=$(basename "$dir"); fi; done
done
( [ -z "$pid" ] || { trap 'kill -CONT $pid' EXIT; trap 'exit 1' HUP INT TERM PIPE; kill -STOP $pid; }
  cp "$db" ${copy} && cmp "$db" ${copy} ) && sha256sum <${copy}`;
  const sum = await must(shell, 'copy the database', script, { timeoutMs: COPY_MS });
  // A snapshot is the database and its SHA-256.
  const stdin = Buffer.from(sum.slice(0, 64), 'hex');
  await must(shell, 'save the copy', sh`cat >>${copy} && sync ${copy} && mv ${copy} ${path}`, {
    stdin,
    timeoutMs: COPY_MS,
  });
}
