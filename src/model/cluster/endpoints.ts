import { isIP } from 'node:net';
import type { Client, HostFacts } from '../facts/facts.js';
import { hostFacts } from '../facts/facts.js';
import { clientUrlsOf, urlsOf } from '../facts/settings.js';
import { formatUrl, hostOf, isLoopback, isSpecific, parseUrl } from '../facts/urls.js';
import type { Daemon } from '../tls/daemons.js';
import { leafAt } from '../tls/daemons.js';
import { covers } from '../tls/trust.js';
import { unique } from '../words.js';
import { aliasesOf, shortName } from './aliases.js';
import { type Cluster, type HostRow, hostRows, ownHosts, type Row } from './cluster.js';
import { intents } from './intents.js';

function advertised(row: Row): string[] {
  const settings = row.machine?.etcd && row.verdict !== 'stale' && !row.foreign ? row.machine.etcd.settings : undefined;
  return settings?.['advertise-client-urls'] ? clientUrlsOf(settings) : (row.member?.clientUrls ?? []);
}

/** The row that an endpoint means, and whether it still leads there. */
function target(cluster: Cluster, from: HostFacts, endpoint: string): { row: Row; current: boolean } | undefined {
  const { host, port } = parseUrl(endpoint);
  const addresses = isIP(host) ? [host] : (from.resolves[host] ?? []);
  const rows = cluster.rows.filter((row) => row.verdict !== 'temporary' && (row.member || row.verdict !== 'foreign'));
  const known = (row: Row): string[] => [
    ...(row.host && row.machine ? aliasesOf(row.host, row.machine) : []),
    ...advertised(row).map(hostOf).filter(isSpecific),
  ];
  const former = (row: Row): string[] => {
    const moves = intents(cluster, 'move').filter((move) => move.host === row.name);
    return [row.member, ...moves].flatMap((each) => (each ? [...each.peerUrls, ...each.clientUrls] : [])).map(hostOf);
  };
  const among = (names: (row: Row) => string[]): Row | undefined =>
    rows.find((row) => [host, ...addresses].some((name) => names(row).includes(name)));
  const local = isLoopback(host) || addresses.some(isLoopback);
  const row = local ? rows.find((each) => each.machine === from) : (among(known) ?? among(former));
  if (!row) return undefined;
  const listeners = row.machine?.etcd && row.member ? urlsOf(row.machine.etcd.settings, 'listen-client-urls') : [];
  const ports = [...advertised(row), ...listeners].map((url) => parseUrl(url).port);
  if (ports.length > 0 && !ports.includes(port)) return undefined;
  const bound = listeners.map(hostOf);
  const served = bound.length > 0 && bound.every((ip) => isIP(ip) && (isSpecific(ip) || isLoopback(ip)));
  const leadsTo = served ? [...bound, ...advertised(row).map(hostOf)] : known(row);
  const unknown = addresses.length === 0 || row.machine?.unreachable !== undefined;
  return { row, current: local || unknown || [host, ...addresses].some((name) => leadsTo.includes(name)) };
}

/** False for a client that reaches etcd through a load balancer, or that uses another cluster. */
export function pointsAtCluster(cluster: Cluster, machine: HostFacts, client: Pick<Client, 'endpoints'>): boolean {
  const departed = ownHosts(cluster)
    .filter((host) => !cluster.rows.some((row) => row.host === host))
    .flatMap((host) => aliasesOf(host, hostFacts(cluster.facts, host.name)));
  return client.endpoints.some((endpoint) => target(cluster, machine, endpoint) || departed.includes(hostOf(endpoint)));
}

/** Whether the client lists this member at an address that it has left. */
export function knowsOldAddress(cluster: Cluster, { machine, client }: Daemon, host: string): boolean {
  return (client?.endpoints ?? []).some((endpoint) => {
    const found = target(cluster, machine, endpoint);
    return found?.row.name === host && !found.current;
  });
}

/** The names by which a client might know a member's host. */
export function hostNames(row: HostRow): string[] {
  const names = unique([row.host.vars.etcd_hostname, row.name, row.machine.hostname]);
  return unique(names.flatMap((name) => [name, shortName(name)]).map((name) => name.toLowerCase())).filter(
    (name) => !isIP(name),
  );
}

/** Its entries that are still right, in their order and spelling, and then the voters that it lacks. */
export function wantedEndpoints(cluster: Cluster, machine: HostFacts, client: Client): string[] {
  const entries = client.endpoints.map((endpoint) => ({ endpoint, ...target(cluster, machine, endpoint) }));
  const meant = (row: Row | undefined): boolean => row?.host?.wanted === true || row?.verdict === 'healthy';
  const serves = (row: Row | undefined): boolean => row?.up === true && !row.member?.learner;
  // A retired member stays for as long as no other can serve the client.
  const relieved = hostRows(cluster).some((row) => meant(row) && serves(row));
  const staying = (row: Row | undefined): boolean => meant(row) || (!relieved && serves(row));
  // A stacked API server is meant to use its own member alone.
  const stacked = entries.length === 1 && isLoopback(hostOf(client.endpoints[0] ?? '')) && staying(entries[0]?.row);
  if (stacked) return client.endpoints;
  const kept = entries.filter((entry) => staying(entry.row) && entry.current);
  const byName = client.endpoints.some((endpoint) => !isIP(hostOf(endpoint)) && isSpecific(hostOf(endpoint)));
  const added = hostRows(cluster)
    .filter((row) => staying(row) && row.member?.name && !row.member.learner)
    // Until its move has been followed, it advertises an address that it has left.
    .filter((row) => row.up || Object.keys(row.relocation?.changes ?? {}).length === 0)
    .filter((row) => !kept.some((entry) => entry.row === row))
    .flatMap((row) => {
      const urls = advertised(row)
        .map(parseUrl)
        .filter((each) => isSpecific(each.host));
      const url = urls.find((each) => each.scheme === parseUrl(client.endpoints[0] ?? '').scheme) ?? urls[0];
      if (!url) return [];
      const leaf = leafAt(cluster.facts, row.machine, row.machine.etcd?.settings['cert-file']);
      const works = (name: string): boolean =>
        !!machine.resolves[name]?.includes(url.host) && (!leaf || covers(leaf, name));
      return [formatUrl({ ...url, host: (byName && hostNames(row).find(works)) || url.host })];
    });
  return [...kept.map((entry) => entry.endpoint), ...added];
}

/** Whether a running client has no endpoint that leads to a live voter. */
export function isStranded(cluster: Cluster, { machine, client }: Daemon): boolean {
  return client?.active === true && client.endpoints.length > 0 && !reachesVoter(cluster, machine, client.endpoints);
}

/** Whether one of the endpoints leads to a live voter, other than the member with the ID `except`. */
export function reachesVoter(cluster: Cluster, from: HostFacts, endpoints: string[], except?: string): boolean {
  return endpoints
    .map((endpoint) => target(cluster, from, endpoint))
    .some(
      (each) =>
        each?.current && each.row.up && !each.row.member?.learner && (!except || each.row.member?.id !== except),
    );
}
