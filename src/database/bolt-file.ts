// A whole database in a file on this machine, read a page at a time.

import { readSync } from 'node:fs';
import {
  Damaged,
  type Entry,
  entriesIn,
  leavesUnder,
  MAX_PAGE_BYTES,
  META,
  type Meta,
  MIN_PAGE_BYTES,
  metaIn,
  PAGE,
  rootOf,
} from './bolt.js';

/** A branch has two children at least, and in etcd's trees about a hundred. */
const MAX_DEPTH = 32;
/** A page holds up to four large values, and etcd takes none over 1.5 MiB unless it is told to. */
const MAX_RUN_MIB = 256;
/** etcd has a dozen. */
const MAX_BUCKETS = 1000;
const META_PAGES = 2;

/** Its methods throw what `isDamage` knows for a file that does not follow the format. */
export class BoltFile {
  private readonly pageBytes: number;
  private readonly meta: Meta;
  /** The root page of each bucket, or a copy of its only leaf. */
  private readonly buckets = new Map<string, number | Buffer>();
  /** Every page is read into this. */
  private scratch = Buffer.alloc(MAX_PAGE_BYTES);

  constructor(
    private readonly descriptor: number,
    bytes: number,
  ) {
    const first = Buffer.from(this.read(0, META.end));
    this.pageBytes = first.readUInt32LE(META.pageSize);
    if (this.pageBytes < MIN_PAGE_BYTES || this.pageBytes > MAX_PAGE_BYTES)
      throw new Damaged('it does not begin as a database does');
    this.meta = metaIn(Buffer.concat([first, this.read(this.pageBytes, META.end)]));
    if (this.meta.pages * this.pageBytes > bytes) throw new Damaged('it is shorter than its first page says');
    for (const [name, bucket] of entriesIn(this.leaves(this.meta.root, this.noneUsed()), true)) {
      const root = rootOf(bucket);
      if (this.buckets.size >= MAX_BUCKETS) throw new Damaged(`it has more than ${MAX_BUCKETS} buckets`);
      this.buckets.set(name, typeof root === 'number' ? root : Buffer.from(root));
    }
  }

  /** Reads every bucket through, and gives the number of entries in each. No two may share a page. */
  check(): Map<string, number> {
    const used = this.noneUsed();
    const counts = new Map<string, number>();
    for (const name of this.buckets.keys()) {
      let count = 0;
      for (const _ of this.entries(name, used)) count++;
      counts.set(name, count);
    }
    return counts;
  }

  /** Each value is valid only until the next entry is asked for. */
  entries(bucket: string, used = this.noneUsed()): Iterable<Entry> {
    const root = this.buckets.get(bucket);
    if (root === undefined) return [];
    return entriesIn(typeof root === 'number' ? this.leaves(root, used) : [root], false);
  }

  private noneUsed(): Uint8Array {
    return new Uint8Array(this.meta.pages);
  }

  /** As no page is read twice, no file takes longer than its size. */
  private leaves(root: number, used: Uint8Array): Iterable<Buffer> {
    const read = (id: number): Buffer => {
      if (id < META_PAGES || id >= used.length) throw new Damaged(`a tree leads to page ${id}, which cannot be in one`);
      const head = this.read(id * this.pageBytes, this.pageBytes);
      const run = 1 + head.readUInt32LE(PAGE.overflow);
      if (id + run > used.length) throw new Damaged(`page ${id} runs past the end`);
      if (run * this.pageBytes > MAX_RUN_MIB * 2 ** 20)
        throw new Damaged(`page ${id} is larger than the limit of ${MAX_RUN_MIB} MiB`);
      if (used.subarray(id, id + run).includes(1)) throw new Damaged(`page ${id} is used twice`);
      used.fill(1, id, id + run);
      return run === 1 ? head : this.read(id * this.pageBytes, run * this.pageBytes);
    };
    return leavesUnder(root, { read, maxDepth: MAX_DEPTH });
  }

  private read(position: number, length: number): Buffer {
    if (length > this.scratch.length) this.scratch = Buffer.allocUnsafe(2 ** Math.ceil(Math.log2(length)));
    if (readSync(this.descriptor, this.scratch, 0, length, position) < length) throw new Damaged('it ends too soon');
    return this.scratch.subarray(0, length);
  }
}
