import { clientsWithinReach } from '../../src/model/checks/health.js';
import { pointsAtCluster, wantedEndpoints } from '../../src/model/cluster/endpoints.js';
import { warning } from '../../src/model/plan.js';
import { clientParties } from '../../src/model/tls/parties.js';
import { sameSet } from '../../src/model/words.js';
import { current } from '../../src/procedures/certificates/issue.js';
import { restartOwedClients } from '../../src/procedures/restart.js';
import { addMember } from '../../src/steps/add-member.js';
import { editClient } from '../../src/steps/edit-client.js';
import type { Role } from '../role.js';

/** Points each client at the voters that stay, and restarts it behind its health check, one at a time. */
export const clientConfig: Role = {
  name: 'client_config',

  plan(draft, { hosts }) {
    const grown = draft.cluster.rows.some((row) => row.host && !row.host.established) && draft.has(addMember);
    draft.report(
      ...clientsWithinReach(draft.cluster, (host) => hosts.includes(host.name) && grown && !host.vars.etcd_maintenance),
    );
    if (!draft.cluster.quorum) return;
    for (const stale of clientParties(draft.cluster)) {
      // A config that several hosts see, such as kubeadm's ConfigMap, is edited once.
      const { site, client, service } = current(draft, stale);
      if (!client || !hosts.includes(site.name)) continue;
      const isNew = draft.cluster.desired.hosts.some((host) => host.name === site.name && host.newMaster);
      // One that finds etcd by other means, or only shares its CA, has no list to keep in step.
      const hasList = isNew || client.endpoints.length > 0;
      const endpoints = hasList ? wantedEndpoints(draft.cluster, site, client) : [];
      if (hasList && !isNew && !pointsAtCluster(draft.cluster, site, client)) {
        const message = `${service} names no member in ${client.file} (${client.endpoints.join(', ')}), so its endpoints are left alone`;
        draft.report(warning(site.name, message, `If that is a load balancer, point it at ${endpoints.join(', ')}.`));
      } else if (endpoints.length > 0 && !sameSet(endpoints, client.endpoints)) {
        draft.add(
          editClient,
          { host: site.name, client: service, change: { endpoints } },
          'its endpoints are not those of the voters',
        );
        if (client.caveat) draft.report(warning(site.name, client.caveat.message, client.caveat.fix));
      }
      restartOwedClients(
        draft,
        'its config or certificates have changed',
        (party) => party.site.name === site.name && party.service === service,
      );
    }
  },
};
