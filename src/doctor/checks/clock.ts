import { type Check, observedMembers } from '../examination.js';
import { duration } from '../figures.js';
import type { DoctorFinding } from '../finding.js';

/** Beyond this, etcd itself warns of clock drift. */
const APART_MS = 1000;

/** A member whose clock differs from the others'. This machine's clock only breaks a tie, as it may be the wrong one. */
export const clock: Check = (examination) => {
  const clocks = observedMembers(examination).flatMap(({ name, observed: { host } }) => {
    // Of two readings, the one with the shorter round trip is the more exact.
    const [reading] = [host?.first?.clock, host?.last?.clock]
      .filter((each) => each !== undefined)
      .sort((a, b) => a.mostMs - a.leastMs - (b.mostMs - b.leastMs));
    if (!reading) return [];
    return [{ name, aheadMs: (reading.leastMs + reading.mostMs) / 2, errorMs: (reading.mostMs - reading.leastMs) / 2 }];
  });
  const sorted = clocks.toSorted((a, b) => a.aheadMs - b.aheadMs);
  const middle = sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1);
  const [reference] = middle.sort((a, b) => Math.abs(a.aheadMs) - Math.abs(b.aheadMs));
  if (!reference) return [];
  return clocks.flatMap(({ name, aheadMs, errorMs }): DoctorFinding[] => {
    const apart = aheadMs - reference.aheadMs;
    if (Math.abs(apart) - errorMs - reference.errorMs <= APART_MS) return [];
    return [
      {
        code: 'clock',
        severity: 'warning',
        host: name,
        message: "Its clock differs from the other members'",
        evidence: `${duration(Math.abs(apart))} ${apart > 0 ? 'ahead of' : 'behind'} ${reference.name} (threshold ${duration(APART_MS)})`,
        fix: `Have ${name} take its time from the same NTP servers as the others, through chrony or systemd-timesyncd.`,
      },
    ];
  });
};
