import { obstacleAt } from '../../model/checks/unasked.js';
import { hostRows } from '../../model/cluster/cluster.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import { type Check, isUnasked, runningMembers } from '../examination.js';
import { type DoctorFinding, hasCause, needsAction } from '../finding.js';

const UNFINISHED: DoctorFinding = {
  code: 'unmeasured',
  severity: 'info',
  host: null,
  message: 'The time ran out before all hosts had been read, so a fault in their files may have been missed',
  evidence: 'the look at the hosts took longer than the window',
  fix: 'Give a longer --window, or wait for every host: quorate status',
};

/** What the doctor could not see, so that its silence is not taken for health. */
export const unmeasured: Check = (examination, found) => {
  const { cluster } = examination;
  if (cluster.facts.controller?.hostless) {
    const message = 'The hosts are reached only through their controller, so disks, CPU and links were not measured';
    const fix = "Look at etcd's alerts and dashboard in the cluster's own monitoring.";
    return [{ code: 'unmeasured', severity: 'info', host: null, message, evidence: '0 samples (threshold 2)', fix }];
  }
  const unexplained = ({ name }: { name: string }): boolean => !hasCause(found, name, 'member-down', 'slow-member');
  const unreachable = hostRows(cluster)
    // With no member list, any host that is listed for etcd may hold a member.
    .filter((row) => (row.member || (cluster.members.length === 0 && isEtcdHost(row.host))) && unexplained(row))
    .flatMap(({ name, host, machine: { unreachable } }): DoctorFinding[] => {
      if (!unreachable) return [];
      return [
        {
          code: 'host-unreachable',
          severity: host.vars.etcd_maintenance ? 'info' : 'warning',
          host: name,
          message: 'Nothing could be measured on its host',
          evidence: unreachable.message.replace(`${name}: `, ''),
          fix: unreachable.fix,
        },
      ];
    });
  const unsampled = runningMembers(examination)
    .filter((row) => unexplained(row) && !obstacleAt(row))
    .flatMap((row): DoctorFinding[] => {
      const { metrics, host, failures = {} } = row.observed;
      const unasked = isUnasked(examination, row);
      const samples = [metrics?.first, metrics?.last].filter(Boolean).length;
      const lacking = [
        unasked ? 'it has a leader, but had yet to confirm a read when the time ran out' : '',
        samples < 2 ? `${samples} samples of its metrics (threshold 2)` : '',
        host?.first && host.last ? '' : 'fewer than 2 samples of its host',
        ...Object.entries(failures).map(([what, why]) => `${what}: ${why}`),
      ].filter(Boolean);
      if (lacking.length === 0) return [];
      return [
        {
          code: 'unmeasured',
          severity: samples === 0 || unasked ? 'warning' : 'info',
          host: row.name,
          message: 'It could not be measured in full, so a fault there may have been missed',
          evidence: lacking.join('; '),
          fix: 'Mend what stood in the way. If the link to the host is slow, give a longer --window.',
        },
      ];
    });
  const gaps = [...unreachable, ...unsampled];
  return examination.cutShort && ![...found, ...gaps].some(needsAction) ? [...gaps, UNFINISHED] : gaps;
};
