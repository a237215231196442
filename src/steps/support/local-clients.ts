// The clients on a member's own host, which must be back before the next host's turn.

import { rowOf } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import type { Client } from '../../model/facts/facts.js';
import { clientDaemons } from '../../model/tls/daemons.js';
import { clientPlatform } from '../../platforms/index.js';
import { poll } from '../../remote/poll.js';
import type { Live } from '../step.js';
import { logOf, startTimeoutMs } from './await-member.js';
import { GO_ON } from './turn.js';

const RECONNECT_MS = 30_000;

/** The clients on the host that are healthy now. An API server must be back before the next one goes. */
export async function healthyClients(
  host: string,
  live: Live,
  matters: (client: Client) => boolean = () => true,
): Promise<Client[]> {
  const clients = clientDaemons(live.before).flatMap(({ machine, client }) =>
    machine.name === host && client?.active && matters(client) ? [client] : [],
  );
  const problems = await Promise.all(clients.map((client) => whyUnhealthy(host, client, live)));
  return clients.filter((_, i) => problems[i] === undefined);
}

export async function awaitClients(host: string, clients: Client[], live: Live): Promise<void> {
  for (const client of clients) {
    live.progress(`waiting for ${client.name}`);
    const problem = await poll(startTimeoutMs(live.before), () => whyUnhealthy(host, client, live));
    if (!problem) continue;
    const log = await logOf(await live.fleet.shell(host), clientPlatform(client).log(client));
    throw new QuorateError(
      `${host}: its member serves, but ${client.name} is no longer healthy: ${problem}${log}`,
      `No other host was touched since. Start or mend ${client.name} on ${host}, or raise etcd_start_timeout, ${GO_ON}`,
    );
  }
}

/** The healthy clients on the host that have no other member to turn to, as is the case with kubeadm's API server. */
export function clientsOfMemberAlone(host: string, live: Live): Promise<Client[]> {
  return healthyClients(host, live, ({ endpoints }) => endpoints.length === 1 && live.before.members.length > 1);
}

/**
 * Such a client tries again only after a pause, so quick restarts would leave all of them cut off at once.
 * It is no error if one stays unhealthy, as a later step of the plan may be what mends it.
 */
export async function letReconnect(host: string, clients: Client[], live: Live): Promise<void> {
  for (const client of clients) {
    live.progress(`waiting for ${client.name} to reconnect`);
    await poll(RECONNECT_MS, () => whyUnhealthy(host, client, live));
  }
}

async function whyUnhealthy(host: string, client: Client, { before, fleet }: Live): Promise<string | undefined> {
  return clientPlatform(client).whyUnhealthy(await fleet.shell(host), client, rowOf(before, host).host);
}
