// The format of bbolt, in which etcd keeps its database. The file is a run of pages of one size. Two meta pages come
// first, and the later of them names the root of a B+ tree whose values are buckets. Each bucket is a tree again.

/** Where the fields of a page's header are. Its elements follow the header. */
export const PAGE = { id: 0, flags: 8, count: 10, overflow: 12, elements: 16 } as const;
/** Where the fields of a meta page are, from the start of the page. */
export const META = { magic: 16, pageSize: 24, root: 32, pages: 56, transaction: 64, checksum: 72, end: 80 } as const;
export const ELEMENT_BYTES = 16;
export const BRANCH_PAGE = 1;
export const MIN_PAGE_BYTES = 1024;
export const MAX_PAGE_BYTES = 65_536;

const LEAF_PAGE = 2;
const MAGIC = 0xed0cdaed;
const BRANCH_ELEMENT = { child: 8 } as const;
const LEAF_ELEMENT = { flags: 0, keyOffset: 4, keyBytes: 8, valueBytes: 12 } as const;
const BUCKET_FLAG = 1;
const BUCKET_HEADER_BYTES = 16;
const FNV_BASIS = 0xcbf29ce484222325n;
const FNV_PRIME = 0x100000001b3n;
/** The trees that quorate fetches from hosts are small: these limits allow for thousands of removed members. */
export const MAX_DEPTH = 4;
const MAX_TREE_PAGES = 128;

/** The parts of a database file that have been fetched. */
export interface Fetched {
  /** The first `META.end` bytes of each of the two meta pages, one after the other. */
  metas: Buffer;
  /** A page with its overflow pages, or undefined if it has not been asked for. */
  page(id: number): Buffer | undefined;
}

/** Keys and values, in the order of the keys. */
export type Entries = Map<string, Buffer>;

/** A key in Latin-1, which keeps the order of its bytes, and its value. The value is a view of its page. */
export type Entry = [key: string, value: Buffer];

/** What does not follow the format. The message says where. */
export class Damaged extends Error {}

/** Where the pages of a tree come from. */
export interface Pages {
  /** A page with its overflow pages, or undefined to pass it over. It may be overwritten by the next. */
  read(id: number): Buffer | undefined;
  maxDepth: number;
}

/** What the later of the two meta pages says. */
export interface Meta {
  root: number;
  /** How many pages the file must have. */
  pages: number;
}

/**
 * Reads buckets from as much of a file as has been fetched. An answer is undefined where the file is damaged, and also
 * where it needs more pages. `missing` then lists those, so that the caller can fetch them and read again.
 */
export class BoltReader {
  readonly missing = new Set<number>();
  readonly rootPage: number | undefined;
  private readonly buckets: Entries | undefined;

  constructor(private readonly fetched: Fetched) {
    const root = unlessDamaged(() => metaIn(fetched.metas).root);
    this.rootPage = root;
    this.buckets = root === undefined ? undefined : unlessDamaged(() => this.tree(root, true));
  }

  /** All that a bucket holds. One that does not exist holds nothing. */
  entries(name: string): Entries | undefined {
    if (!this.buckets) return undefined;
    const bucket = this.buckets.get(name);
    if (!bucket) return new Map();
    return unlessDamaged(() => {
      const root = rootOf(bucket);
      return typeof root === 'number' ? this.tree(root, false) : new Map(entriesIn([root], false));
    });
  }

  /** Whether a bucket holds nothing. This needs none of its pages, as an empty bucket has none. */
  isEmpty(name: string): boolean | undefined {
    if (!this.buckets) return undefined;
    const bucket = this.buckets.get(name);
    if (!bucket) return true;
    return unlessDamaged(
      () => bucket.readBigUInt64LE(0) === 0n && bucket.readUInt16LE(BUCKET_HEADER_BYTES + PAGE.count) === 0,
    );
  }

  private tree(root: number, ofBuckets: boolean): Entries | undefined {
    const seen = new Set<number>();
    const absent: number[] = [];
    const read = (id: number): Buffer | undefined => {
      if (seen.has(id) || seen.size >= MAX_TREE_PAGES)
        throw new Damaged(`page ${id} is used twice, or is one too many`);
      seen.add(id);
      const page = this.fetched.page(id);
      if (!page) absent.push(id);
      return page;
    };
    const leaves = [...leavesUnder(root, { read, maxDepth: MAX_DEPTH })];
    if (absent.some((id) => !Number.isSafeInteger(id * MAX_PAGE_BYTES))) throw new Damaged('a page lies past the end');
    for (const id of absent) this.missing.add(id);
    return absent.length > 0 ? undefined : new Map(entriesIn(leaves, ofBuckets));
  }
}

/** The root page of a bucket's tree. A small bucket has no page of its own, and gives the leaf after its header. */
export function rootOf(bucket: Buffer): number | Buffer {
  return Number(bucket.readBigUInt64LE(0)) || bucket.subarray(BUCKET_HEADER_BYTES);
}

/** The leaves of a tree, in the order of their keys. `pages` must refuse a page that it is asked for twice. */
export function* leavesUnder(id: number, pages: Pages, depth = 1): Generator<Buffer> {
  if (depth > pages.maxDepth) throw new Damaged(`page ${id} lies more than ${pages.maxDepth} levels deep`);
  const page = pages.read(id);
  if (!page) return;
  if (page.readBigUInt64LE(PAGE.id) !== BigInt(id)) throw new Damaged(`page ${id} bears another number`);
  if (page.readUInt16LE(PAGE.flags) !== BRANCH_PAGE) return yield page;
  const children = elementsOf(page).map((at) => Number(page.readBigUInt64LE(at + BRANCH_ELEMENT.child)));
  if (children.length === 0) throw new Damaged(`page ${id} is a branch to nothing`);
  for (const child of children) yield* leavesUnder(child, pages, depth + 1);
}

/** A Buffer throws a RangeError for a read past its end, which is damage too. */
export function isDamage(error: unknown): error is Error {
  return error instanceof Damaged || error instanceof RangeError;
}

function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  }
}

/** Both meta pages must be whole. With one damaged, there is no telling whether the other is out of date. */
export function metaIn(metas: Buffer): Meta {
  const first = metas.subarray(0, META.end);
  const second = metas.subarray(META.end);
  for (const meta of [first, second]) {
    const sum = checksumOf(meta.subarray(META.magic, META.checksum));
    if (meta.readUInt32LE(META.magic) !== MAGIC || meta.readBigUInt64LE(META.checksum) !== sum)
      throw new Damaged('a meta page is not whole');
  }
  const later = first.readBigUInt64LE(META.transaction) > second.readBigUInt64LE(META.transaction) ? first : second;
  return { root: Number(later.readBigUInt64LE(META.root)), pages: Number(later.readBigUInt64LE(META.pages)) };
}

/** 64-bit FNV-1a. */
function checksumOf(bytes: Buffer): bigint {
  return bytes.reduce((sum, byte) => BigInt.asUintN(64, (sum ^ BigInt(byte)) * FNV_PRIME), FNV_BASIS);
}

/** Where each of a page's elements begins. The offsets in an element count from there. */
function elementsOf(page: Buffer): number[] {
  const count = page.readUInt16LE(PAGE.count);
  if (PAGE.elements + count * ELEMENT_BYTES > page.length) throw damageOn(page, 'has more entries than fit');
  return Array.from({ length: count }, (_, index) => PAGE.elements + index * ELEMENT_BYTES);
}

/** The entries of a tree's leaves. Those of the root tree are buckets, and etcd has none elsewhere. */
export function* entriesIn(leaves: Iterable<Buffer>, ofBuckets: boolean): Generator<Entry> {
  let previous = '';
  for (const leaf of leaves) {
    if (leaf.readUInt16LE(PAGE.flags) !== LEAF_PAGE) throw damageOn(leaf, 'is neither a branch nor a leaf');
    const elements = elementsOf(leaf);
    // Keys and values follow the elements with no gaps. This shows up a count or a length that has changed.
    let expectedStart = PAGE.elements + elements.length * ELEMENT_BYTES;
    for (const at of elements) {
      const keyStart = at + leaf.readUInt32LE(at + LEAF_ELEMENT.keyOffset);
      const valueStart = keyStart + leaf.readUInt32LE(at + LEAF_ELEMENT.keyBytes);
      const valueEnd = valueStart + leaf.readUInt32LE(at + LEAF_ELEMENT.valueBytes);
      const isBucket = leaf.readUInt32LE(at + LEAF_ELEMENT.flags) === BUCKET_FLAG;
      if (keyStart !== expectedStart || valueEnd > leaf.length || isBucket !== ofBuckets)
        throw damageOn(leaf, 'has an entry that does not fit');
      const key = leaf.toString('latin1', keyStart, valueStart);
      if (key <= previous) throw damageOn(leaf, 'has keys out of order');
      yield [key, leaf.subarray(valueStart, valueEnd)];
      previous = key;
      expectedStart = valueEnd;
    }
  }
}

function damageOn(page: Buffer, what: string): Damaged {
  const id = page.readBigUInt64LE(PAGE.id);
  return new Damaged(`${id === 0n ? 'a small bucket' : `page ${id}`} ${what}`);
}
