// Remembers the size of each key's latest change, in memory that does not grow with the keys' length or number.

import { randomInt } from 'node:crypto';

/** Two words of hash, and the size plus one. A size of nothing marks a free slot. */
const SLOT_WORDS = 3;
const SLOTS_PER_KEY = 1.25;
/** So that chance cannot fill a small table. */
const SPARE_SLOTS = 4096;
/** Odd, with their bits well mixed. */
const MULTIPLIERS = [0x9e3779b1, 0x85ebca6b] as const;

/**
 * A table for one share of the keys at a time. Keys are told apart by a 64-bit hash, whose seed is new in each run so
 * that no set of keys can be made to collide.
 */
export class KeyTable {
  /** How many times all changes must be gone through. */
  readonly shares: number;
  private share = 0;
  private readonly slots: number;
  private readonly words: Uint32Array;
  private readonly seeds = [randomInt(2 ** 32), randomInt(2 ** 32)] as const;

  constructor(mostKeys: number, keysAtOnce: number) {
    this.shares = Math.max(1, Math.ceil(mostKeys / keysAtOnce));
    this.slots = Math.ceil((mostKeys / this.shares) * SLOTS_PER_KEY) + SPARE_SLOTS;
    this.words = new Uint32Array(this.slots * SLOT_WORDS);
  }

  beginShare(share: number): void {
    this.share = share;
    if (share > 0) this.words.fill(0);
  }

  /** Notes a key's size. Gives the size noted before, 0 if there was none, or undefined for a key of another share. */
  swap(key: Uint8Array, size: number): number | undefined {
    const high = hash(key, this.seeds[0], MULTIPLIERS[0]);
    if (high % this.shares !== this.share) return undefined;
    const low = hash(key, this.seeds[1], MULTIPLIERS[1]);
    const { words } = this;
    for (let at = (low % this.slots) * SLOT_WORDS; ; at = (at + SLOT_WORDS) % words.length) {
      const noted = words[at + 2] ?? 0;
      if (noted !== 0 && (words[at] !== high || words[at + 1] !== low)) continue;
      words[at] = high;
      words[at + 1] = low;
      words[at + 2] = size + 1;
      return Math.max(0, noted - 1);
    }
  }
}

function hash(bytes: Uint8Array, seed: number, multiplier: number): number {
  const stir = (state: number): number => {
    const product = Math.imul(state, multiplier);
    return product ^ (product >>> 15);
  };
  let state = seed;
  for (let i = 0; i < bytes.length; i++) state = stir(state ^ (bytes[i] as number));
  return stir(stir(state ^ bytes.length)) >>> 0;
}
