import { managedRows } from '../model/cluster/cluster.js';
import { pendingId } from '../model/cluster/data.js';
import { QuorateError } from '../model/errors.js';
import { parseUrl } from '../model/facts/urls.js';
import { setMembers } from '../model/simulate/members.js';
import { reach } from '../remote/reach.js';
import type { Live, StepKind } from './step.js';
import { changeMembership, findMember } from './support/members.js';

interface AddMember {
  host: string;
  peerUrls: string[];
  learner: boolean;
}

export const addMember: StepKind<AddMember> = {
  kind: 'add-member',
  sign: '+',
  guarded: true,
  quorumRisk: 'downtime',
  describe: ({ peerUrls, learner }) => `add as ${learner ? 'learner' : 'voter'} at ${peerUrls.join(', ')}`,

  simulate({ host, peerUrls, learner }, facts, before) {
    setMembers(facts, before, [
      ...before.members,
      { id: pendingId(host), name: '', peerUrls, clientUrls: [], learner },
    ]);
  },

  async run({ host, peerUrls, learner }, live) {
    if (!learner) await checkPath(live, host, peerUrls);
    const listed = (members: Parameters<typeof findMember>[0]): boolean =>
      !!findMember(members, { id: pendingId(host), peerUrls });
    await changeMembership(live, `add ${host}`, listed, (etcd) => etcd.addMember(peerUrls, learner));
  },
};

/** A voter counts from the moment it is added, and one that cannot be reached may not be removable. */
async function checkPath({ before, fleet }: Live, host: string, peerUrls: string[]): Promise<void> {
  for (const { name } of managedRows(before).filter((row) => row.up)) {
    const shell = await fleet.shell(name);
    const met = await Promise.all(peerUrls.map((url) => reach(shell, parseUrl(url))));
    if (met.every((each) => each === 'blocked')) {
      throw new QuorateError(
        `${name} cannot reach ${host} at ${peerUrls.join(', ')}`,
        'Open the peer port between them, and run again.',
      );
    }
  }
}
