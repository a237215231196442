// Writes snapshots of any size without an etcd. It shares no code with the reader that it is there to test.
import { createHash } from 'node:crypto';
import { appendFileSync, closeSync, createReadStream, openSync, writeSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import protobuf from 'protobufjs/minimal.js';

const PAGE = 4096;
const HEADER = 16;
const ELEMENT = 16;

/** Without a value, the key is deleted. */
export interface Change {
  key: string;
  value?: Buffer;
}

/** In a branch, the value is the number of a page. */
type Item = [key: Buffer, value: Buffer | number];

/** The database followed by its SHA-256. */
export const sealed = (db: Buffer) => Buffer.concat([db, createHash('sha256').update(db).digest()]);

/** The first change gets revision 2, as in a new cluster. */
export async function writeSnapshot(path: string, changes: Iterable<Change>, compactedAt?: number): Promise<void> {
  const file = openSync(path, 'w');
  let pages = 2;
  const put = (items: Item[], ofBuckets = false) => {
    const page = pageOf(pages, items, ofBuckets);
    writeSync(file, page, 0, page.length, pages * PAGE);
    pages += page.length / PAGE;
    return pages - page.length / PAGE;
  };
  const tree = (items: Iterable<Item>): number => {
    const parents: Item[] = [];
    let batch: Item[] = [];
    let used = HEADER;
    for (const item of items) {
      if (batch.length >= 2 && used + sizeOf(item) > PAGE) {
        parents.push([batch[0][0], put(batch)]);
        [batch, used] = [[], HEADER];
      }
      batch.push(item);
      used += sizeOf(item);
    }
    return parents.length === 0 ? put(batch) : tree([...parents, [batch[0][0], put(batch)]]);
  };
  const bucket = (name: string, items: Iterable<Item>): Item => {
    const header = Buffer.alloc(16);
    header.writeBigUInt64LE(BigInt(tree(items)));
    return [Buffer.from(name), header];
  };
  const meta: Item[] = compactedAt ? [[Buffer.from('finishedCompactRev'), revisionKey(compactedAt, false)]] : [];
  const root = put([bucket('key', stored(changes)), bucket('meta', meta)], true);
  for (const id of [0, 1]) writeSync(file, metaPage(id, root, pages), 0, PAGE, id * PAGE);
  closeSync(file);
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  appendFileSync(path, hash.digest());
}

function* stored(changes: Iterable<Change>): Iterable<Item> {
  let revision = 1;
  for (const { key, value } of changes) {
    revision++;
    const message = protobuf.Writer.create().uint32(0x0a).string(key);
    if (value) message.uint32(0x10).uint32(revision).uint32(0x18).uint32(revision).uint32(0x2a).bytes(value);
    yield [revisionKey(revision, !value), Buffer.from(message.finish())];
  }
}

function revisionKey(revision: number, deleted: boolean): Buffer {
  const key = Buffer.from(`\0\0\0\0\0\0\0\0_\0\0\0\0\0\0\0\0${deleted ? 't' : ''}`);
  key.writeUInt32BE(revision, 4);
  return key;
}

const sizeOf = ([key, value]: Item) => ELEMENT + key.length + (typeof value === 'number' ? 0 : value.length);

function pageOf(id: number, items: Item[], ofBuckets: boolean): Buffer {
  const run = Math.ceil(items.reduce((sum, item) => sum + sizeOf(item), HEADER) / PAGE);
  const page = Buffer.alloc(run * PAGE);
  page.writeUInt32LE(id);
  page.writeUInt16LE(typeof items[0]?.[1] === 'number' ? 1 : 2, 8);
  page.writeUInt16LE(items.length, 10);
  page.writeUInt32LE(run - 1, 12);
  let free = HEADER + items.length * ELEMENT;
  for (const [i, [key, value]] of items.entries()) {
    const at = HEADER + i * ELEMENT;
    const isBranch = typeof value === 'number';
    const words = isBranch ? [free - at, key.length, value] : [Number(ofBuckets), free - at, key.length, value.length];
    for (const [n, word] of words.entries()) page.writeUInt32LE(word, at + 4 * n);
    free += key.copy(page, free);
    if (!isBranch) free += value.copy(page, free);
  }
  return page;
}

export function metaPage(id: number, root: number, pages: number): Buffer {
  const page = Buffer.alloc(PAGE);
  const words = { 0: id, 8: 4, 16: 0xed0cdaed, 20: 2, 24: PAGE, 32: root, 56: pages, 64: 2 - id };
  for (const [at, word] of Object.entries(words)) page.writeUInt32LE(word, Number(at));
  // No list of free pages, as etcd has it.
  page.fill(0xff, 48, 56);
  let sum = 0xcbf29ce484222325n;
  for (const byte of page.subarray(16, 72)) sum = BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n);
  page.writeBigUInt64LE(sum, 72);
  return page;
}
