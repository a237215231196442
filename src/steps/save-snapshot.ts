import { databaseBytes, rowOf } from '../model/cluster.js';
import { STATE_DIR } from '../model/intent.js';
import { dataDirOf } from '../model/settings.js';
import { size } from '../model/words.js';
import { must } from '../remote/commands.js';
import { writeStream } from '../remote/files.js';
import { sh } from '../remote/quote.js';
import type { Live, StepKind } from './step.js';
import { MAKE_STATE_DIR } from './support/journal.js';
import { etcdOf } from './support/members.js';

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

  describe: ({ host, keep }, before) =>
    rowOf(before, host).answer
      ? `save a verified snapshot in ${DIR}, keeping the last ${keep}`
      : `copy the database into ${DIR}, as etcd cannot be asked for a snapshot`,

  async run({ host, keep }, live) {
    const row = rowOf(live.before, host);
    const shell = await live.fleet.shell(host);
    const path = `${DIR}/${new Date().toISOString().replace(/[-:]/g, '')}.db`;
    await must(shell, `make ${DIR}`, MAKE_STATE_DIR + sh` && mkdir -p -m 700 ${DIR}`);
    if (row.answer) {
      const etcd = await etcdOf(live.fleet, live.before, row);
      await writeStream(shell, path, counted(etcd.snapshot(), live), { mode: '600' });
    } else {
      const db = `${dataDirOf(row.site.etcd?.settings ?? {})}/member/snap/db`;
      const script = sh`umask 077; cp ${db} ${DIR}/.copy && cmp ${db} ${DIR}/.copy && mv ${DIR}/.copy ${path}`;
      await must(shell, 'copy the database', script, { timeoutMs: COPY_MS });
    }
    const prune = sh`cd ${DIR} && ls | grep -E '^[0-9]{8}T[0-9.]+Z[.]db$' | sort -r | tail -n +${keep + 1} | xargs rm -f`;
    await must(shell, 'remove the oldest snapshots', prune);
  },
};

/** Passes a snapshot on, and reports how far it has come. */
export async function* counted(chunks: AsyncIterable<Buffer>, live: Live): AsyncIterable<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    live.progress(`${size(bytes)} of ${size(Math.max(bytes, databaseBytes(live.before)))}`);
    yield chunk;
  }
}
