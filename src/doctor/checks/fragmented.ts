import { size } from '../../model/words.js';
import { databasesOf } from '../database.js';
import type { Check } from '../examination.js';
import { percent } from '../figures.js';

/** Both must be passed. OpenShift's operator defragments at about these. */
const FREE_SHARE = 0.5;
const FREE_BYTES = 100_000_000;

export const fragmented: Check = (examination) =>
  databasesOf(examination)
    .map((database) => ({ ...database, free: database.bytes - database.bytesInUse }))
    .filter(({ bytes, free }) => free >= FREE_BYTES && free >= FREE_SHARE * bytes)
    .map(({ host, bytes, free }) => ({
      code: 'fragmented',
      severity: 'warning',
      host,
      message: 'Most of its database is free pages, which count against the quota',
      evidence: `${size(free)} of ${size(bytes)}, or ${percent(free / bytes)} (threshold ${percent(FREE_SHARE)} and ${size(FREE_BYTES)})`,
      fix: 'Give the free pages back: quorate apply defrag',
    }));
