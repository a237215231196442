import { forceFlagFindings } from '../../model/checks/health.js';
import type { Check } from '../examination.js';

export const forceNewCluster: Check = ({ cluster }) =>
  forceFlagFindings(cluster).map(({ host, message, fix }) => ({
    code: 'force-new-cluster',
    severity: 'critical',
    host,
    message,
    evidence: 'force-new-cluster is true (it should be unset)',
    fix,
  }));
