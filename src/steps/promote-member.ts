import { memberOn } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { type Member, present } from '../model/facts/facts.js';
import { changeMember } from '../model/simulate/members.js';
import type { StepKind } from './step.js';
import { changeMembership, findMember } from './support/members.js';

/** etcd would promote a learner that has stopped, so the guard asks the learner too. */
export const promoteMember: StepKind<{ host: string }> = {
  kind: 'promote-member',
  sign: '~',
  guarded: true,
  describe: () => 'promote to voter',

  simulate({ host }, facts, before) {
    const { id } = memberOn(before, host);
    // A learner refuses reads, and a voter serves them.
    for (const answer of facts.answers) if (answer.memberId === id) answer.readable = before.quorum;
    changeMember(facts, before, id, { learner: false });
  },

  async run({ host }, live) {
    const member = memberOn(live.before, host);
    const listed = (members: Member[]): Member => present(findMember(members, member), `member of ${host}`);
    await changeMembership(
      live,
      `promote ${host}`,
      (members) => !listed(members).learner,
      (etcd, members) => etcd.promote(listed(members).id),
    ).catch((cause) => {
      if (!messageOf(cause).includes('in sync with leader')) throw cause;
      const fix = `If ${host} is cut off, open the peer port between it and the voters. If it is only slow, run again.`;
      throw new QuorateError(messageOf(cause), fix, { cause });
    });
  },
};
