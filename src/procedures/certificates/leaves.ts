import type { Cluster } from '../../model/cluster/cluster.js';
import { warning } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { leafProblem, type Need, needsOf } from '../../model/tls/leaves.js';
import { expectedMasters, type Party, parties, spareLeaves } from '../../model/tls/parties.js';
import { daysLeft, issuers } from '../../model/tls/trust.js';
import { restartClientsForNewCa } from '../ca-change/trust.js';
import type { Draft, Scope } from '../draft.js';
import { outOfScope } from '../join/scope.js';
import { restartOwedMembers } from '../restart.js';
import { current, reissue, renewDays } from './issue.js';
import { changeTrust, lackingCas } from './trust-files.js';

/** All who get certificates now. A master with an installer gets its own once that has run. */
export function certificateHolders(cluster: Cluster): Party[] {
  const installed = (party: Party): boolean =>
    cluster.desired.hosts.some((host) => host.name === party.site.name && host.vars.master_install_command);
  return [...parties(cluster), ...expectedMasters(cluster).filter((party) => !installed(party))];
}

/** Gives one party the CAs that it lacks, and new leaves where `why` has a reason. */
export function supplyCertificates(
  draft: Draft,
  stale: Party,
  why: (party: Party, need: Need) => string | undefined,
  withSpares: boolean,
): void {
  restartClientsForNewCa(draft);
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

export function supplyAllCertificates(
  draft: Draft,
  hosts: string[],
  why: (party: Party, need: Need) => string | undefined,
  withSpares: boolean,
): void {
  for (const party of certificateHolders(draft.cluster).filter(({ site }) => hosts.includes(site.name)))
    supplyCertificates(draft, party, why, withSpares);
  // After an expired CA these are the restarts that load the new one; otherwise only a changed path needs one.
  if (!caChange(draft.cluster) || !draft.cluster.quorum)
    restartOwedMembers(draft, 'its trusted CA file or its config has changed');
}

/** Replaces leaves that are wrong, near their expiry or from an outgoing CA. etcd needs no restart for that. */
export function renewDueCertificates(draft: Draft, scope: Scope): void {
  const changing = caChange(draft.cluster) !== undefined;
  if (!changing && outOfScope(draft.cluster, scope)) return;
  const days = scope.onlyForJoins ? 0 : renewDays(draft.cluster);
  supplyAllCertificates(draft, scope.hosts, ({ site }, need) => leafProblem(draft.cluster, site, need, days), changing);

  const { facts } = draft.cluster;
  const cas = issuers(draft.cluster).flatMap((ca) => facts.certificates[ca] ?? []);
  const [first] = cas;
  if (!changing && first && cas.every((ca) => daysLeft(facts, ca) < days)) {
    const fix = 'Replace it before then: quorate apply redeploy-ca';
    draft.report(warning(null, `The CA expires on ${first.notAfter.slice(0, 10)}`, fix));
  }
}
