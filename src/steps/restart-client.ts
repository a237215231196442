import { membersLeftOut, riskToItsQuorum } from '../model/checks/second-cluster.js';
import type { Cluster } from '../model/cluster/cluster.js';
import { pointsAtCluster, wantedEndpoints } from '../model/cluster/endpoints.js';
import { patroniClusters, whyNotPausable } from '../model/cluster/patroni.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { type Facts, hostFacts, present } from '../model/facts/facts.js';
import { blocker, type Finding } from '../model/plan.js';
import { awaitsTls } from '../model/tls/plain.js';
import { clientPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { GiveUp, poll } from '../remote/poll.js';
import { type ClientParams, clientOf } from './edit-client.js';
import type { StepKind } from './step.js';
import { logOf, startTimeoutMs } from './support/await-member.js';
import { settleOwed } from './support/journal.js';

const RESTART_MS = 180_000;

/** The script for a client that is otherwise only reloaded, if it must now start anew to speak TLS. */
export function restartForTls(facts: Facts, params: ClientParams): string | undefined {
  const client = clientOf(facts, params);
  return awaitsTls(hostFacts(facts, params.host), client) ? clientPlatform(client).restartForTls?.(client) : undefined;
}

function verbOf(facts: Facts, params: ClientParams): string {
  return (!restartForTls(facts, params) && clientPlatform(clientOf(facts, params)).verb) || 'restart';
}

/** A Patroni that is not paused stops PostgreSQL as it exits. */
function unlessPaused(params: ClientParams, before: Cluster): Finding[] {
  const { patroni, handle } = clientOf(before.facts, params);
  const own = patroniClusters(before).find(({ scope }) => scope === patroni?.scope);
  if (!own || own.paused || !restartForTls(before.facts, params)) return [];
  const message = `${params.client} must restart to use TLS, which stops PostgreSQL unless Patroni is paused. It is not, as ${whyNotPausable(before, own)}`;
  const fix = `Run \`patronictl pause --wait\`, and then this again. Or restart ${handle.unit} yourself, once its config has TLS.`;
  return [blocker('platform-precaution', params.host, message, fix)];
}

/** Restarts one client. If it was healthy and is not now, the files changed under it are rolled back. */
export const restartClient: StepKind<ClientParams> = {
  kind: 'restart-client',
  sign: '~',
  describe: (params, { facts }) => `${verbOf(facts, params)} ${params.client}, wait until healthy`,
  objections: (params, before) => [
    ...unlessPaused(params, before),
    ...membersLeftOut(before, clientOf(before.facts, params)),
  ],
  risks: (params, before) => riskToItsQuorum(before, params.host, clientOf(before.facts, params)),
  changesOnly: ({ host }) => host,

  simulate({ host, client }, facts) {
    delete hostFacts(facts, host).owed[client];
  },

  async run(params, { before, fleet, journal }) {
    const { host } = params;
    const client = clientOf(before.facts, params);
    const platform = clientPlatform(client);
    const desired = present(
      before.desired.hosts.find(({ name }) => name === host),
      host,
    );
    const verb = verbOf(before.facts, params);
    const shell = await fleet.shell(host);
    const restart = async (): Promise<string | undefined> => {
      const script = `(${restartForTls(before.facts, params) ?? platform.restart(client, desired)}\n) && ${settleOwed(client.name)}`;
      // The inventory may name the command, which may leave a daemon behind.
      await must(shell, `${verb} ${client.name}`, script, { timeoutMs: RESTART_MS, reuseShell: false });
      return poll(startTimeoutMs(before), () =>
        shell.connected
          ? platform.whyUnhealthy(shell, client, desired)
          : Promise.reject(new GiveUp('the SSH connection was lost')),
      );
    };

    const wasHealthy = !(await platform.whyUnhealthy(shell, client, desired));
    const problem = await restart().catch(messageOf);
    if (!problem) return journal.confirm(host, client.name, true);
    const log = await logOf(shell, platform.log(client));
    const rolledBack = wasHealthy ? await journal.rollBack(host, client.name, restart) : '';
    throw new QuorateError(
      `${host}: ${client.name} is not healthy after its ${verb}: ${problem}${log}${rolledBack}`,
      `No other client was touched. Mend the cause on ${host}, then run again. ${likelyCause(before, params)}`,
    );
  },
};

function likelyCause(cluster: Cluster, params: ClientParams): string {
  const [machine, client] = [hostFacts(cluster.facts, params.host), clientOf(cluster.facts, params)];
  return client.endpoints.length === 0 || pointsAtCluster(cluster, machine, client)
    ? 'If it is only slow, raise etcd_start_timeout.'
    : `It names no member: unless that is a working load balancer, point it at ${wantedEndpoints(cluster, machine, client).join(', ')}.`;
}
