import { webcrypto } from 'node:crypto';
import type { KeySpec } from '../model/facts/certificate.js';
import { memo } from '../model/memo.js';
import { algorithmOf } from './keys.js';

/** More at once would crowd the run's other work out of Node's thread pool. */
const AT_ONCE = 2;
/** Enough for the members of a large cluster. A run that stops early has made no more than these in vain. */
const MOST_AHEAD = 16;

type Keys = Promise<webcrypto.CryptoKeyPair>;
const stocks = new Map<string, Keys[]>();

function stockOf({ type, bits }: KeySpec): Keys[] {
  return memo(stocks, `${type} ${bits}`, () => []);
}

function generate(spec: KeySpec): Keys {
  return webcrypto.subtle.generateKey(algorithmOf(spec), true, ['sign', 'verify']);
}

/** A key that nobody has had before. */
export function newKeys(spec: KeySpec): Keys {
  return stockOf(spec).shift() ?? generate(spec);
}

/** An RSA key takes a third of a second or more, so a run makes those that it will need while it waits for members. */
export function makeKeysAhead(specs: KeySpec[]): void {
  const lanes: Promise<unknown>[] = [];
  const inStock = new Set([...stocks.values()].flat());
  const lacking = specs.slice(0, MOST_AHEAD).filter((spec) => !stockOf(spec).some((keys) => inStock.delete(keys)));
  for (const [i, spec] of lacking.entries()) {
    const keys = Promise.resolve(lanes[i % AT_ONCE]).then(() => generate(spec));
    lanes[i % AT_ONCE] = keys.catch(() => {});
    stockOf(spec).push(keys);
  }
}
