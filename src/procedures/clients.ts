import { clientsWithinReach } from '../model/checks/health.js';
import type { Cluster } from '../model/cluster/cluster.js';
import { hostRows } from '../model/cluster/cluster.js';
import { isPending } from '../model/cluster/data.js';
import { isStranded, pointsAtCluster, wantedEndpoints } from '../model/cluster/endpoints.js';
import { patroniClusters, whyNotPausable } from '../model/cluster/patroni.js';
import type { DesiredHost } from '../model/facts/desired.js';
import { hostFacts } from '../model/facts/facts.js';
import type { Finding } from '../model/plan.js';
import { warning } from '../model/plan.js';
import type { Daemon } from '../model/tls/daemons.js';
import { clientDaemons, clientsOn } from '../model/tls/daemons.js';
import { sameSet } from '../model/words.js';
import { editClient } from '../steps/edit-client.js';
import { restartClient, restartForTls } from '../steps/restart-client.js';
import { current } from './certificates/issue.js';
import type { Draft, Scope } from './draft.js';
import { addPause } from './patroni-pause/index.js';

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

  draft.report(...strayClients(draft.cluster).filter(({ host }) => host && hosts.includes(host)));
  for (const daemon of clientDaemons(draft.cluster).filter(({ machine }) => hosts.includes(machine.name))) {
    // A config that several hosts see, such as kubeadm's ConfigMap, may have been edited through another by now.
    setEndpoints(draft, current(draft, daemon));
    restartIfOwed(draft, daemon, 'its config or certificates have changed');
  }
}

function setEndpoints(draft: Draft, { machine, client, service }: Daemon): void {
  const { cluster } = draft;
  const isNew = cluster.desired.hosts.some((host) => host.name === machine.name && host.newMaster);
  // One that finds etcd by other means, or only shares its CA, has no list to keep in step.
  if (!client || (!isNew && client.endpoints.length === 0)) return;
  const endpoints = wantedEndpoints(cluster, machine, client);
  if (!isNew && !pointsAtCluster(cluster, machine, client)) {
    const message = `${service} names no member in ${client.file} (${client.endpoints.join(', ')}), so its endpoints are left alone`;
    draft.report(
      warning(
        'client-unmanaged',
        machine.name,
        message,
        `If that is a load balancer, point it at ${endpoints.join(', ')}.\n    If not, put those in that file on ${machine.name}, and restart ${service}.`,
      ),
    );
  } else if (endpoints.length > 0 && !sameSet(endpoints, client.endpoints)) {
    const params = { host: machine.name, client: service, change: { endpoints } };
    draft.add(editClient, params, 'its endpoints are not those of the voters');
    if (client.caveat) draft.report(warning('client-caveat', machine.name, client.caveat.message, client.caveat.fix));
  }
}

/** Clients in the inventory that know neither a member nor the members' CA, as after a restore onto new hosts. */
function strayClients(cluster: Cluster): Finding[] {
  const known = clientDaemons(cluster).map((daemon) => daemon.client);
  return cluster.desired.hosts
    .filter((host) => (host.master || host.client) && !host.retired && !host.broken)
    .flatMap(({ name }) => {
      const machine = hostFacts(cluster.facts, name);
      const strays = machine.clients.filter((client) => client.endpoints.length > 0 && !known.includes(client));
      return strays.map((client) =>
        warning(
          'client-unmanaged',
          name,
          `${client.name} names no member in ${client.file} (${client.endpoints.join(', ')}), so it is left alone`,
          `If ${client.name} on ${name} is to use this cluster, point it at ${wantedEndpoints(cluster, machine, client).join(', ')}.\n    The next apply then gives it whatever certificates it needs.`,
        ),
      );
    });
}

export function restartAClient(draft: Draft, daemon: Daemon, reason: string): void {
  const { machine, service } = daemon;
  // Its health check cannot pass while it knows no member that serves.
  if (isStranded(draft.cluster, current(draft, daemon))) setEndpoints(draft, current(draft, daemon));
  const runsElsewhere = ({ name }: DesiredHost): boolean =>
    name !== machine.name && clientsOn(draft.cluster, name).some((each) => each.service === service && each.running);
  const { hosts } = draft.cluster.desired;
  if (daemon.running && hosts.some((host) => host.name === machine.name && host.master) && !hosts.some(runsElsewhere)) {
    draft.report(
      warning(
        'client-outage',
        machine.name,
        'It is the only master, so its API is away while it restarts',
        'Apply when a short pause is acceptable.',
      ),
    );
  }
  const outage = daemon.client?.outage;
  if (outage) draft.report(warning('client-outage', null, outage.message, outage.fix));
  const params = { host: machine.name, client: service };
  const patroni = patroniClusters(draft.cluster).find(({ scope }) => scope === daemon.client?.patroni?.scope);
  if (patroni && restartForTls(draft.cluster.facts, params) && !whyNotPausable(draft.cluster, patroni))
    addPause(draft, patroni, 'so that its restart leaves PostgreSQL running');
  draft.add(restartClient, params, reason);
}

export function restartOwedClients(
  draft: Draft,
  reason: string,
  among: (daemon: Daemon) => boolean = () => true,
): void {
  for (const daemon of clientDaemons(draft.cluster).filter(among)) restartIfOwed(draft, daemon, reason);
}

/** A client that has no etcd to reach, or lacks its files, cannot pass its health check yet. */
export function restartIfOwed(draft: Draft, earlier: Daemon, reason: string): void {
  const daemon = current(draft, earlier);
  const files = [...daemon.trustFiles, ...daemon.leaves.map((leaf) => leaf.cert)];
  if (draft.cluster.quorum && daemon.machine.owed[daemon.service] && files.every((path) => daemon.machine.pki[path]))
    restartAClient(draft, daemon, reason);
}

/** A client reads its certificate only at its start. */
export function restartClientsWithNewCertificates(draft: Draft, { hosts }: Scope): void {
  restartOwedClients(draft, 'its certificate has changed', ({ machine, service, leaves }) =>
    leaves.some(({ cert }) => hosts.includes(machine.name) && machine.owed[service]?.[cert]),
  );
}
