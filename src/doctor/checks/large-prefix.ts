import { quotaOf } from '../../model/facts/settings.js';
import { count, size } from '../../model/words.js';
import { databasesOf } from '../database.js';
import type { Check } from '../examination.js';
import { percent } from '../figures.js';

/** Of the quota. */
const LARGE_SHARE = 0.25;

/** From this size on a prefix is large, so a smaller database need not be scanned at all. */
export function largeBytes(quota: number): number {
  return LARGE_SHARE * (Number.isFinite(quota) ? quota : quotaOf({}));
}

export const largePrefix: Check = (examination, found) => {
  const threshold = largeBytes(Math.min(...databasesOf(examination).map(({ quota }) => quota)));
  return (examination.prefixes?.prefixes ?? [])
    .filter(({ bytes }) => bytes >= threshold)
    .map(({ prefix, bytes, keys, keysRead }) => {
      const amount = `${size(bytes)} in ${count(keys, 'key')}`;
      const measured = keysRead < keys ? `about ${amount}, going by ${keysRead} of them` : amount;
      return {
        code: 'large-prefix',
        // Where there is room, much data under one prefix is only what the cluster is for.
        severity: found.some(({ code }) => code === 'quota') ? 'warning' : 'info',
        host: null,
        message: `The keys ${prefix ? `under ${JSON.stringify(prefix)}` : 'that have no directory'} take much of the quota`,
        evidence: `${measured} (threshold ${size(threshold)}, or ${percent(LARGE_SHARE)} of the quota)`,
        fix: 'Find the client that writes them, and have it delete those that it does not need. Do not delete them behind its back.',
      };
    });
};
