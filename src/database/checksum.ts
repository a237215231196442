import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { SnapshotFile } from '../model/facts/facts.js';
import { fileDigest } from '../remote/local-files.js';

export const DIGEST_BYTES = 32;
/** Every page size is a multiple of this, which is how etcd tells that a checksum follows. */
const SECTOR_BYTES = 512;

/** A snapshot is a database, in whole pages, followed by its SHA-256. */
export async function checkChecksum(path: string, bytes: number): Promise<SnapshotFile> {
  if (bytes % SECTOR_BYTES !== DIGEST_BYTES || bytes < SECTOR_BYTES) {
    return { path, bytes, sha256: '', problem: 'it does not end in a checksum: it is cut short, or is no snapshot' };
  }
  const start = bytes - DIGEST_BYTES;
  const sha256 = await fileDigest(path, start);
  const stated = (await buffer(createReadStream(path, { start }))).toString('hex');
  return { path, bytes, sha256, problem: stated === sha256 ? undefined : 'its checksum does not match its content' };
}
