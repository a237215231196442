import { posix } from 'node:path';
import { aliasesOf } from '../cluster/aliases.js';
import { type Cluster, managedRows, ownHosts } from '../cluster/cluster.js';
import { intents } from '../cluster/intents.js';
import { type Certificate, type Client, type Facts, type HostFacts, hostFacts } from '../facts/facts.js';
import { type Leaf, leavesOf, trustFilesOf } from '../facts/settings.js';
import { hostOf, isLoopback } from '../facts/urls.js';
import { perObject } from '../memo.js';
import { entryAt, renamedFile, unique } from '../words.js';
import { isCopy } from './kubespray.js';

/** The service name of a host's member, beside the names of its clients. */
export const ETCD = 'etcd';

/** A member or a client, seen as one end of a TLS connection. */
export interface Daemon {
  machine: HostFacts;
  service: string;
  running: boolean;
  trustFiles: string[];
  leaves: Leaf[];
  client?: Client;
}

export function memberDaemon(machine: HostFacts): Daemon {
  const settings = machine.etcd?.settings ?? {};
  const running = machine.etcd?.running ?? false;
  return { machine, service: ETCD, running, trustFiles: trustFilesOf(settings), leaves: leavesOf(settings) };
}

export function clientDaemon(machine: HostFacts, client: Client): Daemon {
  const { certFile: cert, keyFile: key } = client;
  const leaves: Leaf[] = cert && key ? [{ use: 'client', cert, key }] : [];
  return { machine, service: client.name, running: client.active, trustFiles: unique([client.caFile]), leaves, client };
}

/** A client like `model`, as it would be on another host. */
export function clientFor(model: Client, from: string, host: string): Client {
  const own = (path?: string): string | undefined => path && renamedFile(path, { [from]: host });
  return { ...model, certFile: own(model.certFile), keyFile: own(model.keyFile) };
}

/** A joiner is left to the join, until it has started. */
export const memberDaemons: (cluster: Cluster) => Daemon[] = perObject((cluster: Cluster) => {
  return managedRows(cluster)
    .filter((row) => row.verdict !== 'joining' || row.machine.etcd?.running)
    .filter((row) => row.verdict !== 'retired' || !row.dead)
    .map((row) => memberDaemon(row.machine));
});

/** What marks a client as this cluster's: the CAs that the members trust, and the names by which they go or went. */
const marksOf = perObject((cluster: Cluster) => ({
  cas: memberDaemons(cluster).flatMap((member) => member.trustFiles.flatMap((file) => certsIn(member.machine, file))),
  names: [
    ...ownHosts(cluster).flatMap((host) => aliasesOf(host, hostFacts(cluster.facts, host.name))),
    ...[...cluster.members, ...intents(cluster, 'move')].flatMap((each) => each.clientUrls.map(hostOf)),
  ],
}));

/** A host's clients of this cluster: those that name one of its hosts, or trust its CA, or are new. */
export function clientsOn(cluster: Cluster, name: string): Daemon[] {
  const machine = hostFacts(cluster.facts, name);
  if (machine.clients.length === 0) return [];
  const { cas, names } = marksOf(cluster);
  const ours = (host: string): boolean =>
    [host, ...(machine.resolves[host] ?? [])].some((each) => names.includes(each) || isLoopback(each));
  const uses = (client: Client): boolean =>
    certsIn(machine, client.caFile).some((ca) => cas.includes(ca)) ||
    client.endpoints.map(hostOf).some(ours) ||
    cluster.desired.hosts.some((host) => host.name === name && host.newMaster);
  return machine.clients.filter(uses).map((client) => clientDaemon(machine, client));
}

const knownClients = new WeakMap<Cluster, Daemon[]>();

export function clientDaemons(cluster: Cluster): Daemon[] {
  const clients = knownClients.get(cluster) ?? cluster.desired.hosts.flatMap(({ name }) => clientsOn(cluster, name));
  knownClients.set(cluster, clients);
  return clients;
}

/**
 * The cluster with facts that differ only in the files of one client's host. The members and the other clients are then
 * as they were, and reading them anew after each step would take most of the time of a plan with hundreds of clients.
 */
export function withClientHost(before: Cluster, facts: Facts, host: string): Cluster {
  const after = { ...before, facts };
  const earlier = clientDaemons(before);
  const from = earlier.findIndex(({ machine }) => machine.name === host);
  if (from < 0) return after;
  const to = earlier.findLastIndex(({ machine }) => machine.name === host) + 1;
  knownClients.set(after, earlier.slice(0, from).concat(clientsOn(after, host), earlier.slice(to)));
  return after;
}

/** A master that shows what the installer leaves. */
export function modelMaster(cluster: Cluster): Daemon | undefined {
  const halfInstalled = intents(cluster, 'master-install').map((intent) => intent.host);
  const masters = cluster.desired.hosts.filter((host) => host.master && !halfInstalled.includes(host.name));
  return clientDaemons(cluster).find(({ machine }) => masters.some((host) => host.name === machine.name));
}

/** Masters in `new_masters` that are not installed yet, laid out like one that is. */
export function expectedMasters(cluster: Cluster): Daemon[] {
  const model = modelMaster(cluster);
  return cluster.desired.hosts.flatMap(({ name, newMaster }) => {
    const machine = hostFacts(cluster.facts, name);
    if (!newMaster || !model?.client || machine.unreachable || machine.clients.length > 0) return [];
    return [clientDaemon(machine, { ...clientFor(model.client, model.machine.name, name), active: false, shared: [] })];
  });
}

const KUBERNETES_CAS = [
  '/etc/kubernetes/pki/ca.crt',
  '/etc/kubernetes/ssl/ca.pem',
  '/etc/kubernetes/cert/ca.pem',
  '/var/lib/kubernetes/ca.pem',
];
/** Wherever kubeasz's `ca_dir` is, the CA beside one of these is Kubernetes' own. */
const KUBERNETES_LEAVES = ['kubelet.pem', 'aggregator-proxy.pem'];

/** Files on a host that serve something besides etcd, and so are never overwritten. */
export function sharedFiles(machine: HostFacts): string[] {
  const dir = posix.dirname(machine.etcd?.settings['cert-file'] ?? '');
  const beside = KUBERNETES_LEAVES.some((name) => machine.pki[`${dir}/${name}`]) ? [`${dir}/ca.pem`] : [];
  return [...KUBERNETES_CAS, ...beside, ...machine.clients.flatMap((client) => client.shared)];
}

export function daemons(cluster: Cluster): Daemon[] {
  return [...memberDaemons(cluster), ...clientDaemons(cluster)];
}

export function isSameDaemon(a: Daemon, b: Daemon): boolean {
  return a.machine.name === b.machine.name && a.service === b.service;
}

export function daemonName(daemon: Daemon): string {
  return `${daemon.service} on ${daemon.machine.name}`;
}

export function certsIn(machine: HostFacts, path: string | undefined): string[] {
  return entryAt(machine.pki, path)?.certs ?? [];
}

/** The certificates of a file as the process holds them, which is not what is on disk while a restart is owed. */
export function loaded(daemon: Daemon, path: string | undefined): string[] {
  return entryAt(daemon.machine.owed[daemon.service] ?? {}, path) ?? certsIn(daemon.machine, path);
}

export function leafAt(facts: Facts, machine: HostFacts, path: string | undefined): Certificate | undefined {
  return entryAt(facts.certificates, certsIn(machine, path)[0]);
}

/** Whether a file's name holds a host's name, as kubespray's `member-node1.pem` does. */
export function namesHost(path: string, host: string): boolean {
  return renamedFile(path, { [host]: '?' }) !== path;
}

/** Other certificates of the cluster's CA beside a member's own. Copies of other hosts' files are not its own. */
export function spareLeaves(cluster: Cluster, machine: HostFacts, cas: string[]): Leaf[] {
  const own = memberDaemon(machine);
  const inUse = [own, ...machine.clients.map((client) => clientDaemon(machine, client))].flatMap(
    (daemon) => daemon.leaves,
  );
  const taken = [...inUse.map((leaf) => leaf.cert), ...sharedFiles(machine)];
  // Beside a CA that serves Kubernetes too, they are the kubelet's and the like.
  const isKubernetes = (dir: string): boolean =>
    sharedFiles(machine).some((path) => posix.dirname(path) === dir && leafAt(cluster.facts, machine, path)?.isCa);
  const dirs = own.leaves.map((leaf) => posix.dirname(leaf.cert)).filter((dir) => !isKubernetes(dir));
  const others = cluster.desired.hosts.filter((host) => host.name !== machine.name);
  return Object.keys(machine.pki)
    .sort()
    .flatMap((cert): Leaf[] => {
      const leaf = leafAt(cluster.facts, machine, cert);
      if (!leaf || leaf.isCa || taken.includes(cert) || !dirs.includes(posix.dirname(cert))) return [];
      if (!leaf.signedBy.some((ca) => cas.includes(ca)) || isCopy(machine, cert)) return [];
      if (!namesHost(cert, machine.name) && others.some((host) => namesHost(cert, host.name))) return [];
      const key = keyBeside(cert).find((path) => machine.pki[path]?.keyId === leaf.keyId);
      return key ? [{ use: 'spare', cert, key }] : [];
    });
}

/** Where installers keep the key of a certificate. */
export function keyBeside(cert: string): string[] {
  const stem = cert.replace(/\.\w+$/, '');
  return cert.endsWith('.pem') ? [`${stem}-key.pem`, `${stem}.key`] : [`${stem}.key`];
}

/** With the files that it would load at a restart. */
export function asRestarted(daemon: Daemon): Daemon {
  return { ...daemon, machine: { ...daemon.machine, owed: {} } };
}
