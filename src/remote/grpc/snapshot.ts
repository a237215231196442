import { createHash } from 'node:crypto';
import { EtcdError } from '../errors.js';

const DIGEST_BYTES = 32;

/** Passes a snapshot on whole, and throws at its end unless the last bytes are the SHA-256 of the rest. */
export async function* verifiedSnapshot(host: string, replies: AsyncIterable<{ blob: Buffer }>): AsyncIterable<Buffer> {
  const hash = createHash('sha256');
  let tail = Buffer.alloc(0);
  for await (const { blob } of replies) {
    const pending = Buffer.concat([tail, blob]);
    hash.update(pending.subarray(0, -DIGEST_BYTES));
    tail = pending.subarray(-DIGEST_BYTES);
    yield blob;
  }
  if (!hash.digest().equals(tail)) {
    const message = `${host}: the snapshot does not match the SHA-256 that etcd sent with it`;
    throw new EtcdError('refused', message, `Run again. If it happens again, check the disk and memory of ${host}.`);
  }
}
