import { createHash } from 'node:crypto';
import type { HostRow } from '../../model/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { dataDirOf } from '../../model/settings.js';
import { size } from '../../model/words.js';
import { must } from '../../remote/commands.js';
import { readStream } from '../../remote/files.js';
import { sh } from '../../remote/quote.js';
import type { Live } from '../step.js';
import { etcdOf } from './members.js';

const DIGEST_MS = 600_000;

/** A member's snapshot, which ends in an error unless it is whole. */
export async function* snapshotOf(live: Live, row: HostRow): AsyncIterable<Buffer> {
  const chunks = row.answer ? (await etcdOf(live.fleet, live.before, row)).snapshot() : fromDisk(live, row);
  yield* withProgress(
    chunks,
    row.answer?.dbBytes ?? row.site.disks[dataDirOf(row.site.etcd?.settings ?? {})]?.dbBytes ?? 0,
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

/** A member that was started without quorum serves nothing. Its database file and that file's SHA-256 are a snapshot. */
async function* fromDisk({ fleet }: Live, { name, site }: HostRow): AsyncIterable<Buffer> {
  const shell = await fleet.shell(name);
  const db = `${dataDirOf(site.etcd?.settings ?? {})}/member/snap/db`;
  const hash = createHash('sha256');
  for await (const chunk of readStream(shell, db)) {
    hash.update(chunk);
    yield chunk;
  }
  const digest = hash.digest();
  const now = await must(shell, `checksum ${db}`, sh`sha256sum <${db}`, { timeoutMs: DIGEST_MS });
  if (!now.startsWith(digest.toString('hex'))) {
    throw new QuorateError(
      `${name}: ${db} changed while it was read`,
      `Run again. If it keeps changing, stop etcd on ${name} first.`,
    );
  }
  yield digest;
}
