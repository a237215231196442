import { certificateFindings } from '../../model/checks/certificates.js';
import { type Check, fixFor } from '../examination.js';

export const certificateNames: Check = ({ cluster }) =>
  certificateFindings(cluster)
    .filter(({ code }) => code === 'certificate-names')
    .map(({ host, message, fix }) => ({
      code: 'certificate-names',
      severity: 'warning',
      host,
      message: 'Its certificate lacks an address that it advertises',
      evidence: message,
      fix: fixFor(cluster, 'certificates', fix),
    }));
