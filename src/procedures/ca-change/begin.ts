import type { Draft } from '../../../roles/role.js';
import { clientsWithinReach } from '../../model/checks/health.js';
import { type Cluster, hostRows, managedRows } from '../../model/cluster/cluster.js';
import { aliasesOf } from '../../model/cluster/match.js';
import { isEtcdHost } from '../../model/cluster/membership.js';
import type { DesiredHost } from '../../model/facts/desired.js';
import { type HostFacts, hostFacts } from '../../model/facts/facts.js';
import { hostOf } from '../../model/facts/urls.js';
import { blocker, type Finding } from '../../model/plan.js';
import { leafAt, memberParties, parties } from '../../model/tls/parties.js';
import { issuers } from '../../model/tls/trust.js';
import { listed, unique } from '../../model/words.js';
import { newCaName } from '../certificates/issue.js';
import { record } from '../intents.js';
import { ensureSnapshot } from '../snapshot.js';

export function usesTls(cluster: Cluster): Finding[] {
  if (memberParties(cluster).some((party) => party.leaves.length > 0)) return [];
  return [
    blocker(
      null,
      'The members use no certificates',
      'There is nothing to renew or replace. quorate does not turn TLS on.',
    ),
  ];
}

/** A member or client that misses a part of the change would be cut off by its end. */
export function everyoneWithinReach(cluster: Cluster): Finding[] {
  const members = hostRows(cluster).flatMap(({ name, member, site, dead, verdict }) =>
    member && site.unreachable && !(dead && verdict === 'retired')
      ? [blocker(name, `${site.unreachable.message}, and a change of CA needs every member`, site.unreachable.fix)]
      : [],
  );
  return [...members, ...clientsWithinReach(cluster, () => true)];
}

/** Marks the CAs in use as outgoing. `etcd_trust`, `etcd_certificates` and `etcd_untrust` then carry the change out. */
export function beginCaChange(draft: Draft, reason: string): void {
  const { cluster } = draft;
  if (draft.report(...usesTls(cluster), ...everyoneWithinReach(cluster))) return;
  const strangers = unmanagedClients(cluster);
  if (strangers.length > 0) {
    const message = `Clients at ${listed(strangers)} are connected to etcd but are not in the inventory; the new CA will lock them out`;
    draft.risk(
      'unmanaged-clients',
      null,
      message,
      'List their hosts under [etcd_clients], or give them the new CA and certificates yourself.',
    );
  }
  ensureSnapshot(draft, 'before the CA is changed');
  const ofClients = parties(cluster).flatMap(({ site, leaves }) =>
    leaves.flatMap((leaf) => leafAt(cluster.facts, site, leaf.cert)?.signedBy ?? []),
  );
  const outgoing = unique([...issuers(cluster), ...ofClients]).sort();
  const incoming = newCaName(cluster);
  record(
    draft,
    { kind: 'ca-change', incoming, outgoing },
    managedRows(cluster).map((row) => row.name),
    reason,
  );
}

function unmanagedClients({ desired, facts, members }: Cluster): string[] {
  const namesOf = (among: (host: DesiredHost, site: HostFacts) => unknown): string[] =>
    desired.hosts.flatMap((host) => {
      const site = hostFacts(facts, host.name);
      return among(host, site) ? aliasesOf(host, site) : [];
    });
  // A member dials itself, and a host that was lost leaves its connections half open for minutes.
  const known = [
    ...namesOf((host, site) => isEtcdHost(host) || host.newMaster || site.clients.length > 0),
    ...members.flatMap((member) => member.peerUrls.map(hostOf)),
  ];
  const unrecognised = namesOf((_, site) => site.unrecognisedClient);
  return unique(facts.hosts.flatMap((site) => site.connected))
    .filter((ip) => !known.includes(ip) || unrecognised.includes(ip))
    .sort();
}

/** The members that are to hold the key of a CA that quorate makes. */
export function caHosts(cluster: Cluster): string[] {
  const members = managedRows(cluster)
    .filter((row) => row.host.wanted)
    .map((row) => row.name);
  const reachable = (host: string): boolean =>
    cluster.facts.hosts.some((site) => site.name === host && !site.unreachable);
  return (
    cluster.desired.vars.etcd_ca_hosts?.filter(reachable) ??
    (members.length > 0 ? members : managedRows(cluster).map((row) => row.name))
  );
}
