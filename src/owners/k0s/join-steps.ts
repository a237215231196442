import type { Cluster } from '../../model/cluster/cluster.js';
import { rowOf, tally } from '../../model/cluster/cluster.js';
import { pendingId } from '../../model/cluster/data.js';
import { QuorateError } from '../../model/errors.js';
import type { Facts } from '../../model/facts/facts.js';
import { etcdOn, hostFacts, present } from '../../model/facts/facts.js';
import { hostOf } from '../../model/facts/urls.js';
import type { RiskFinding } from '../../model/plan.js';
import { risk } from '../../model/plan.js';
import { answerAs, changeMember, setMembers } from '../../model/simulate/members.js';
import { k0sMember, ON_LOOPBACK, UNIT } from '../../platforms/members/k0s.js';
import { unitLog } from '../../platforms/units.js';
import { must } from '../../remote/commands.js';
import { readFile, writeFiles } from '../../remote/files.js';
import { GiveUp } from '../../remote/poll.js';
import { type Command, runAndWait } from '../../steps/run-command.js';
import type { Live, StepKind } from '../../steps/step.js';
import { logOf, startTimeoutMs } from '../../steps/support/await-member.js';
import { etcdOf } from '../../steps/support/members.js';
import { waitForController } from '../wait.js';
import { readObjects, recordOf, whyApiUnready } from './objects.js';
import { detailsOf, isRecent } from './setup.js';

/** The API server and k0s's own components start before the object is written. */
const PATIENCE = 3;

interface Joiner {
  host: string;
  /** The controller that it is expected to be laid out like. */
  like: string;
  peerUrl: string;
}

function risksOfJoin({ host }: Joiner, before: Cluster): RiskFinding[] {
  if (tally(before).voters > 1 || isRecent(before.facts)) return [];
  const message = `k0s ${detailsOf(before.facts).version} adds it as a voter, so writes wait until it has started`;
  return [
    risk('downtime', host, message, 'From 1.35.5 and 1.36.1 on, k0s adds a learner. Upgrading first avoids that.'),
  ];
}

function simulateJoin({ host, like, peerUrl }: Joiner, facts: Facts, before: Cluster): void {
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
}

export const installController: StepKind<Joiner & Command> = {
  kind: 'k0s-install',
  sign: '+',
  guarded: true,
  describe: ({ run, on }) => `install the controller${on === 'operator' ? ', from this machine' : ''}: ${run.trim()}`,
  risks: risksOfJoin,
  simulate: simulateJoin,
  run: runAndWait,
};

/** A first controller has no token file, and without its data it would begin a cluster of its own. */
export function withTokenFile(unit: string, path: string): string {
  if (/^[^#;\n]*--token-file\b/m.test(unit)) return unit;
  return unit.replace(/^([ \t]*ExecStart\s*=.*?\s["']?controller["']?)(?=\s|$)/m, `$1 --token-file=${path}`);
}

/** Joins a host by the unit that it has, and so with all the flags that it was installed with. */
export const startWithToken: StepKind<Joiner & { unitFile: string; tokenFile: string }> = {
  kind: 'k0s-start-with-token',
  sign: '+',
  guarded: true,
  describe: ({ tokenFile }) => `start and enable ${UNIT} with its own flags, and --token-file=${tokenFile}`,
  risks: risksOfJoin,
  simulate: simulateJoin,

  async run({ host, unitFile, tokenFile }, { after, fleet }) {
    const shell = await fleet.shell(host);
    const text = String((await readFile(shell, unitFile)) ?? '');
    const data = withTokenFile(text, tokenFile);
    if (!data.includes('--token-file')) {
      const fix = `Add --token-file=${tokenFile} to its command, and run again.`;
      throw new QuorateError(
        `${host}: ${unitFile} does not run \`k0s controller\` in a way that quorate can add to`,
        fix,
      );
    }
    if (data !== text) await writeFiles(shell, [{ path: unitFile, data }]);
    await must(shell, `start ${UNIT}`, k0sMember.start({ ...etcdOn(after.facts, host), enabled: false }));
    fleet.forget(host);
  },
};

/** etcd serves well before the API server beside it, and the next controller must not go down in between. */
export const awaitApi: StepKind<{ host: string }> = {
  kind: 'k0s-await-api',
  sign: '~',
  describe: () => 'wait until its API server is ready',
  simulate() {},

  async run({ host }, live) {
    const { after, fleet } = live;
    await waitForHost(live, host, () => whyApiUnready(rowOf(after, host), fleet));
  },
};

async function waitForHost(live: Live, host: string, problem: () => Promise<string | undefined>): Promise<void> {
  const complaint = await waitForController(live, PATIENCE * startTimeoutMs(live.after), problem);
  if (!complaint) return;
  const log = await logOf(await live.fleet.shell(host), unitLog(UNIT));
  const message = `${host}: ${complaint.replace(`${host}: `, '')}${log}`;
  throw new QuorateError(message, `Mend the cause on ${host}, then run again.`);
}

/** k0s adds, promotes and records a member by itself. This only sees that it has. */
export const awaitController: StepKind<{ host: string }> = {
  kind: 'k0s-await',
  sign: '~',
  describe: () => 'wait until it serves as a voter, its EtcdMember names it, and its API server is ready',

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
    await waitForHost(live, host, async () => {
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
      return named ? whyApiUnready(rowOf(after, host), fleet) : `no EtcdMember names member ${memberId}`;
    });
  },
};
