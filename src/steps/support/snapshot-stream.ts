import { createHash } from 'node:crypto';
import { givesSnapshot } from '../../model/checks/login.js';
import type { HostRow } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { size } from '../../model/words.js';
import { must } from '../../remote/commands.js';
import { readStream } from '../../remote/files.js';
import { sh } from '../../remote/quote.js';
import type { Live } from '../step.js';
import { etcdOf } from './members.js';
import { findProcess } from './running-etcd.js';

const COPY_MS = 600_000;

/** A member's snapshot, which ends in an error unless it is whole. */
export async function* snapshotOf(live: Live, row: HostRow): AsyncIterable<Buffer> {
  const chunks = givesSnapshot(row.answer)
    ? (await etcdOf(live.fleet, live.before, row)).snapshot()
    : fromDisk(live, row);
  yield* withProgress(
    chunks,
    row.answer?.dbBytes ?? row.machine.disks[dataDirOf(row.machine.etcd?.settings ?? {})]?.dbBytes ?? 0,
    live,
  );
}

export async function* withProgress(chunks: AsyncIterable<Buffer>, total: number, live: Live): AsyncIterable<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    live.progress(`${size(bytes)} of ${size(Math.max(bytes, total))}`);
    yield chunk;
  }
}

/** A member that cannot be asked, as after a start without quorum or with no quorum to log in: its database file and that file's SHA-256. */
async function* fromDisk({ fleet }: Live, { name, machine }: HostRow): AsyncIterable<Buffer> {
  const shell = await fleet.shell(name);
  const settings = machine.etcd?.settings ?? {};
  const copy = `${dataDirOf(settings)}/quorate-copy.db`;
  // Under expired certificates etcd still takes writes over open connections, so its file never rests by itself.
  const script =
    findProcess(settings) +
    sh`
umask 077
( [ -z "$pid" ] || { trap 'kill -CONT $pid' EXIT; trap 'exit 1' HUP INT TERM PIPE; kill -STOP $pid; }
  cp "$db" ${copy} && cmp "$db" ${copy} ) && sha256sum <${copy}`;
  try {
    const sum = await must(shell, 'copy the database', script, { timeoutMs: COPY_MS });
    const hash = createHash('sha256');
    for await (const chunk of readStream(shell, copy)) {
      hash.update(chunk);
      yield chunk;
    }
    const digest = hash.digest();
    if (!sum.startsWith(digest.toString('hex')))
      throw new QuorateError(`${name}: ${copy} did not arrive whole`, 'Run again.');
    yield digest;
  } finally {
    await shell.run(sh`rm -f ${copy}`);
  }
}
