import { prefixOf } from '../model/key-prefix.js';

/** Past this, prefixes are merged into shorter ones, as they are then made of IDs. */
const MOST_PREFIXES = 5000;

export interface Usage {
  /** Those that exist at the snapshot's revision. */
  keys: number;
  /** What those keys and their values take. */
  bytes: number;
  /** What earlier values and deletions take, until they are compacted. */
  historyBytes: number;
}

export interface Prefix extends Usage {
  prefix: string;
}

/** Sums up usage by prefix, for any number of keys in bounded memory. */
export class PrefixTally {
  /** By first level, and then by prefix. */
  private readonly groups = new Map<string, Map<string, Usage>>();
  /** First levels whose second levels have been merged. */
  private readonly merged = new Set<string>();
  private allMerged = false;
  private size = 0;

  /** The sums that a key counts towards, for the caller to add to. `key` is in Latin-1. */
  of(key: string): Usage {
    const top = this.allMerged ? '' : prefixOf(key, 1);
    const prefix = this.allMerged || this.merged.has(top) ? top : prefixOf(key);
    const known = this.groups.get(top)?.get(prefix);
    if (known) return known;
    if (this.size >= MOST_PREFIXES) {
      this.merge();
      return this.of(key);
    }
    const usage = sumOf([]);
    this.groups.set(top, (this.groups.get(top) ?? new Map()).set(prefix, usage));
    this.size++;
    return usage;
  }

  /** The largest first. */
  prefixes(): Prefix[] {
    const all = [...this.groups.values()].flatMap((group) => [...group]);
    const total = ({ bytes, historyBytes }: Usage): number => bytes + historyBytes;
    return all
      .sort(([a, ofA], [b, ofB]) => total(ofB) - total(ofA) || (a < b ? -1 : 1))
      .map(([prefix, usage]) => ({ prefix: Buffer.from(prefix, 'latin1').toString(), ...usage }));
  }

  /** Merges the first level that has the most prefixes. If none has two, all become one. */
  private merge(): void {
    const [top, group] = [...this.groups].reduce((most, each) => (each[1].size > most[1].size ? each : most));
    if (group.size > 1) {
      this.merged.add(top);
      this.groups.set(top, new Map([[top, sumOf([...group.values()])]]));
      this.size -= group.size - 1;
      return;
    }
    const everything = sumOf([...this.groups.values()].flatMap((each) => [...each.values()]));
    this.allMerged = true;
    this.groups.clear();
    this.groups.set('', new Map([['', everything]]));
    this.size = 1;
  }
}

export function sumOf(usages: Usage[]): Usage {
  const sum = (field: keyof Usage): number => usages.reduce((total, usage) => total + usage[field], 0);
  return { keys: sum('keys'), bytes: sum('bytes'), historyBytes: sum('historyBytes') };
}
