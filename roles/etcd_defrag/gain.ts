import type { Row } from '../../src/model/cluster/cluster.js';
import type { ClusterVars } from '../../src/model/facts/desired.js';
import { atLeast } from '../../src/model/facts/version.js';
import { type Finding, warning } from '../../src/model/plan.js';
import { size } from '../../src/model/words.js';

const MB = 1e6;

/** Why a member is not worth its pause, if it is not. Before 3.4, etcd does not say how much of its database is in use. */
export function littleToGain({ name, answer }: Row, vars: ClusterVars): Finding | undefined {
  if (!answer?.dbBytes || !atLeast(answer.version, '3.4')) return undefined;
  const { etcd_defrag_min_percent: leastPercent = 0, etcd_defrag_min_mb: leastMb = 0 } = vars;
  const gain = Math.max(0, answer.dbBytes - answer.dbBytesInUse);
  const percent = Math.floor((100 * gain) / answer.dbBytes);
  const limit = percent < leastPercent ? 'etcd_defrag_min_percent' : 'etcd_defrag_min_mb';
  if (percent >= leastPercent && gain >= leastMb * MB) return undefined;
  const message = `It is skipped, as it would gain ${size(gain)}, or ${percent}% of its ${size(answer.dbBytes)}`;
  return warning(
    'defrag-skipped',
    name,
    message,
    `To defragment it all the same, lower ${limit}, which is ${vars[limit]}.`,
  );
}
