import { posix } from 'node:path';
import { aliasesOf } from '../cluster/aliases.js';
import { type Cluster, managedRows, ownHosts } from '../cluster/cluster.js';
import { intents } from '../cluster/intents.js';
import { type Certificate, type Client, type Facts, type HostFacts, hostFacts } from '../facts/facts.js';
import { type Leaf, leavesOf, trustFilesOf } from '../facts/settings.js';
import { hostOf, isLoopback } from '../facts/urls.js';
import { perObject } from '../memo.js';
import { renamedFile, unique } from '../words.js';

/** The service name of a host's member, beside the names of its clients. */
export const ETCD = 'etcd';

/** A member or a client, seen as one end of a TLS connection. */
export interface Party {
  site: HostFacts;
  service: string;
  running: boolean;
  trustFiles: string[];
  leaves: Leaf[];
  client?: Client;
}

export function memberParty(site: HostFacts): Party {
  const settings = site.etcd?.settings ?? {};
  const running = site.etcd?.running ?? false;
  return { site, service: ETCD, running, trustFiles: trustFilesOf(settings), leaves: leavesOf(settings) };
}

export function clientParty(site: HostFacts, client: Client): Party {
  const { certFile: cert, keyFile: key } = client;
  const leaves: Leaf[] = cert && key ? [{ use: 'client', cert, key }] : [];
  return { site, service: client.name, running: client.active, trustFiles: unique([client.caFile]), leaves, client };
}

/** A client like `model`, as it would be on another host. */
export function clientFor(model: Client, from: string, host: string): Client {
  const own = (path?: string): string | undefined => path && renamedFile(path, { [from]: host });
  return { ...model, certFile: own(model.certFile), keyFile: own(model.keyFile) };
}

/** A joiner is left to the join, until it has started. */
export const memberParties: (cluster: Cluster) => Party[] = perObject((cluster: Cluster) => {
  return managedRows(cluster)
    .filter((row) => row.verdict !== 'joining' || row.site.etcd?.running)
    .filter((row) => row.verdict !== 'retired' || !row.dead)
    .map((row) => memberParty(row.site));
});

/** The clients of this cluster: those that name one of its hosts, or trust its CA, or are new. */
export const clientParties: (cluster: Cluster) => Party[] = perObject((cluster: Cluster) => {
  if (cluster.facts.hosts.every((site) => site.clients.length === 0)) return [];
  const members = memberParties(cluster);
  const cas = members.flatMap((member) => member.trustFiles.flatMap((file) => certsIn(member.site, file)));
  const names = [
    ...ownHosts(cluster).flatMap((host) => aliasesOf(host, hostFacts(cluster.facts, host.name))),
    ...[...cluster.members, ...intents(cluster, 'move')].flatMap((each) => each.clientUrls.map(hostOf)),
  ];
  return cluster.desired.hosts.flatMap(({ name, newMaster }) => {
    const site = hostFacts(cluster.facts, name);
    const ours = (host: string): boolean =>
      [host, ...(site.resolves[host] ?? [])].some((each) => names.includes(each) || isLoopback(each));
    const uses = (client: Client): boolean =>
      newMaster ||
      client.endpoints.map(hostOf).some(ours) ||
      certsIn(site, client.caFile).some((ca) => cas.includes(ca));
    return site.clients.filter(uses).map((client) => clientParty(site, client));
  });
});

/** A master that shows what the installer leaves. */
export function modelMaster(cluster: Cluster): Party | undefined {
  const halfInstalled = intents(cluster, 'master-install').map((intent) => intent.host);
  const masters = cluster.desired.hosts.filter((host) => host.master && !halfInstalled.includes(host.name));
  return clientParties(cluster).find(({ site }) => masters.some((host) => host.name === site.name));
}

/** Masters in `new_masters` that are not installed yet, laid out like one that is. */
export function expectedMasters(cluster: Cluster): Party[] {
  const model = modelMaster(cluster);
  return cluster.desired.hosts.flatMap(({ name, newMaster }) => {
    const site = hostFacts(cluster.facts, name);
    if (!newMaster || !model?.client || site.unreachable || site.clients.length > 0) return [];
    return [clientParty(site, { ...clientFor(model.client, model.site.name, name), active: false, shared: [] })];
  });
}

const KUBERNETES_CAS = ['/etc/kubernetes/pki/ca.crt', '/etc/kubernetes/ssl/ca.pem', '/var/lib/kubernetes/ca.pem'];

/** Files on a host that serve something besides etcd, and so are never overwritten. */
export function sharedFiles(site: HostFacts): string[] {
  return [...KUBERNETES_CAS, ...site.clients.flatMap((client) => client.shared)];
}

export function parties(cluster: Cluster): Party[] {
  return [...memberParties(cluster), ...clientParties(cluster)];
}

export function isSameParty(a: Party, b: Party): boolean {
  return a.site.name === b.site.name && a.service === b.service;
}

export function partyName(party: Party): string {
  return `${party.service} on ${party.site.name}`;
}

export function certsIn(site: HostFacts, path: string | undefined): string[] {
  return site.pki[path ?? '']?.certs ?? [];
}

/** The certificates of a file as the process holds them, which is not what is on disk while a restart is owed. */
export function loaded(party: Party, path: string | undefined): string[] {
  return party.site.owed[party.service]?.[path ?? ''] ?? certsIn(party.site, path);
}

export function leafAt(facts: Facts, site: HostFacts, path: string): Certificate | undefined {
  return facts.certificates[certsIn(site, path)[0] ?? ''];
}

/** Whether a file's name holds a host's name, as kubespray's `member-node1.pem` does. */
export function namesHost(path: string, host: string): boolean {
  return renamedFile(path, { [host]: '?' }) !== path;
}

/** Other certificates of the cluster's CA beside a member's own. Copies of other hosts' files are not its own. */
export function spareLeaves(cluster: Cluster, site: HostFacts, cas: string[]): Leaf[] {
  const own = memberParty(site);
  const inUse = [own, ...site.clients.map((client) => clientParty(site, client))].flatMap((party) => party.leaves);
  const taken = [...inUse.map((leaf) => leaf.cert), ...sharedFiles(site)];
  const dirs = own.leaves.map((leaf) => posix.dirname(leaf.cert));
  const others = cluster.desired.hosts.filter((host) => host.name !== site.name);
  return Object.keys(site.pki)
    .sort()
    .flatMap((cert): Leaf[] => {
      const leaf = leafAt(cluster.facts, site, cert);
      if (!leaf || leaf.isCa || taken.includes(cert) || !dirs.includes(posix.dirname(cert))) return [];
      if (!leaf.signedBy.some((ca) => cas.includes(ca))) return [];
      if (!namesHost(cert, site.name) && others.some((host) => namesHost(cert, host.name))) return [];
      const key = keyBeside(cert).find((path) => site.pki[path]?.keyId === leaf.keyId);
      return key ? [{ use: 'spare', cert, key }] : [];
    });
}

/** Where installers keep the key of a certificate. */
export function keyBeside(cert: string): string[] {
  const stem = cert.replace(/\.\w+$/, '');
  return cert.endsWith('.pem') ? [`${stem}-key.pem`, `${stem}.key`] : [`${stem}.key`];
}
