import type { Cluster } from '../../model/cluster/cluster.js';
import { warning } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { makesNoCa } from '../../model/tls/company-ca.js';
import { asRestarted, type Daemon, daemons, expectedMasters, spareLeaves } from '../../model/tls/daemons.js';
import { leafProblem, type Need, needsOf } from '../../model/tls/leaves.js';
import { casInUse, daysLeft, isShutOut, issuers } from '../../model/tls/trust.js';
import { TAKE_NEXT_COMPANY_CA } from '../ca-change/adopt.js';
import { restartClientsForNewCa } from '../ca-change/trust.js';
import type { Draft, Scope } from '../draft.js';
import { outOfScope } from '../join/scope.js';
import { restartOwedMembers } from '../restart.js';
import { current, reissue, renewDays } from './issue.js';
import { changeTrust, lackingCas } from './trust-files.js';

/** All who get certificates now. A master with an installer gets its own once that has run. */
export function certificateHolders(cluster: Cluster): Daemon[] {
  const installed = (daemon: Daemon): boolean =>
    cluster.desired.hosts.some((host) => host.name === daemon.machine.name && host.vars.master_install_command);
  return [...daemons(cluster), ...expectedMasters(cluster).filter((daemon) => !installed(daemon))];
}

/** Gives one daemon the CAs that it lacks, and new leaves where `why` has a reason. */
export function supplyCertificates(
  draft: Draft,
  stale: Daemon,
  why: (daemon: Daemon, need: Need) => string | undefined,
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
  const daemon = current(draft, stale);
  const cas = [...issuers(cluster), ...(caChange(cluster)?.intent.outgoing ?? [])];
  const spares =
    withSpares && !daemon.client ? needsOf(cluster, daemon, spareLeaves(cluster, daemon.machine, cas)) : [];
  reissue(draft, daemon, (need) => why(daemon, need), spares);
}

export function supplyAllCertificates(
  draft: Draft,
  hosts: string[],
  why: (daemon: Daemon, need: Need) => string | undefined,
  withSpares: boolean,
): void {
  const { cluster } = draft;
  // Such a client can load the new CA only with a new certificate, and must have both before the members change theirs.
  const urgent = (daemon: Daemon): boolean =>
    !!daemon.client &&
    daemon.running &&
    cluster.quorum &&
    !!caChange(cluster) &&
    isShutOut(cluster, asRestarted(daemon));
  const holders = certificateHolders(cluster).filter(({ machine }) => hosts.includes(machine.name));
  for (const daemon of holders.sort((a, b) => Number(urgent(b)) - Number(urgent(a))))
    supplyCertificates(draft, daemon, why, withSpares);
  // After an expired CA these are the restarts that load the new one; otherwise only a changed path needs one.
  if (!caChange(draft.cluster) || !draft.cluster.quorum)
    restartOwedMembers(draft, 'its trusted CA file or its config has changed');
}

/** Replaces leaves that are wrong, near their expiry or from an outgoing CA. etcd needs no restart for that. */
export function renewDueCertificates(draft: Draft, scope: Scope): void {
  const changing = caChange(draft.cluster) !== undefined;
  if (!changing && outOfScope(draft.cluster, scope)) return;
  const days = scope.onlyForJoins ? 0 : renewDays(draft.cluster);
  supplyAllCertificates(
    draft,
    scope.hosts,
    ({ machine }, need) => leafProblem(draft.cluster, machine, need, days),
    changing,
  );

  const { facts } = draft.cluster;
  const cas = casInUse(draft.cluster);
  // A CA that was renewed with the same key lasts as long as its latest certificate.
  const due = cas.find(({ keyId }) => cas.every((ca) => ca.keyId !== keyId || daysLeft(facts, ca) < days));
  if (!changing && due) {
    const fix = makesNoCa(draft.cluster) ? TAKE_NEXT_COMPANY_CA : 'Replace it before then: quorate apply redeploy-ca';
    const name = cas.length > 1 ? `The CA ${due.commonName}` : 'The CA';
    draft.report(warning('ca-expiry', null, `${name} expires on ${due.notAfter.slice(0, 10)}`, fix));
  }
}
