import { riskToCalico } from '../model/checks/kubernetes-installers.js';
import type { Cluster, Row } from '../model/cluster/cluster.js';
import { isPending } from '../model/cluster/data.js';
import { QuorateError } from '../model/errors.js';
import { type Member, present } from '../model/facts/facts.js';
import { parseUrl } from '../model/facts/urls.js';
import type { RiskFinding } from '../model/plan.js';
import { risk } from '../model/plan.js';
import { has } from '../model/releases/lookup.js';
import { setMembers } from '../model/simulate/members.js';
import { reach } from '../remote/reach.js';
import type { Live, StepKind } from './step.js';
import { askVoters, changeMembership, findMember, handOver, LOOK_AGAIN } from './support/members.js';

interface RemoveMember {
  host: string | null;
  id: string;
}

function rowFor({ id }: RemoveMember, before: Cluster): Row & { member: Member } {
  const row = present(
    before.rows.find((each) => each.member?.id === id),
    `member ${id}`,
  );
  return { ...row, member: present(row.member, `member ${id}`) };
}

export function risksOfRemoval(params: RemoveMember, before: Cluster): RiskFinding[] {
  const { name, member, verdict } = rowFor(params, before);
  if (verdict !== 'orphaned' && verdict !== 'unlisted') return [];
  const message = `Member ${name} (${member.id}) is ${verdict === 'orphaned' ? 'dead' : 'alive'}, and the inventory no longer mentions it`;
  const fix = 'If it is gone for good, list it under [retired_etcd]; if not, put it back under [etcd].';
  return [risk('remove', null, message, fix)];
}

export const removeMember: StepKind<RemoveMember> = {
  kind: 'remove-member',
  sign: '-',
  guarded: true,
  risks: (params, before) => [...risksOfRemoval(params, before), ...riskToCalico(before, params.id)],

  needsSnapshot(params, before) {
    const { member, verdict } = rowFor(params, before);
    return !member.learner && member.name !== '' && verdict !== 'temporary';
  },

  describe(params, before) {
    const { name, leader } = rowFor(params, before);
    const which = isPending(params.id) ? name : `${params.id}${params.host ? '' : ` (${name})`}`;
    return `${leader && has(before.version, 'move-leader') ? 'move leadership away, then ' : ''}remove member ${which}`;
  },

  simulate({ id }, facts, before) {
    setMembers(
      facts,
      before,
      before.members.filter((member) => member.id !== id),
    );
  },

  async run(params, live) {
    const row = rowFor(params, live.before);
    if (row.verdict === 'orphaned') await checkStillDead(live, row);
    await handOver(live, row.name);
    await removeFromList(live, row.name, row.member, live.before);
  },
};

export async function removeFromList(
  live: Live,
  name: string,
  member: Member,
  expected: Cluster | null,
): Promise<void> {
  const gone = (members: Member[]): boolean => !findMember(members, member);
  await changeMembership(
    live,
    `remove ${name}`,
    gone,
    (etcd, members) => etcd.removeMember(present(findMember(members, member), `member ${name}`).id),
    expected,
  );
}

/** Nothing but its death speaks for removing a member that the inventory does not mention. */
async function checkStillDead({ before, fleet }: Live, { name, member }: Row & { member: Member }): Promise<void> {
  const witness = (await askVoters(fleet, before)).find(({ row }) => row.machine?.etcd)?.row.name;
  const shell = await fleet.shell(present(witness, 'live member'));
  const met = await Promise.all(member.peerUrls.map((url) => reach(shell, parseUrl(url), 500)));
  if (met.includes('open'))
    throw new QuorateError(`${name} has come back since the plan was made, so it was not removed`, LOOK_AGAIN);
}
