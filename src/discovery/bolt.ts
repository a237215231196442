import type { Disk } from '../model/facts/facts.js';

const MAGIC = 0xed0cdaed;
const PAGE_HEADER = 16;
const LEAF_PAGE = 2;

/** From its head, whether an etcd database has no keys, and no members either. What does not parse counts as data. */
export function databaseContent(db: Buffer): Disk['content'] {
  try {
    const pageSize = db.readUInt32LE(PAGE_HEADER + 8);
    const [meta] = [0, pageSize]
      .map((page) => db.subarray(page + PAGE_HEADER))
      .filter((each) => each.readUInt32LE(0) === MAGIC)
      .sort((a, b) => Number(b.readBigUInt64LE(48) - a.readBigUInt64LE(48)));
    const root = meta && db.subarray(Number(meta.readBigUInt64LE(16)) * pageSize);
    if (root?.readUInt16LE(8) !== LEAF_PAGE) return undefined;
    const filled = new Set<string>();
    for (let i = 0; i < root.readUInt16LE(10); i++) {
      const element = root.subarray(PAGE_HEADER + 16 * i);
      const key = element.readUInt32LE(4);
      const bucket = key + element.readUInt32LE(8);
      // A small bucket has no page of its own: one follows its header.
      const empty = element.readBigUInt64LE(bucket) === 0n && element.readUInt16LE(bucket + 16 + 10) === 0;
      if (!empty) filled.add(element.toString('latin1', key, bucket));
    }
    if (filled.has('key')) return undefined;
    return filled.has('members') ? 'empty' : 'blank';
  } catch {
    return undefined;
  }
}
