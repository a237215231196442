// Which keys fill the database. etcd has no such figure, and reading every key of a large cluster can take a member
// down, so this reads a little, slowly, and estimates the rest.

import { setTimeout as sleep } from 'node:timers/promises';
import { prefixOf } from '../../model/key-prefix.js';
import { memo } from '../../model/memo.js';
import type { Page, PageRequest } from '../../remote/etcd-api.js';
import { MIB, sum } from '../figures.js';

export interface PrefixSize {
  prefix: string;
  keys: number;
  /** Of the keys and their current values. It is an estimate unless `keysRead` equals `keys`. */
  bytes: number;
  keysRead: number;
}

export interface PrefixSizes {
  /** The largest first. */
  prefixes: PrefixSize[];
  /** In the whole database. It is more than the prefixes have if the scan did not get to the last key. */
  keys: number;
}

/** etcd builds a page in memory, and a value may have 1.5 MiB. */
export const PAGE_KEYS = 32;
/** What a page should come to, going by the values in the last one. */
const PAGE_BYTES = MIB;
export const SCAN_BYTES = 32 * MIB;
export const SCAN_PAGES = 400;
/** For each page, etcd counts all keys in its range, and holds writes up meanwhile. So it gets twice as long a rest. */
const REST_FACTOR = 2;
/** As the end of a range, this means that it has none. As its start, it is the first possible key. */
const ZERO = Buffer.from([0]);

/** Of one range of keys, which all have one prefix. */
interface Tally {
  prefix: string;
  keys: number;
  keysRead: number;
  bytesRead: number;
}

/** Keys that were counted and not read. */
interface Gap {
  tally: Tally;
  from: Buffer;
  to: Buffer;
}

type ReadPage = (request: PageRequest) => Promise<Page>;

/**
 * First it reads one page of each prefix and skips the rest of it, as the next page's count says how many keys that
 * was. Then it goes back to read what it skipped, for as long as its limits allow. Nothing, if no page could be read.
 */
export async function sizePrefixes(readPage: ReadPage, end: AbortSignal): Promise<PrefixSizes | undefined> {
  const next = pacedReader(readPage, end);
  const tallies = new Map<string, Tally>();
  const gaps: Gap[] = [];
  let page = await next(ZERO, ZERO);
  if (!page) return undefined;
  const { count: keys } = page;

  while (page) {
    const owners = page.entries.map(({ key, valueBytes }) => {
      const tally = memo(tallies, rangeOf(key), () => ({
        prefix: prefixOf(key.toString()),
        keys: 0,
        keysRead: 0,
        bytesRead: 0,
      }));
      tally.keys++;
      note(tally, key, valueBytes);
      return tally;
    });
    const [last, tally] = [page.entries.at(-1)?.key, owners.at(-1)];
    const remaining = page.count - page.entries.length;
    if (!last || !tally || remaining === 0) break;
    const from = Buffer.concat([last, ZERO]);
    const to = owners[0] === tally ? endOf(rangeOf(last)) : undefined;
    page = await next(to ?? from, ZERO);
    if (!to || !page || page.count === remaining) continue;
    tally.keys += remaining - page.count;
    gaps.push({ tally, from, to });
  }

  for (let gap = gaps.shift(); gap; gap = gaps.shift()) {
    page = await next(gap.from, gap.to);
    const last = page?.entries.at(-1)?.key;
    if (!page || !last) break;
    for (const { key, valueBytes } of page.entries) note(gap.tally, key, valueBytes);
    if (page.count > page.entries.length) gaps.push({ ...gap, from: Buffer.concat([last, ZERO]) });
  }

  return { keys, prefixes: byPrefix([...tallies.values()]) };
}

function byPrefix(tallies: Tally[]): PrefixSize[] {
  const sizes = new Map<string, PrefixSize>();
  for (const { prefix, keys, keysRead, bytesRead } of tallies) {
    const size = memo(sizes, prefix, () => ({ prefix, keys: 0, keysRead: 0, bytes: 0 }));
    size.keys += keys;
    size.keysRead += keysRead;
    size.bytes += Math.round((bytesRead * keys) / keysRead);
  }
  return [...sizes.values()].sort((a, b) => b.bytes - a.bytes);
}

function note(tally: Tally, key: Buffer, valueBytes: number): void {
  tally.keysRead++;
  tally.bytesRead += key.length + valueBytes;
}

/**
 * How the keys begin that can be skipped together with this one, with a character for each byte, as keys need not be
 * text. To skip all of /registry/ for the sake of /registry/health would take /registry/pods/ along, so a prefix that
 * can have others under it is taken one letter at a time.
 */
function rangeOf(key: Buffer): string {
  const text = key.toString('latin1');
  const prefix = prefixOf(text);
  const hasOthersUnder = prefixOf(`${prefix}a/`) !== prefix;
  return hasOthersUnder ? `${text}\0`.slice(0, prefix.length + 1) : prefix;
}

/** The first key after all that have this prefix, if there can be one. */
function endOf(prefix: string): Buffer | undefined {
  const stem = prefix.replace(/\xff+$/, '');
  if (stem === '') return undefined;
  return Buffer.from(stem.slice(0, -1) + String.fromCharCode(stem.charCodeAt(stem.length - 1) + 1), 'latin1');
}

/** Reads pages of one revision within the limits. It gives nothing once a limit is reached, or etcd refuses. */
function pacedReader(readPage: ReadPage, end: AbortSignal): (from: Buffer, to: Buffer) => Promise<Page | undefined> {
  let [limit, pages, bytes, restMs] = [2, 0, 0, 0];
  let revision: number | undefined;
  return async function next(from, to) {
    await sleep(restMs, undefined, { signal: end }).catch(() => {});
    if (end.aborted || pages++ >= SCAN_PAGES || bytes >= SCAN_BYTES) return undefined;
    const began = performance.now();
    const page = await readPage({ from, to, limit, revision }).catch(() => undefined);
    restMs = REST_FACTOR * (performance.now() - began);
    if (!page) {
      // Large values after small ones make a page that gRPC will not take. etcd has built it all the same.
      if (limit === 1) return undefined;
      bytes += (limit * PAGE_BYTES) / 2;
      limit = 1;
      return next(from, to);
    }
    const sizes = page.entries.map(({ key, valueBytes }) => key.length + valueBytes);
    bytes += sum(sizes);
    revision ??= page.revision;
    limit = Math.max(1, Math.min(PAGE_KEYS, Math.floor(PAGE_BYTES / Math.max(1, ...sizes))));
    return page;
  };
}
