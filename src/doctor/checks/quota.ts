import { QUOTA_CRITICAL, QUOTA_WARNING } from '../../model/checks/strain.js';
import { size } from '../../model/words.js';
import { databasesOf, remedyForSpace } from '../database.js';
import type { Check } from '../examination.js';
import { percent } from '../figures.js';

export const quota: Check = (examination) =>
  databasesOf(examination)
    .filter(({ bytes, quota }) => bytes >= QUOTA_WARNING * quota)
    .map(({ host, bytes, quota }) => {
      const { filledBy, fix } = remedyForSpace(examination);
      return {
        code: 'quota',
        severity: bytes >= QUOTA_CRITICAL * quota ? 'critical' : 'warning',
        host,
        message: `Its database ${bytes >= quota ? 'has reached' : 'is near'} the quota, at which etcd refuses all writes`,
        evidence: `${size(bytes)} of ${size(quota)}, or ${percent(bytes / quota)} (threshold ${percent(QUOTA_WARNING)})${filledBy ? `; ${filledBy}` : ''}`,
        fix,
      };
    });
