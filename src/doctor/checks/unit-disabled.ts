import { ANY_PROCESS } from '../../platforms/members/any-process.js';
import { sh } from '../../remote/quote.js';
import { type Check, runningMembers } from '../examination.js';

export const unitDisabled: Check = (examination) =>
  runningMembers(examination)
    // Of a process that quorate only knows by sight, it cannot tell what starts it.
    .filter(({ etcd, host }) => host.wanted && !etcd.enabled && etcd.platform !== ANY_PROCESS)
    .filter(({ etcd }) => etcd.service.endsWith('.service'))
    .map(({ name, etcd: { service } }) => ({
      code: 'unit-disabled',
      severity: 'warning',
      host: name,
      message: 'etcd runs, but would not start after a reboot',
      evidence: `${service} is not enabled (it should be)`,
      fix: `As root on ${name}: ${sh`systemctl enable ${service}`}`,
    }));
