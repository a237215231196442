import { QuorateError } from '../../model/errors.js';
import { present } from '../../model/facts/facts.js';
import { GiveUp } from '../../remote/poll.js';
import { removeFromList, removeMember, risksOfRemoval } from '../../steps/remove-member.js';
import type { StepKind } from '../../steps/step.js';
import { handOver, LOOK_AGAIN, leaderOf } from '../../steps/support/members.js';
import { waitForController } from '../wait.js';
import { kubectl, RESOURCE, readObjects, recordOf } from './objects.js';

/** k0s lets a controller that is offline go only once its lease is five minutes stale. */
const LEAVE_MS = 420_000;

interface AskToLeave {
  host: string | null;
  id: string;
  object: string;
  /** An older k0s looks the member up by the object's name, which is in lower case. It then only says that it has left. */
  overlooked?: boolean;
}

export const askToLeave: StepKind<AskToLeave> = {
  kind: 'k0s-leave',
  sign: '-',
  guarded: true,
  needsSnapshot: () => true,
  risks: risksOfRemoval,
  describe: ({ id, object, overlooked }) =>
    `set spec.leave on EtcdMember ${object}, ${overlooked ? `and remove member ${id}, which this k0s cannot find by that name` : `wait until k0s has removed member ${id}`}`,

  simulate(params, facts, before) {
    removeMember.simulate(params, facts, before);
    const record = facts.controller?.records.find(({ name }) => name === params.object);
    Object.assign(present(record, `EtcdMember ${params.object}`), { leaving: true, left: true });
  },

  async run({ id, object, overlooked }, live) {
    const { before, after, fleet } = live;
    const row = present(
      before.rows.find((each) => each.member?.id === id),
      `member ${id}`,
    );
    const read = async (): ReturnType<typeof readObjects> =>
      (await readObjects(after, fleet)).filter((each) => each.metadata.name === object && recordOf(each).id === id);
    const [seen] = await read();
    if (!seen) throw new QuorateError(`EtcdMember ${object} no longer names member ${id}`, LOOK_AGAIN);
    await handOver(live, row.name);
    const patch = JSON.stringify([
      { op: 'test', path: '/status/memberID', value: seen.status?.memberID },
      { op: 'add', path: '/spec', value: { ...seen.spec, leave: true } },
    ]);
    await kubectl(after, fleet, `ask ${object} to leave`, 'patch', RESOURCE, object, '--type=json', '-p', patch);
    if (!row.up && !overlooked) live.progress('k0s waits until an offline controller has been silent for five minutes');

    const complaint = await waitForController(live, LEAVE_MS, async () => {
      const [now] = await read();
      const said = now?.status?.message ?? 'nothing';
      // A failure from before the request may stand until k0s comes to look at it.
      if (now?.status?.reconcileStatus === 'Failed' && said !== seen.status?.message) throw new GiveUp(said);
      if (now && !recordOf(now).left) return `k0s says: ${said}`;
      if (overlooked) await removeFromList(live, row.name, present(row.member, `member ${id}`), null);
      const members = await (await leaderOf(fleet, after)).etcd.members();
      return members.some((member) => member.id === id) ? 'etcd still lists it' : undefined;
    });
    if (complaint) {
      const fix = `spec.leave stays set, so k0s may yet remove it. See the leading controller's journal, then run again.`;
      throw new QuorateError(`k0s has not removed member ${id}: ${complaint}`, fix);
    }
    // Autopilot would wait for a controller that is gone. Where it is switched off, there is no such resource.
    const node = ['controlnodes.autopilot.k0sproject.io', object, '--ignore-not-found'];
    await kubectl(after, fleet, `delete ControlNode ${object}`, 'delete', ...node).catch((error) => {
      if (!/doesn't have a resource type/.test(error.message)) throw error;
    });
  },
};

export const deleteLeftover: StepKind<{ host: null; object: string }> = {
  kind: 'k0s-delete-leftover',
  sign: '-',
  describe: ({ object }) => `delete EtcdMember ${object}, which has an empty status and no member`,

  simulate({ object }, { controller }) {
    if (controller) controller.records = controller.records.filter(({ name }) => name !== object);
  },

  async run({ object }, { before, fleet }) {
    const now = (await readObjects(before, fleet)).map(recordOf).find(({ name }) => name === object);
    if (now?.id) throw new QuorateError(`EtcdMember ${object} has come to name member ${now.id}`, LOOK_AGAIN);
    await kubectl(before, fleet, `delete EtcdMember ${object}`, 'delete', RESOURCE, object, '--ignore-not-found');
  },
};
