import { messageOf } from '../../model/errors.js';
import { type Client, type Facts, hostFacts } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import type { PatroniAddress } from '../../model/facts/patroni.js';
import { unique } from '../../model/words.js';
import { askPatroni, type PatroniReply, patronictl, pauseInEtcd } from '../../platforms/clients/patroni-control.js';
import { must } from '../../remote/commands.js';
import { clientOf } from '../edit-client.js';
import type { Live } from '../step.js';

/** patronictl waits for one cycle of each node, and first tries every member of etcd that it knows. */
const PATRONICTL_MS = 120_000;

/** The nodes of one Patroni cluster. */
export interface PatroniParams {
  host: null;
  scope: string;
  nodes: PatroniAddress[];
}

export function noteOf({ scope, nodes }: PatroniParams): IntentOf<'patroni-pause'> {
  return { kind: 'patroni-pause', scope, hosts: unique(nodes.map(({ host }) => host)) };
}

export function simulatePause({ nodes }: PatroniParams, facts: Facts, paused: boolean): void {
  for (const node of nodes) {
    const client = clientOf(facts, node);
    if (!client.patroni) continue;
    const presumed = { primary: true, postgresRuns: true, hasLeader: true, reachesEtcd: true };
    client.patroni = { ...client.patroni, state: { ...(client.patroni.state ?? presumed), paused } };
  }
}

/** How the operator runs patronictl on the first node. */
export function byHand({ nodes }: PatroniParams, facts: Facts, command: string): string {
  const [node] = nodes;
  return node ? `on ${node.host}: patronictl -c ${clientOf(facts, node).file} ${command}` : `patronictl ${command}`;
}

/** Nothing, if its REST API is closed to quorate or does not answer. */
export async function askNode(node: PatroniAddress, { before, fleet }: Live): Promise<PatroniReply | undefined> {
  const { health } = clientOf(before.facts, node).handle;
  if (!health || hostFacts(before.facts, node.host).unreachable) return undefined;
  return fleet
    .shell(node.host)
    .then((shell) => askPatroni(shell, health))
    .catch(() => undefined);
}

export async function askNodes({ nodes }: PatroniParams, live: Live): Promise<(PatroniReply & { host: string })[]> {
  const replies = nodes.map(async (node) => {
    const reply = await askNode(node, live);
    return reply ? [{ ...reply, host: node.host }] : [];
  });
  return (await Promise.all(replies)).flat();
}

export async function isPausedInEtcd(params: PatroniParams, live: Live): Promise<boolean> {
  return (await onAnyNode(params, live, "read Patroni's config", pauseInEtcd)).includes('paused');
}

/** Returns once every node has taken the change, those that the inventory does not list too. */
export async function setPause(params: PatroniParams, live: Live, command: 'pause' | 'resume'): Promise<void> {
  const script = (client: Client): string => patronictl(client, [command, '--wait']);
  const said = await onAnyNode(params, live, `${command} Patroni`, script);
  // patronictl exits 0 when the REST API refuses it, and when a node lags.
  if (!said.includes('Success')) throw new Error(`patronictl says: ${said.trim().split('\n').at(-1)}`);
}

async function onAnyNode(
  { nodes }: PatroniParams,
  { before, fleet }: Live,
  what: string,
  script: (client: Client) => string,
): Promise<string> {
  const failures: unknown[] = [];
  for (const node of nodes) {
    try {
      const shell = await fleet.shell(node.host);
      return await must(shell, what, script(clientOf(before.facts, node)), { timeoutMs: PATRONICTL_MS });
    } catch (error) {
      failures.push(error);
    }
  }
  throw new Error(failures.map(messageOf).join('\n'), { cause: failures[0] });
}
