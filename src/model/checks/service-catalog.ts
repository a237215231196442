// OpenShift 3's service catalog is a DaemonSet on the masters. It reads the master's certificates for etcd at its start,
// and has its own list of endpoints in an object of the API, which quorate does not edit.

import type { Cluster } from '../cluster/cluster.js';
import { voters } from '../cluster/cluster.js';
import { clientUrlsOf } from '../facts/settings.js';
import { type Finding, warning } from '../plan.js';
import { leafAt } from '../tls/daemons.js';
import { listed, sameSet } from '../words.js';

export const SERVICE_CATALOG = 'service-catalog';
const OC = 'oc -n kube-service-catalog';
export const RESTART_CATALOG: string = `${OC} delete pods -l app=apiserver`;

export function serviceCatalogHosts({ facts }: Cluster): string[] {
  return facts.hosts.flatMap(({ name, callers = [] }) =>
    callers.some(({ program }) => program === SERVICE_CATALOG) ? [name] : [],
  );
}

function endpointsOf(cluster: Cluster): string[] {
  return voters(cluster)
    .filter(({ verdict }) => verdict !== 'temporary')
    .flatMap(({ machine, member }) =>
      member.clientUrls.length > 0 ? member.clientUrls : clientUrlsOf(machine?.etcd?.settings ?? {}),
    );
}

/** What a plan leaves for the operator to do about the catalog. */
export function serviceCatalogFindings(start: Cluster, end: Cluster): Finding[] {
  const hosts = serviceCatalogHosts(start);
  if (hosts.length === 0) return [];
  const catalog = `OpenShift's service catalog, on ${listed(hosts)},`;
  const endpoints = endpointsOf(end);
  if (!sameSet(endpointsOf(start), endpoints)) {
    const fix = `Afterwards set --etcd-servers to ${endpoints.join()}, which also restarts it: ${OC} edit daemonset apiserver`;
    return [warning('client-unmanaged', null, `${catalog} keeps its own list of etcd's endpoints`, fix)];
  }
  const certificates = ({ facts }: Cluster): string[] =>
    facts.hosts
      .filter(({ name }) => hosts.includes(name))
      .flatMap((machine) =>
        machine.clients.flatMap(({ certFile }) => leafAt(facts, machine, certFile)?.fingerprint ?? []),
      );
  if (sameSet(certificates(start), certificates(end))) return [];
  const message = `${catalog} goes on with the master's old certificate until it restarts`;
  return [warning('client-restart-needed', null, message, `Afterwards run: ${RESTART_CATALOG}`)];
}
