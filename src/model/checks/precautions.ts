import { type Cluster, voters } from '../cluster/cluster.js';
import { type Finding, warning } from '../plan.js';

/** What running clients ask of the operator, if a step takes away a member that serves. */
export function precautions(before: Cluster, after: Cluster, pauses: string | undefined): Finding[] {
  const stays = (id: string): boolean =>
    voters(after).some((row) => row.member.id === id && row.up && row.name !== pauses);
  if (!before.quorum || voters(before).every((row) => !row.up || stays(row.member.id))) return [];
  return before.facts.hosts
    .flatMap((machine) => machine.clients)
    .flatMap(({ active, precaution }) =>
      active && precaution ? [warning('platform-precaution', null, precaution.message, precaution.fix)] : [],
    );
}
