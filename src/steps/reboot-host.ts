import { type Cluster, hostRows, memberOn, rowOf } from '../model/cluster/cluster.js';
import { intents } from '../model/cluster/intents.js';
import { mayRunPrimary, patroniClusters } from '../model/cluster/patroni.js';
import { OutcomeUnknown, QuorateError } from '../model/errors.js';
import { etcdOn, hostFacts } from '../model/facts/facts.js';
import { blocker, type Finding, risk } from '../model/plan.js';
import { handsOver, simulateHandOver } from '../model/simulate/leadership.js';
import { bringUp } from '../model/simulate/members.js';
import { BOOT_ID, BOOTED } from '../platforms/boot.js';
import { memberPlatform } from '../platforms/index.js';
import { commandFailure, must } from '../remote/commands.js';
import { seconds } from '../remote/deadline.js';
import { poll } from '../remote/poll.js';
import type { Shell } from '../remote/shell.js';
import type { Live, StepKind } from './step.js';
import { awaitMember, logOf } from './support/await-member.js';
import { settleOwed } from './support/journal.js';
import { awaitClients, healthyClients } from './support/local-clients.js';
import { handOver } from './support/members.js';
import { askNode } from './support/patroni.js';
import {
  expectNoShutdown,
  GO_ON,
  noteDone,
  objectionsToTurn,
  simulateDone,
  type Turn,
  whyNoStart,
} from './support/turn.js';

const DEFAULT_REBOOT_SECONDS = 900;
/** A shell gives an exit code above this for a command that a signal has ended. */
const SIGNALLED = 128;

/** Reboots a member's host, and waits for SSH, for the member and for the clients there. */
export const rebootHost: StepKind<Turn> = {
  kind: 'reboot-host',
  sign: '~',
  guarded: true,
  pauses: true,
  stopsHost: true,
  quorumRisk: 'downtime',
  objections: (params, before) => [...objectionsToTurn(params, before), ...otherVotersOn(params.host, before)],

  describe: ({ host }, before) =>
    `${handsOver(before, host) ? 'move leadership away, then ' : ''}reboot, wait for SSH and until caught up`,

  risks: ({ host }, before) =>
    patroniClusters(before)
      .filter((patroni) => mayRunPrimary(patroni, host))
      .map(({ scope, nodes }) => {
        const known = nodes.some((node) => node.host === host && node.state);
        const message = `It ${known ? 'runs' : 'may run'} the primary of Patroni cluster ${scope}, which a reboot stops`;
        const fix = `To choose the moment, reboot the others with --limit '!${host}', run \`patronictl switchover\`, and then reboot this one with --limit ${host}`;
        return risk('downtime', host, message, nodes.length > 1 ? fix : 'Apply when PostgreSQL may be away.');
      }),

  simulate(params, facts, before) {
    bringUp(facts, before, params.host, memberOn(before, params.host));
    hostFacts(facts, params.host).owed = {};
    simulateHandOver(facts, before, params.host);
    simulateDone(params, facts);
  },

  // An earlier step of the same turn may have installed packages.
  async prove({ host }, live) {
    const problem = await whyNoStart(host, live, { boot: true });
    if (problem) {
      const fix = `Mend the cause on ${host} before anything reboots it, ${GO_ON}`;
      throw new QuorateError(`${host} was not rebooted, as etcd would not start again: ${problem}`, fix);
    }
    await expectNoShutdown(live);
    await expectNoNewPrimary(host, live);
  },

  async run(params, live) {
    const { host } = params;
    const clients = await healthyClients(host, live);
    const shell = await live.fleet.shell(host);
    const bootId = await must(shell, 'read its boot ID', BOOT_ID);
    await handOver(live, host);
    await reboot(shell);
    await awaitEtcd(host, await awaitBoot(host, bootId, live), live);
    await awaitClients(host, clients, live);
    await noteDone(params, live);
  },
};

/** The invariants count one member as down, and so would miss a second one on the same machine. */
function otherVotersOn(host: string, cluster: Cluster): Finding[] {
  const { hostname, addresses } = hostFacts(cluster.facts, host);
  const twins = hostRows(cluster).filter(
    ({ name, member, machine }) =>
      name !== host &&
      member &&
      machine.hostname === hostname &&
      machine.addresses.some(({ ip }) => addresses.some((own) => own.ip === ip)),
  );
  const temporary = intents(cluster, 'temporary-voter').filter((intent) => intent.host === host);
  return [
    ...twins.map(({ name }) =>
      blocker(
        'shared-host',
        host,
        `It is the same machine as ${name}, so a reboot would take two members away`,
        `Move one of them to another machine, or leave both out: --limit '!${host},!${name}'`,
      ),
    ),
    ...temporary.map(() =>
      blocker(
        'shared-host',
        host,
        'A temporary voter runs there too, so a reboot would take two members away',
        'Finish the work that needs it first: quorate apply',
      ),
    ),
  ];
}

async function expectNoNewPrimary(host: string, live: Live): Promise<void> {
  for (const patroni of patroniClusters(live.before).filter((each) => !mayRunPrimary(each, host))) {
    const node = patroni.nodes.find((each) => each.host === host);
    if (!node || !(await askNode(node, live))?.state.primary) continue;
    throw new QuorateError(
      `${host} was not rebooted, as it has become the primary of Patroni cluster ${patroni.scope}`,
      'Run again to see the new plan: the hosts that are done are skipped.',
    );
  }
}

async function reboot(shell: Shell): Promise<void> {
  try {
    const result = await shell.run('systemctl reboot');
    if (result.code > 0 && result.code < SIGNALLED) throw commandFailure(shell.host, 'reboot', result);
  } catch (error) {
    // The shutdown may cut the connection before the answer has come.
    if (!(error instanceof OutcomeUnknown)) throw error;
  }
}

/** Gives a shell on the new boot, under the lock again, once systemd has come to etcd. */
async function awaitBoot(host: string, oldBootId: string, live: Live): Promise<Shell> {
  const { before, fleet } = live;
  const timeoutMs = (before.desired.vars.etcd_reboot_timeout ?? DEFAULT_REBOOT_SECONDS) * 1000;
  const etcd = etcdOn(before.facts, host);
  let booted: Shell | undefined;
  const problem = await poll(timeoutMs, async () => {
    if (!booted?.connected) {
      live.progress('waiting for SSH');
      fleet.disconnect(host);
      const shell = await fleet.shell(host);
      if ((await must(shell, 'read its boot ID', BOOT_ID)) === oldBootId) return 'it has not gone down';
      booted = shell;
    }
    live.progress('waiting for it to boot');
    const started = await booted.run(`{ ${memberPlatform(etcd).alive(etcd)}\n} || ${BOOTED}`, { reuseShell: true });
    return started.code === 0 ? undefined : `it is still booting, and has not started ${etcd.service}`;
  });
  if (booted && !problem) return booted;
  // It may yet go down, and that must not read as a lost lock.
  fleet.disconnect(host);
  throw new QuorateError(
    `${host} is not back ${seconds(timeoutMs)} after its reboot (etcd_reboot_timeout): ${problem}`,
    `No other host was touched since. Bring ${host} back from its console, ${GO_ON}
    If it is lost for good, list it under [broken_etcd], and run: quorate apply`,
  );
}

async function awaitEtcd(host: string, shell: Shell, live: Live): Promise<void> {
  const { before, after } = live;
  const etcd = etcdOn(before.facts, host);
  const problem = await awaitMember(live, after, rowOf(after, host), shell, etcd);
  if (!problem) return void (await must(shell, 'clear a note', settleOwed(etcd)));
  const log = await logOf(shell, memberPlatform(etcd).log(etcd));
  throw new QuorateError(
    `${host} has rebooted, but its member does not serve: ${problem}${log}`,
    `No other host was touched since. Mend the cause on ${host}, and start the member: quorate apply
    Or rebuild it: quorate apply replace -e member=${host}`,
  );
}
