import { obstacleAt } from '../../model/checks/unasked.js';
import { type Cluster, type Row, tally } from '../../model/cluster/cluster.js';
import { count } from '../../model/words.js';
import { ownerOf } from '../../owners/index.js';
import { type Check, hasLeaderByMetrics, isAwaited, isUnasked } from '../examination.js';
import { type DoctorFinding, hasCause } from '../finding.js';

const CAUSES = ['slow-member', 'slow-disk', 'peer-link'] as const;

/** Members that do not serve, where no other check has found out why. */
export const memberDown: Check = (examination, found) => {
  const { cluster } = examination;
  const { up, voters } = tally(cluster);
  const inDoubt = found.some(({ code }) => code === 'quorum-unknown');
  return (
    cluster.rows
      .filter(({ member, up, host }) => member && !up && !host?.vars.etcd_maintenance)
      .filter((row) => !hasCause(found, row.name, ...CAUSES) && !isUnasked(examination, row))
      // Where so many cannot be asked, or are late, that quorum is not known, they may all be serving.
      .filter(
        (row) => !(inDoubt && (obstacleAt(row) || isAwaited(examination, row) || hasLeaderByMetrics(examination, row))),
      )
      .map(
        (row): DoctorFinding => ({
          code: 'member-down',
          severity: row.member?.learner ? 'warning' : 'critical',
          host: row.host?.name ?? null,
          message: `${row.host ? 'Its member' : `Member ${row.name}`} does not serve`,
          evidence: `${row.verdict}: ${row.detail.replace(`${row.name}: `, '')}; ${up} of ${count(voters, 'voter')} up (all should be)`,
          fix: mend(cluster, row),
        }),
      )
  );
};

function mend(cluster: Cluster, row: Row): string {
  if (row.machine?.unreachable) return row.machine.unreachable.fix;
  if (row.verdict === 'stopped' && !ownerOf(cluster).instead) return 'Start it: quorate apply';
  if (row.verdict === 'unresponsive') return obstacleAt(row)?.fix ?? 'See the end of its log: quorate status -v';
  return row.fix ?? 'See what would mend it: quorate plan';
}
