import { memberOn, rowOf } from '../model/cluster/cluster.js';
import type { Member } from '../model/facts/facts.js';
import { sameUrls } from '../model/facts/urls.js';
import { changeMember } from '../model/simulate/members.js';
import type { StepKind } from './step.js';
import { changeMembership } from './support/members.js';

interface UpdateMember {
  host: string;
  peerUrls: string[];
}

export const updateMember: StepKind<UpdateMember> = {
  kind: 'update-member',
  sign: '~',
  guarded: true,
  describe: ({ host, peerUrls }, before) =>
    `set the peer URL of member ${rowOf(before, host).member?.id} to ${peerUrls.join(', ')}`,

  simulate({ host, peerUrls }, facts, before) {
    changeMember(facts, before, memberOn(before, host).id, { peerUrls });
  },

  async run({ host, peerUrls }, live) {
    const { id } = memberOn(live.before, host);
    const done = (members: Member[]): boolean =>
      members.some((member) => member.id === id && sameUrls(member.peerUrls, peerUrls));
    await changeMembership(live, `update the peer URL of ${host}`, done, (etcd) => etcd.updateMember(id, peerUrls));
  },
};
