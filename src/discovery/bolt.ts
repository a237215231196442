// The format of bbolt, in which etcd keeps its database. The file is a run of pages of one size. Two meta pages come
// first, and the later of them names the root of a B+ tree whose values are buckets. Each bucket is a tree again.

/** Where the fields of a page's header are. Its elements follow the header. */
export const PAGE = { id: 0, flags: 8, count: 10, overflow: 12, elements: 16 } as const;
/** Where the fields of a meta page are, from the start of the page. */
export const META = { magic: 16, pageSize: 24, root: 32, transaction: 64, checksum: 72, end: 80 } as const;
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
/** The trees that quorate reads are small: these limits allow for thousands of removed members. */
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

/** What does not follow the format. It never leaves this module. */
class Damaged extends Error {}

/**
 * Reads buckets from as much of a file as has been fetched. An answer is undefined where the file is damaged, and also
 * where it needs more pages. `missing` then lists those, so that the caller can fetch them and read again.
 */
export class BoltReader {
  readonly missing = new Set<number>();
  readonly rootPage: number | undefined;
  private readonly buckets: Entries | undefined;

  constructor(private readonly fetched: Fetched) {
    const root = unlessDamaged(() => rootPageIn(fetched.metas));
    this.rootPage = root;
    this.buckets = root === undefined ? undefined : unlessDamaged(() => this.tree(root, true));
  }

  /** All that a bucket holds. One that does not exist holds nothing. */
  entries(name: string): Entries | undefined {
    if (!this.buckets) return undefined;
    const bucket = this.buckets.get(name);
    if (!bucket) return new Map();
    return unlessDamaged(() => {
      const root = Number(bucket.readBigUInt64LE(0));
      // A small bucket has no page of its own: a leaf follows its header.
      return root === 0 ? entriesIn([bucket.subarray(BUCKET_HEADER_BYTES)], false) : this.tree(root, false);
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
    const leavesUnder = (id: number, depth: number): Buffer[] => {
      if (seen.has(id) || seen.size >= MAX_TREE_PAGES || depth > MAX_DEPTH) throw new Damaged();
      seen.add(id);
      const page = this.fetched.page(id);
      if (!page) {
        absent.push(id);
        return [];
      }
      if (page.readBigUInt64LE(PAGE.id) !== BigInt(id)) throw new Damaged();
      if (page.readUInt16LE(PAGE.flags) !== BRANCH_PAGE) return [page];
      const children = elementsOf(page).map((element) => Number(element.readBigUInt64LE(BRANCH_ELEMENT.child)));
      if (children.length === 0) throw new Damaged();
      return children.flatMap((child) => leavesUnder(child, depth + 1));
    };
    const leaves = leavesUnder(root, 1);
    if (absent.some((id) => !Number.isSafeInteger(id * MAX_PAGE_BYTES))) throw new Damaged();
    for (const id of absent) this.missing.add(id);
    return absent.length > 0 ? undefined : entriesIn(leaves, ofBuckets);
  }
}

/** A Buffer throws a RangeError for a read past its end, which is damage too. */
function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Damaged || error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Both meta pages must be whole. With one damaged, there is no telling whether the other is out of date. */
function rootPageIn(metas: Buffer): number {
  const first = metas.subarray(0, META.end);
  const second = metas.subarray(META.end);
  for (const meta of [first, second]) {
    const sum = checksumOf(meta.subarray(META.magic, META.checksum));
    if (meta.readUInt32LE(META.magic) !== MAGIC || meta.readBigUInt64LE(META.checksum) !== sum) throw new Damaged();
  }
  const later = first.readBigUInt64LE(META.transaction) > second.readBigUInt64LE(META.transaction) ? first : second;
  return Number(later.readBigUInt64LE(META.root));
}

/** 64-bit FNV-1a. */
function checksumOf(bytes: Buffer): bigint {
  return bytes.reduce((sum, byte) => BigInt.asUintN(64, (sum ^ BigInt(byte)) * FNV_PRIME), FNV_BASIS);
}

/** Each element with the rest of the page after it, as its offsets count from its own start. */
function elementsOf(page: Buffer): Buffer[] {
  const count = page.readUInt16LE(PAGE.count);
  if (PAGE.elements + count * ELEMENT_BYTES > page.length) throw new Damaged();
  return Array.from({ length: count }, (_, index) => page.subarray(PAGE.elements + index * ELEMENT_BYTES));
}

function entriesIn(leaves: Buffer[], ofBuckets: boolean): Entries {
  const entries: Entries = new Map();
  let previous = '';
  for (const leaf of leaves) {
    if (leaf.readUInt16LE(PAGE.flags) !== LEAF_PAGE) throw new Damaged();
    const elements = elementsOf(leaf);
    // Keys and values follow the elements with no gaps. This shows up a count or a length that has changed.
    let expectedOffset = elements.length * ELEMENT_BYTES;
    for (const element of elements) {
      const keyStart = element.readUInt32LE(LEAF_ELEMENT.keyOffset);
      const valueStart = keyStart + element.readUInt32LE(LEAF_ELEMENT.keyBytes);
      const valueEnd = valueStart + element.readUInt32LE(LEAF_ELEMENT.valueBytes);
      const isBucket = element.readUInt32LE(LEAF_ELEMENT.flags) === BUCKET_FLAG;
      if (keyStart !== expectedOffset || valueEnd > element.length || isBucket !== ofBuckets) throw new Damaged();
      const key = element.toString('latin1', keyStart, valueStart);
      if (key <= previous) throw new Damaged();
      entries.set(key, element.subarray(valueStart, valueEnd));
      previous = key;
      expectedOffset = valueEnd - ELEMENT_BYTES;
    }
  }
  return entries;
}
