import type { Draft } from '../../../roles/role.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { type Need, needsOf } from '../../model/tls/leaves.js';
import { expectedMasters, type Party, parties, spareLeaves } from '../../model/tls/parties.js';
import { caChange, issuers } from '../../model/tls/trust.js';
import { restartOwedMembers } from '../restart.js';
import { current, reissue } from './issue.js';
import { changeTrust, lackingCas } from './trust-files.js';

/** All who get certificates now. A master with an installer gets its own once that has run. */
export function certificateHolders(cluster: Cluster): Party[] {
  const installed = (party: Party): boolean =>
    cluster.desired.hosts.some((host) => host.name === party.site.name && host.vars.master_install_command);
  return [...parties(cluster), ...expectedMasters(cluster).filter((party) => !installed(party))];
}

/** Gives one party the CAs that it lacks, and new leaves where `why` has a reason. */
export function equip(
  draft: Draft,
  stale: Party,
  why: (party: Party, need: Need) => string | undefined,
  withSpares: boolean,
): void {
  changeTrust(
    draft,
    stale,
    { add: lackingCas(draft.cluster, current(draft, stale)) },
    "it does not trust the members' CA",
  );
  const { cluster } = draft;
  const party = current(draft, stale);
  const cas = [...issuers(cluster), ...(caChange(cluster)?.intent.outgoing ?? [])];
  const spares = withSpares && !party.client ? needsOf(cluster, party, spareLeaves(cluster, party.site, cas)) : [];
  reissue(draft, party, (need) => why(party, need), spares);
}

export function equipAll(
  draft: Draft,
  hosts: string[],
  why: (party: Party, need: Need) => string | undefined,
  withSpares: boolean,
): void {
  for (const party of certificateHolders(draft.cluster).filter(({ site }) => hosts.includes(site.name)))
    equip(draft, party, why, withSpares);
  // After an expired CA these are the restarts that load the new one; otherwise only a changed path needs one.
  if (!caChange(draft.cluster) || !draft.cluster.quorum)
    restartOwedMembers(draft, 'its trusted CA file or its config has changed');
}
