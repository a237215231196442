import { unique } from '../../model/words.js';
import { type Check, runningMembers } from '../examination.js';
import { duration, percent } from '../figures.js';
import type { DoctorFinding } from '../finding.js';
import type { Counter } from '../measure/host.js';
import type { Observation } from '../measure/member.js';
import { STALL_MS } from '../measure/pauses.js';

/** Of the window. */
const WARNING_SHARE = 0.3;
const CRITICAL_SHARE = 0.75;
/** Less than this is too short a watch to judge by. */
const LEAST_WATCHED_MS = 400;

/** From these on, a figure of the host is named as the cause. */
const THROTTLED_SHARE = 0.25;
const STOLEN_SHARE = 0.1;
const BUSY_SHARE = 0.9;
const MAJOR_FAULTS = 100;

/** A member that does not get to run. */
export const slowMember: Check = (examination) =>
  runningMembers(examination).flatMap(({ name, observed }): DoctorFinding[] => {
    const { stalls, pauses } = observed;
    const stalled = stalls && stalls.watchedMs >= LEAST_WATCHED_MS ? stalls.stalledMs / stalls.watchedMs : 0;
    const { process = 0, host = 0 } = pauses ?? {};
    const worst = Math.max(stalled, process, host);
    if (worst < WARNING_SHARE) return [];
    const cause = causeOf(name, observed);
    const figures = unique([
      stalls && stalled >= WARNING_SHARE
        ? `it kept a trivial request waiting over ${duration(STALL_MS)} for ${percent(stalled)} of the time, and ${duration(stalls.longestMs)} at most`
        : undefined,
      process >= WARNING_SHARE ? `its process was stopped or frozen ${percent(process)} of the time` : undefined,
      host >= WARNING_SHARE ? `nothing ran on the host for ${percent(host)} of the time` : undefined,
    ]);
    return [
      {
        code: 'slow-member',
        severity: worst >= CRITICAL_SHARE ? 'critical' : 'warning',
        host: name,
        message: `etcd gets too little time to run${cause.why ? `: ${cause.why}` : ''}`,
        evidence: `${figures.join('; ')} (threshold ${percent(WARNING_SHARE)})`,
        fix: cause.fix,
      },
    ];
  });

function causeOf(name: string, { host, pauses }: Partial<Observation>): { why?: string; fix: string } {
  const grown = (counter: Counter): number => {
    const [first, last] = [host?.first?.counters[counter], host?.last?.counters[counter]];
    return first === undefined || last === undefined ? 0 : last - first;
  };
  const share = (part: Counter, whole: Counter): number => (grown(whole) > 0 ? grown(part) / grown(whole) : 0);
  const throttled = share('throttledPeriods', 'periods');
  const stolen = share('stolenTicks', 'cpuTicks');
  const busy = grown('cpuTicks') > 0 ? 1 - share('idleTicks', 'cpuTicks') : 0;
  const hypervisor = `See what holds ${name} up at its hypervisor: a snapshot, a migration, spent CPU credits or too many guests.`;

  if (pauses && pauses.process >= WARNING_SHARE) {
    const fix = `Find what stops or freezes etcd on ${name}, such as a CPU limiter, a backup or a debugger, and end it.`;
    return { why: 'something pauses its process', fix };
  }
  if (throttled >= THROTTLED_SHARE) {
    const fix = `Lift the CPU limit of etcd on ${name}: CPUQuota in its unit, or resources.limits.cpu in its pod.`;
    return { why: `it hit its CPU limit in ${percent(throttled)} of the periods`, fix };
  }
  if (stolen >= STOLEN_SHARE) return { why: `the hypervisor took ${percent(stolen)} of the CPU`, fix: hypervisor };
  if (grown('majorFaults') >= MAJOR_FAULTS) {
    const fix = `Give ${name} more memory, or move what else uses it. etcd must not be swapped out.`;
    return { why: `it had to read ${grown('majorFaults')} pages of its memory from disk`, fix };
  }
  if (pauses && pauses.host >= WARNING_SHARE) return { why: 'its whole host stands still', fix: hypervisor };
  const fix = `See what takes the CPU and memory of ${name}, and move it away, or give the host more.`;
  return { why: busy >= BUSY_SHARE ? `the host's CPUs are ${percent(busy)} busy` : undefined, fix };
}
