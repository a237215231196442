import { clientsWithinReach } from '../model/checks/health.js';
import { hostRows } from '../model/cluster/cluster.js';
import { isPending } from '../model/cluster/data.js';
import { pointsAtCluster, wantedEndpoints } from '../model/cluster/endpoints.js';
import { warning } from '../model/plan.js';
import type { Party } from '../model/tls/parties.js';
import { clientParties, isSameParty } from '../model/tls/parties.js';
import { sameSet } from '../model/words.js';
import { editClient } from '../steps/edit-client.js';
import { current } from './certificates/issue.js';
import type { Draft, Scope } from './draft.js';
import { restartOwedClients } from './restart.js';

/** Points each client at the voters that stay, and restarts it behind its health check, one at a time. */
export function configureClients(draft: Draft, { hosts }: Scope): void {
  // A member with no ID is yet to be added. Until then nothing is lost by refusing over a client that could not follow.
  const growing =
    draft.cluster.listed &&
    draft.cluster.members.some(({ id }) => isPending(id)) &&
    hostRows(draft.cluster).some(({ host }) => host.wanted && !host.established);
  draft.report(
    ...clientsWithinReach(draft.cluster, (host) => hosts.includes(host.name) && growing && !host.vars.etcd_maintenance),
  );
  if (!draft.cluster.quorum) return;

  for (const party of clientParties(draft.cluster).filter(({ site }) => hosts.includes(site.name))) {
    // A config that several hosts see, such as kubeadm's ConfigMap, may have been edited through another by now.
    setEndpoints(draft, current(draft, party));
    restartOwedClients(draft, 'its config or certificates have changed', (each) => isSameParty(each, party));
  }
}

function setEndpoints(draft: Draft, { site, client, service }: Party): void {
  const { cluster } = draft;
  const isNew = cluster.desired.hosts.some((host) => host.name === site.name && host.newMaster);
  // One that finds etcd by other means, or only shares its CA, has no list to keep in step.
  if (!client || (!isNew && client.endpoints.length === 0)) return;
  const endpoints = wantedEndpoints(cluster, site, client);
  if (!isNew && !pointsAtCluster(cluster, site, client)) {
    const message = `${service} names no member in ${client.file} (${client.endpoints.join(', ')}), so its endpoints are left alone`;
    draft.report(warning(site.name, message, `If that is a load balancer, point it at ${endpoints.join(', ')}.`));
  } else if (endpoints.length > 0 && !sameSet(endpoints, client.endpoints)) {
    const params = { host: site.name, client: service, change: { endpoints } };
    draft.add(editClient, params, 'its endpoints are not those of the voters');
    if (client.caveat) draft.report(warning(site.name, client.caveat.message, client.caveat.fix));
  }
}
