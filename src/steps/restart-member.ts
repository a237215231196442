import { unusableFiles } from '../model/checks/files.js';
import { type Cluster, memberOn, rowOf } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { etcdOn } from '../model/facts/facts.js';
import { minorsAhead } from '../model/facts/version.js';
import { has } from '../model/releases/lookup.js';
import { installedOn } from '../model/releases/state.js';
import { bringUp } from '../model/simulate/members.js';
import { ETCD } from '../model/tls/daemons.js';
import { memberPlatform } from '../platforms/index.js';
import { Unrecognised } from '../platforms/platform.js';
import { must } from '../remote/commands.js';
import type { Live, StepKind } from './step.js';
import { STOP_MS } from './stop-member.js';
import { adviceAfterFailedStart, awaitMember, logOf } from './support/await-member.js';
import { settleOwed } from './support/journal.js';
import { clientsOfMemberAlone, letReconnect } from './support/local-clients.js';
import { objectionsToStart } from './support/may-start.js';
import { readAsEdited } from './support/member-config.js';
import { handOver } from './support/members.js';
import { rehearse } from './support/rehearse.js';
import { keepWayBack, proveDataFits } from './support/release.js';

/** Restarts one member, once a copy of it has started from its files. If it does not come back, the files changed under it are rolled back. */
export const restartMember: StepKind<{ host: string }> = {
  kind: 'restart-member',
  sign: '~',
  guarded: true,
  objections: (params, before) => [...objectionsToStart(params, before), ...unusableFiles(before, params.host)],
  pauses: true,
  quorumRisk: 'downtime',

  describe({ host }, before) {
    const { machine, leader, answer } = rowOf(before, host);
    const installed = installedOn(machine);
    const into = answer && installed && minorsAhead(installed, answer.version) !== 0 ? ` into etcd ${installed}` : '';
    const handsOver = leader && before.members.length > 1 && has(before.version, 'move-leader');
    return `${handsOver ? 'move leadership away, then ' : ''}restart ${machine.etcd?.service}${into}`;
  },

  simulate({ host }, facts, before) {
    const { leader } = rowOf(before, host);
    bringUp(facts, before, host, memberOn(before, host));
    const heir = before.rows.find((row) => row.up && row.name !== host && row.host?.wanted && !row.member?.learner);
    if (leader && heir) for (const answer of facts.answers) answer.leaderId &&= heir.member?.id;
  },

  prove: ({ host }, live) => proveRestart(host, live),

  async run({ host }, live) {
    const { before, after, fleet, journal } = live;
    const etcd = etcdOn(before.facts, host);
    const platform = memberPlatform(etcd);
    const shell = await fleet.shell(host);
    // One script, so that the start follows the stop even if quorate dies between them.
    const script = `{ ${platform.stop(etcd)}\n} || exit\n${settleOwed(etcd)}\n${platform.start({ ...etcd, enabled: true })}`;
    const restart = async (expected: Cluster): Promise<string | undefined> => {
      fleet.hangUp(host);
      await must(shell, `restart ${etcd.service}`, script, { timeoutMs: STOP_MS });
      return expected.quorum ? awaitMember(live, expected, rowOf(expected, host), shell, etcd) : undefined;
    };

    const clients = after.quorum ? await clientsOfMemberAlone(host, live) : [];
    await handOver(live, host);
    const problem = await restart(after).catch(messageOf);
    if (!problem) {
      await journal.confirm(host, ETCD, true);
      return letReconnect(host, clients, live);
    }
    const log = await logOf(shell, platform.log(etcd));
    const rolledBack = rowOf(before, host).up ? await journal.rollBack(host, ETCD, () => restart(before)) : '';
    throw new QuorateError(
      `${host}: etcd did not come back after its restart: ${problem}${log}${rolledBack}`,
      `No other member was touched. ${adviceAfterFailedStart(host, log)}`,
    );
  },
};

/** A process says nothing of the files that it was started from, which may have been damaged since. */
async function proveRestart(host: string, live: Live): Promise<void> {
  const { before, fleet, journal } = live;
  const { machine, up } = rowOf(before, host);
  const etcd = etcdOn(before.facts, host);
  if (!etcd.running) return;
  keepWayBack(live, host);
  const installed = installedOn(machine);
  if (installed) await proveDataFits(live, host, installed);
  const files = readAsEdited(await fleet.shell(host), etcd, machine);
  const problem = await rehearse(live, { host, etcd, files, hasData: true, withPeers: up && before.quorum }).catch(
    (error) => {
      if (!(error instanceof Unrecognised)) throw error;
      // The plan has checked its settings, its program and its keys all the same.
      return void live.progress(`not rehearsed, as no harmless copy can be made of its files: ${error.message}`);
    },
  );
  if (!problem) return;
  const rolledBack = await journal.rollBack(host, ETCD);
  throw new QuorateError(
    `${host}: etcd would not start again, so it was left running: ${problem}${rolledBack}`,
    `No other member was touched. Mend the cause on ${host} before anything restarts etcd there, then run again.`,
  );
}
