import { memberOn, rowOf } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { etcdOn, type Member } from '../../model/facts/facts.js';
import { formatUrl } from '../../model/facts/urls.js';
import { answerAs } from '../../model/simulate/members.js';
import { addMember } from '../../steps/add-member.js';
import type { StepKind } from '../../steps/step.js';
import { startTimeoutMs } from '../../steps/support/await-member.js';
import { etcdOf, findMember, leaderOf } from '../../steps/support/members.js';
import { waitForController } from '../wait.js';
import { type OnNode, SEE_OPERATOR } from './secrets.js';

/** The operator has a revision to roll out first, and the kubelet backs off for up to five minutes. */
const PATIENCE = 15;

export function urlAt(address: string, port: 2379 | 2380): string {
  return formatUrl({ scheme: 'https', host: address, port });
}

/** The step guards itself: the executor would take the operator's own adding for a change of plan. */
export const addUnlessAdded: StepKind<Parameters<typeof addMember.run>[0]> = {
  ...addMember,
  kind: 'openshift-add-member',
  guarded: false,
  describe: (params, before) => `${addMember.describe(params, before)}, unless the operator has`,
};

export const awaitVoter: StepKind<OnNode> = {
  kind: 'openshift-await-member',
  sign: '~',
  describe: () => 'wait until it runs and has caught up, promote it unless the operator has, and read through it',

  simulate({ host, node, address }, facts, before) {
    const member = memberOn(before, host);
    etcdOn(facts, host).running = true;
    answerAs(facts, before, host, { ...member, name: node, clientUrls: [urlAt(address, 2379)], learner: false });
  },

  async run({ host, node }, live) {
    const { before, after, fleet, progress } = live;
    const wanted: Member = memberOn(before, host);
    const complaint = await waitForController(live, PATIENCE * startTimeoutMs(before), async () => {
      const { etcd } = await leaderOf(fleet, before);
      const member = findMember(await etcd.members(), wanted);
      if (!member) return 'it is no longer in the member list';
      progress(member.name ? 'running' : `waiting for the pod etcd-${node}`);
      if (!member.name) return `the pod etcd-${node} has not started it`;
      // etcd refuses this until the learner has caught up.
      if (member.learner) await etcd.promote(member.id);
      const own = await etcdOf(fleet, after, rowOf(after, host));
      await own.read();
      const { memberId } = await own.status();
      return memberId === member.id ? undefined : `it answers as member ${memberId}, not ${member.id}`;
    });
    if (complaint) throw new QuorateError(`${host} did not become a voter: ${complaint}`, SEE_OPERATOR);
  },
};
