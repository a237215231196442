// The clients that quorate can see but cannot keep in step.

import { SERVICE_CATALOG } from '../checks/service-catalog.js';
import { aliasesOf } from '../cluster/aliases.js';
import { type Cluster, managedRows } from '../cluster/cluster.js';
import { type DesiredHost, isEtcdHost } from '../facts/desired.js';
import { type HostFacts, hostFacts } from '../facts/facts.js';
import { clientUrlsOf, urlsOf } from '../facts/settings.js';
import { hostOf, hostPort, isLoopback, isWildcard, parseUrl } from '../facts/urls.js';
import { unique } from '../words.js';

/** Addresses that are connected to a member, and belong to no host whose clients are known. */
export function unknownAddresses(cluster: Cluster): string[] {
  const { desired, facts, members } = cluster;
  const connected = unique(managedRows(cluster).flatMap(({ machine }) => machine.connected));
  if (connected.length === 0) return [];
  const namesOf = (among: (host: DesiredHost, machine: HostFacts) => unknown): string[] =>
    desired.hosts.flatMap((host) => {
      const machine = hostFacts(facts, host.name);
      return among(host, machine) ? aliasesOf(host, machine) : [];
    });
  // A member dials itself, and a host that was lost leaves its connections half open for minutes.
  const known = new Set([
    ...namesOf((host, machine) => isEtcdHost(host) || host.newMaster || machine.clients.length > 0),
    ...members.flatMap((member) => member.peerUrls.map(hostOf)),
  ]);
  const unrecognised = namesOf((_, machine) => machine.unrecognisedClient);
  return connected.filter((ip) => !known.has(ip) || unrecognised.includes(ip)).sort();
}

/** Programs on the inventory's hosts that use a member over TLS, and are no client that quorate knows. In words. */
export function unknownPrograms(cluster: Cluster): string[] {
  return cluster.facts.hosts.flatMap((machine) =>
    (machine.callers ?? [])
      .filter(({ program }) => program !== SERVICE_CATALOG)
      .filter(({ to }) => tlsListeners(cluster, machine).some((listener) => to.includes(listener)))
      .map(({ program, unit }) => `${program}${unit ? ` (${unit})` : ''} on ${machine.name}`),
  );
}

/** Each `address:port` at which a program on this host would reach a member over TLS. */
function tlsListeners(cluster: Cluster, from: HostFacts): string[] {
  return managedRows(cluster).flatMap(({ machine, member }) => {
    const settings = machine.etcd?.settings ?? {};
    const everywhere = [...machine.addresses.map(({ ip }) => ip), 'localhost'];
    return [...urlsOf(settings, 'listen-client-urls'), ...clientUrlsOf(settings), ...member.clientUrls]
      .map(parseUrl)
      .filter(({ scheme }) => scheme === 'https')
      .flatMap(({ host, port }) =>
        (isWildcard(host) ? everywhere : [host, ...(from.resolves[host] ?? [])])
          .flatMap((each) => (each === 'localhost' ? ['127.0.0.1', '::1'] : each))
          .filter((each) => !isLoopback(each) || machine.name === from.name)
          .map((each) => hostPort({ host: each, port })),
      );
  });
}
