// Which groups the hosts that were found belong in.

import { type Cluster, hostRows, interpret } from '../../model/cluster/cluster.js';
import { pointsAtCluster } from '../../model/cluster/endpoints.js';
import type { DesiredHost } from '../../model/facts/desired.js';
import { type Client, hostFacts } from '../../model/facts/facts.js';
import { keyHolders } from '../../model/tls/trust.js';
import { confd } from '../../platforms/clients/confd.js';
import { kubeApiserverPod } from '../../platforms/clients/kube-apiserver-pod.js';
import { kubeApiserverUnit } from '../../platforms/clients/kube-apiserver-unit.js';
import { openshiftMaster } from '../../platforms/clients/openshift-master.js';
import { patroni } from '../../platforms/clients/patroni.js';
import { vipManager } from '../../platforms/clients/vip-manager.js';

const API_SERVERS = [openshiftMaster, kubeApiserverUnit, kubeApiserverPod].map(({ name }) => name);
const OTHER_CLIENTS = [patroni, vipManager, confd].map(({ name }) => name);

/** The cluster as an inventory shows it that lists each host for what was found there, and no host without a part. */
export function inGroups(found: Cluster): Cluster {
  const members = hostRows(found).flatMap((row) => (row.member && !row.foreign ? [row.name] : []));
  const hosts = found.desired.hosts.flatMap((host): DesiredHost[] => {
    const machine = hostFacts(found.facts, host.name);
    const isOurs = (client: Client): boolean => pointsAtCluster(found, machine, client);
    const runs = (platforms: string[]): boolean =>
      machine.clients.some((client) => platforms.includes(client.platform) && isOurs(client));
    const [wanted, master, client] = [members.includes(host.name), runs(API_SERVERS), runs(OTHER_CLIENTS)];
    const groups = Object.entries({ etcd: wanted, etcd_clients: client, masters: master }).filter(([, is]) => is);
    if (groups.length === 0) return [];
    return [{ ...host, wanted, established: wanted, master, client, groups: ['all', ...groups.map(([name]) => name)] }];
  });
  // Installers sign on the first host of [etcd].
  const firstEtcdHost = members.find((name) => keyHolders(found).includes(name)) ?? members[0];
  const machines = hosts.map(({ name }) => hostFacts(found.facts, name));
  return interpret({ ...found.desired, hosts, firstEtcdHost }, { ...found.facts, hosts: machines });
}
