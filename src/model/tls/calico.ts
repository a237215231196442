// Where Calico keeps its data in etcd, every Kubernetes node is a client. Its pods get their endpoints from a ConfigMap
// and their certificates from the installer, so quorate names them and leaves them to the installer.

import type { Cluster } from '../cluster/cluster.js';
import { pointsAtCluster } from '../cluster/endpoints.js';
import { isEtcdHost } from '../facts/desired.js';
import type { HostFacts } from '../facts/facts.js';
import { unique } from '../words.js';
import { copiesOn, keepers } from './kubespray.js';

const NAMES_SHOWN = 8;

/** The hosts whose own files show that Calico uses this cluster, with the members that it knows there. */
export function calicoLists(cluster: Cluster): { machine: HostFacts; endpoints: string[] }[] {
  return cluster.facts.hosts
    .filter((machine) => machine.calicoEndpoints && !isDeclared(machine))
    .map((machine) => ({ machine, endpoints: machine.calicoEndpoints ?? [] }))
    .filter(({ machine, endpoints }) => pointsAtCluster(cluster, machine, { endpoints }));
}

/** The hosts on which Calico uses this cluster, by their own files or by the inventory. */
export function calicoHosts(cluster: Cluster): string[] {
  const { installer } = cluster.desired;
  const seen = calicoLists(cluster).map(({ machine }) => machine.name);
  const nodes = installer && 'nodes' in installer && (installer.calicoOnEtcd || seen.length > 0) ? installer.nodes : [];
  const declared = cluster.facts.hosts.filter(isDeclared).map(({ name }) => name);
  return unique([...seen, ...nodes])
    .filter((name) => !declared.includes(name))
    .sort();
}

/** Hosts beyond quorate's care for which kubespray has issued a client certificate. It does so for Cilium too. */
export function workersWithCertificates(cluster: Cluster): string[] {
  const { desired, facts } = cluster;
  const pairs = keepers(cluster).flatMap((machine) => copiesOn(facts, machine));
  const accountedFor = new Set([
    ...desired.hosts.filter((host) => isEtcdHost(host) || host.master).map(({ name }) => name),
    ...facts.hosts.filter(({ clients }) => clients.length > 0).map(({ name }) => name),
    // A member that has left the inventory leaves its files behind.
    ...pairs.filter(({ role }) => role === 'member').map(({ holder }) => holder),
  ]);
  const holders = pairs.filter(({ role }) => role === 'node').map(({ holder }) => holder);
  return unique(holders)
    .filter((holder) => !accountedFor.has(holder))
    .sort();
}

/** How the installer brings the nodes in step. */
export function howToUpdateNodes(cluster: Cluster): string {
  if (cluster.desired.installer?.name === 'kubeasz') return "run kubeasz's network step (ezctl setup NAME 06)";
  return keepers(cluster).length > 0 || cluster.desired.installer?.name === 'kubespray'
    ? "run kubespray's cluster.yml"
    : "update Calico's ConfigMap and certificates, and restart its pods";
}

export function howToTrustNewCa(cluster: Cluster): string {
  if (cluster.desired.installer?.name === 'kubeasz')
    return "kubeasz gives Calico only Kubernetes' CA. Put the new CA and a certificate of it into the Secret calico-etcd-secrets, and restart Calico's pods.";
  return `Right after the apply, ${howToUpdateNodes(cluster)}. Until then, the nodes' network cannot follow changes.`;
}

/** A cluster may have hundreds of nodes. */
export function someOf(names: string[]): string[] {
  return names.length > NAMES_SHOWN + 1
    ? [...names.slice(0, NAMES_SHOWN), `${names.length - NAMES_SHOWN} more`]
    : names;
}

/** The operator has described it in etcd_client_configs, so it is kept in step like any other client. */
function isDeclared({ clients }: HostFacts): boolean {
  return clients.some(({ name }) => /calico/i.test(name));
}
