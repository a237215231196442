import { rowOf, tally } from '../../model/cluster/cluster.js';
import { pendingId } from '../../model/cluster/data.js';
import { QuorateError } from '../../model/errors.js';
import { hostFacts, present } from '../../model/facts/facts.js';
import { hostOf } from '../../model/facts/urls.js';
import { compareVersions } from '../../model/facts/version.js';
import { risk } from '../../model/plan.js';
import { answerAs, changeMember, setMembers } from '../../model/simulate/members.js';
import { ON_LOOPBACK, UNIT } from '../../platforms/members/k0s.js';
import { unitLog } from '../../platforms/units.js';
import { GiveUp } from '../../remote/poll.js';
import { type Command, runAndWait } from '../../steps/run-command.js';
import type { StepKind } from '../../steps/step.js';
import { logOf, startTimeoutMs } from '../../steps/support/await-member.js';
import { etcdOf } from '../../steps/support/members.js';
import { waitForController } from '../wait.js';
import { readObjects, recordOf } from './objects.js';

/** The API server and k0s's own components start before the object is written. */
const PATIENCE = 3;

interface InstallController extends Command {
  /** The controller that it is expected to be laid out like. */
  like: string;
  peerUrl: string;
}

/** Earlier releases add a voter straight away. */
function addsLearners(version = '0.0.0'): boolean {
  return compareVersions(version, version.startsWith('1.35.') ? '1.35.5' : '1.36.1') >= 0;
}

export const installController: StepKind<InstallController> = {
  kind: 'k0s-install',
  sign: '+',
  guarded: true,
  describe: ({ run, on }) => `install the controller${on === 'operator' ? ', from this machine' : ''}: ${run.trim()}`,

  risks({ host }, before) {
    const { version } = (before.facts.controller?.details ?? {}) as { version?: string };
    if (tally(before).voters > 1 || addsLearners(version)) return [];
    const message = `k0s ${version} adds it as a voter, so writes wait until it has started`;
    return [
      risk('downtime', host, message, 'From 1.35.5 and 1.36.1 on, k0s adds a learner. Upgrading first avoids that.'),
    ];
  },

  simulate({ host, like, peerUrl }, facts, before) {
    const [machine, model] = [hostFacts(facts, host), hostFacts(facts, like)];
    const etcd = structuredClone(present(model.etcd, `k0s on ${like}`));
    const name = machine.hostname ?? host;
    Object.assign(etcd.settings, ON_LOOPBACK, {
      name,
      'initial-advertise-peer-urls': peerUrl,
      'listen-peer-urls': peerUrl,
    });
    Object.assign(machine, { etcd, pki: structuredClone(model.pki) });
    const member = { id: pendingId(host), name, peerUrls: [peerUrl], clientUrls: [], learner: true };
    const members = [...before.members, member];
    setMembers(facts, before, members);
    answerAs(facts, { ...before, members }, host, member);
  },

  run: runAndWait,
};

/** k0s adds, promotes and records a member by itself. This only sees that it has. */
export const awaitController: StepKind<{ host: string }> = {
  kind: 'k0s-await',
  sign: '~',
  describe: () => 'wait until it serves as a voter, and its EtcdMember names it',

  simulate({ host }, facts, before) {
    const { member, record } = rowOf(before, host);
    const { id, name, peerUrls } = present(member, `member of ${host}`);
    const own = { name: record?.name ?? name.toLowerCase(), id, address: hostOf(peerUrls[0] ?? '') };
    const controller = present(facts.controller, 'controller');
    controller.records = [...controller.records.filter((each) => each.name !== own.name), own];
    changeMember(facts, before, id, { learner: false });
  },

  async run({ host }, live) {
    const { after, fleet, progress } = live;
    const complaint = await waitForController(live, PATIENCE * startTimeoutMs(after), async () => {
      // k0s writes its certificates anew as it starts.
      fleet.forget(host);
      const etcd = await etcdOf(fleet, after, rowOf(after, host));
      const { clusterId, memberId, isLearner } = await etcd.status();
      if (clusterId !== after.id) throw new GiveUp(`it began a cluster of its own, as k0s does with no join token`);
      progress(isLearner ? 'a learner, catching up' : 'a voter');
      if (isLearner) return 'it is still a learner';
      await etcd.read();
      const records = (await readObjects(after, fleet)).map(recordOf);
      const named = records.some(({ id, left, leaving }) => id === memberId && !left && !leaving);
      return named ? undefined : `no EtcdMember names member ${memberId}`;
    });
    if (!complaint) return;
    const log = await logOf(await fleet.shell(host), unitLog(UNIT));
    throw new QuorateError(`${host}: ${complaint}${log}`, `Mend the cause on ${host}, then run again.`);
  },
};
