import { quorumFindings } from '../../model/checks/health.js';
import { verdictsThatStop } from '../../model/checks/verdicts.js';
import { hostRows, tally } from '../../model/cluster/cluster.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import { count } from '../../model/words.js';
import { type Check, hasLeaderByMetrics } from '../examination.js';

export const noQuorum: Check = (examination) => {
  const { cluster, cutShort } = examination;
  if (cluster.quorum) return [];
  const about = { severity: 'critical', host: null } as const;
  const { up, voters, needed } = tally(cluster);
  const awaited = hostRows(cluster).filter(
    ({ machine: { etcd, unreachable }, answer }) => unreachable || (etcd?.running && !answer && !etcd.silence),
  );
  const unreachable = hostRows(cluster).filter(({ host, machine }) => isEtcdHost(host) && machine.unreachable);
  // A host that was not reached may hold the cluster.
  if (voters === 0 && unreachable.length > 0) {
    const message = 'No member could be asked, so nothing is known of the cluster';
    const evidence = `${count(unreachable.length, 'host')} could not be reached (threshold 1 member that answers)`;
    const fix = 'See to the hosts that are named below, and run the doctor again.';
    return [{ ...about, code: 'quorum-unknown', message, evidence, fix }];
  }
  // A member that had yet to answer may well have quorum, and advice on recovery would then do harm.
  if (cutShort && (voters === 0 || up + awaited.length >= needed)) {
    const message = 'No member confirmed a read in time, so the cluster may have no quorum';
    const evidence = `0 members confirmed one (threshold 1), and ${awaited.length} had yet to answer`;
    return [{ ...about, code: 'quorum-unknown', message, evidence, fix: 'Wait for every host: quorate status' }];
  }
  const led = hostRows(cluster).filter((row) => hasLeaderByMetrics(examination, row));
  if (voters > 0 && led.length >= needed && cluster.answers.every(({ leaderId }) => leaderId)) {
    const message = 'No member confirmed a read in time, though they have a leader, so the cluster is slow or stalled';
    const evidence = `0 members confirmed one (threshold 1), and ${led.length} have a leader by their metrics`;
    return [{ ...about, code: 'quorum-unknown', message, evidence, fix: 'Ask again: quorate status' }];
  }
  const [finding] = quorumFindings(cluster);
  if (!finding) {
    const [why] = verdictsThatStop(cluster);
    const evidence = `0 members were found on ${count(hostRows(cluster).length, 'host')} (threshold 1)`;
    const fix = why?.fix ?? 'See what the hosts hold: quorate status';
    return [{ ...about, code: 'cluster-not-found', message: 'No etcd cluster was found', evidence, fix }];
  }
  const known = finding.code === 'no-quorum';
  const stopped = hostRows(cluster, 'stopped').length;
  return [
    {
      ...about,
      code: known ? 'no-quorum' : 'quorum-unknown',
      message: known ? 'The cluster has no quorum, so it takes no writes' : finding.message,
      evidence: `${up} of ${count(voters, 'voter')} answered, and none confirmed a read (threshold ${needed}, with a leader)`,
      fix:
        known && up < needed && up + stopped >= needed
          ? 'Start the members that are stopped: quorate apply'
          : finding.fix,
    },
  ];
};
