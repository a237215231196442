import { byCost, hostRows } from '../model/cluster/cluster.js';
import { warning } from '../model/plan.js';
import { clientParties, ETCD, memberParties, type Party } from '../model/tls/parties.js';
import { restartClient } from '../steps/restart-client.js';
import { restartMember } from '../steps/restart-member.js';
import type { Draft, Scope } from './draft.js';
import { addTemporaryVoterIfNeeded } from './temporary-voter/index.js';

export function inRestartOrder(draft: Draft, members: { name: string }[]): string[] {
  return members.map(({ name }) => name).sort(byCost(draft.cluster));
}

export function membersInRestartOrder(draft: Draft): Party[] {
  const members = memberParties(draft.cluster);
  const order = inRestartOrder(
    draft,
    members.map(({ site }) => site),
  );
  return order.flatMap((host) => members.filter(({ site }) => site.name === host));
}

export function restartOne(draft: Draft, host: string, reason: string): void {
  addTemporaryVoterIfNeeded(draft, host);
  draft.add(restartMember, { host }, reason);
}

export function restartOwedMembers(draft: Draft, reason: string): void {
  const owing = memberParties(draft.cluster)
    .map(({ site }) => site)
    .filter((site) => site.owed[ETCD]);
  const moved = hostRows(draft.cluster, 'moved').map((row) => row.name);
  for (const host of inRestartOrder(
    draft,
    owing.filter(({ name }) => !moved.includes(name)),
  ))
    restartOne(draft, host, reason);
}

export function restartAClient(draft: Draft, { site, service }: Party, reason: string): void {
  const peers = clientParties(draft.cluster).filter((party) => party.service === service && party.running);
  const master = draft.cluster.desired.hosts.some((host) => host.name === site.name && host.master);
  if (master && peers.length === 1) {
    draft.report(
      warning(
        site.name,
        'It is the only master, so its API is away while it restarts',
        'Apply when a short pause is acceptable.',
      ),
    );
  }
  draft.add(restartClient, { host: site.name, client: service }, reason);
}

/** A client that has no etcd to reach, or lacks its files, cannot pass its health check yet. */
export function restartOwedClients(draft: Draft, reason: string, among: (party: Party) => boolean = () => true): void {
  if (!draft.cluster.quorum) return;
  for (const party of clientParties(draft.cluster).filter(among)) {
    const files = [...party.trustFiles, ...party.leaves.map((leaf) => leaf.cert)];
    if (party.site.owed[party.service] && files.every((path) => party.site.pki[path]))
      restartAClient(draft, party, reason);
  }
}

/** A client reads its certificate only at its start. */
export function restartClientsWithNewCertificates(draft: Draft, { hosts }: Scope): void {
  restartOwedClients(draft, 'its certificate has changed', ({ site, service, leaves }) =>
    leaves.some(({ cert }) => hosts.includes(site.name) && site.owed[service]?.[cert]),
  );
}
