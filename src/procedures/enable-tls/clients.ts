// The clients' part: while the members take both protocols, each client moves to TLS with one restart.
import type { Cluster } from '../../model/cluster/cluster.js';
import { pointsAtCluster } from '../../model/cluster/endpoints.js';
import type { Client, HostFacts } from '../../model/facts/facts.js';
import { clientDaemons, type Daemon, isSameDaemon } from '../../model/tls/daemons.js';
import { leafFault } from '../../model/tls/leaves.js';
import { isPlain, secured, tlsFilesIn } from '../../model/tls/plain.js';
import { editClient } from '../../steps/edit-client.js';
import { tryHandshakes } from '../../steps/try-handshakes.js';
import { current } from '../certificates/issue.js';
import { supplyCertificates } from '../certificates/leaves.js';
import { configureClients, restartOwedClients } from '../clients.js';
import { type Draft, everywhere } from '../draft.js';
import { type Authorities, supplyClient } from './certificates.js';

/** The clients that name a member. One behind a load balancer is not quorate's to move. */
function ownClients(cluster: Cluster): (Daemon & { client: Client })[] {
  return clientDaemons(cluster).flatMap(({ client, ...daemon }) =>
    client && pointsAtCluster(cluster, daemon.machine, client) ? [{ ...daemon, client }] : [],
  );
}

export function plainClients(cluster: Cluster): (Daemon & { client: Client })[] {
  return ownClients(cluster).filter(({ client }) => client.endpoints.some(isPlain));
}

/** kubeadm's ConfigMap names the files of the API server that kubeadm writes from it. */
function apiServerOn({ clients }: HostFacts): Client | undefined {
  return clients.find(
    ({ name, certFile, newTls }) => name === 'kube-apiserver' && (newTls ? 'dir' in newTls : certFile),
  );
}

/** Why quorate cannot move a client to TLS, if it cannot. */
export function whyNotMovable({ client, machine }: Daemon & { client: Client }): string | undefined {
  const { newTls, caFile, certFile } = client;
  if (client.handle.object) return apiServerOn(machine) ? undefined : 'no API server beside it can be given TLS';
  if (newTls) return 'obstacle' in newTls ? newTls.obstacle : undefined;
  return caFile && certFile ? undefined : 'quorate does not know its settings for TLS';
}

/** False if some certificate cannot be signed. */
export function moveClients(draft: Draft, authorities: Authorities): boolean {
  const movable = (): Daemon[] => plainClients(draft.cluster).filter((each) => !whyNotMovable(each));
  if (movable().length > 0 && !authorities.signer) return false;
  // A declared client names its files before they exist.
  for (const daemon of ownClients(draft.cluster).filter(({ client }) => !client.newTls))
    supplyCertificates(draft, daemon, ({ machine }, need) => leafFault(draft.cluster, machine, need), false);
  // Endpoints that lead nowhere would fail the trial below.
  configureClients(draft, everywhere(draft.cluster));
  for (const daemon of movable()) moveClient(draft, current(draft, daemon), authorities);
  return true;
}

function moveClient(draft: Draft, daemon: Daemon, authorities: Authorities): void {
  const { client, machine } = daemon;
  // A config that several hosts see, such as kubeadm's ConfigMap, may have been edited through another by now.
  if (!client?.endpoints.some(isPlain)) return;
  const params = { host: machine.name, client: client.name };
  const endpoints = secured(client.endpoints);
  if (client.handle.object) {
    const { caFile, certFile, keyFile } = apiServerOn(machine) ?? client;
    draft.add(editClient, { ...params, change: { endpoints, caFile, certFile, keyFile } }, 'it names plain HTTP');
    return;
  }
  const place = client.newTls && 'dir' in client.newTls ? client.newTls : undefined;
  const files = place && tlsFilesIn(place.dir, 'client');
  if (place && files) supplyClient(draft, { ...params, ...place }, files, authorities);

  const { caFile, certFile, keyFile } = files ?? client;
  const diallers = [{ from: machine.name, caFile, certFile, keyFile }];
  draft.add(tryHandshakes, { host: machine.name, diallers, urls: endpoints }, `before ${client.name} depends on it`);
  draft.add(editClient, { ...params, change: { endpoints, ...files } }, 'it speaks plain HTTP');
  restartOwedClients(draft, 'it reads its settings for TLS only at its start', (each) => isSameDaemon(each, daemon));
}
