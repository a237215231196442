// openshift-ansible signs on one host. If the CA is not there, its master scale-up fails, and its other playbooks make
// a new CA that no member trusts.

import { posix } from 'node:path';
import { type Cluster, hostRows, managedRows } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import { CA_ARCHIVES, CA_CERT, CA_DIR, CA_KEY, ISSUED_DIR, SIGNING_PATHS } from '../../model/facts/ca-directory.js';
import { type HostFacts, hostFacts } from '../../model/facts/facts.js';
import { STATE_DIR } from '../../model/facts/intent.js';
import { trustFilesOf } from '../../model/facts/settings.js';
import { type Finding, warning } from '../../model/plan.js';
import { CA_NAME_PREFIX, caChange } from '../../model/tls/ca-change.js';
import { certsIn, clientDaemons, leafAt } from '../../model/tls/daemons.js';
import { accepts, issuers, signerFor, trustedFor } from '../../model/tls/trust.js';
import { unique } from '../../model/words.js';
import { writeCaDirectory } from '../../steps/write-ca-directory.js';
import type { Draft } from '../draft.js';

const TRUST_FILE = '/etc/etcd/ca.crt';
const INSTALLERS_CA_NAME = /^etcd-signer@\d+$/;

/** Brings the CA directory up to date where the installer signs, and wherever else it might. */
export function supplyCaDirectory(draft: Draft): void {
  const { cluster } = draft;
  const signingHost = cluster.desired.vars.etcd_ca_host ?? cluster.desired.firstEtcdHost;
  if (signingHost === undefined || !builtByOpenShiftAnsible(cluster)) return;
  // Until the members present certificates of the new CA, the change can be called off.
  const outgoing = caChange(cluster)?.intent.outgoing ?? [];
  if (issuers(cluster).some((ca) => outgoing.includes(ca))) return;

  for (const host of unique([signingHost, ...otherKeyHolders(cluster)])) {
    const machine = cluster.facts.hosts.find(({ name }) => name === host);
    const usable = machine !== undefined && holdsUsableCa(draft.cluster, machine);
    const obstacle = obstacleTo(draft.cluster, host, usable);
    if (!obstacle) update(draft, hostFacts(draft.cluster.facts, host), usable);
    else if (host === signingHost && (masterAwaited(cluster) || obstacle.always)) draft.report(obstacle.finding);
  }
}

/** Other installers use the same paths, so those alone are no proof. */
function builtByOpenShiftAnsible(cluster: Cluster): boolean {
  const { desired, facts } = cluster;
  const laidOut = managedRows(cluster).some(({ machine }) =>
    trustFilesOf(machine.etcd?.settings ?? {}).includes(TRUST_FILE),
  );
  return (
    laidOut &&
    (desired.hosts.some((host) => host.groups.includes('OSEv3')) ||
      facts.hosts.some((machine) => machine.pki[CA_CERT]) ||
      clientDaemons(cluster).some(({ client }) => client?.platform === 'openshift-master') ||
      Object.values(facts.certificates).some(({ commonName }) => INSTALLERS_CA_NAME.test(commonName)))
  );
}

/** Any of them may be the first of [etcd] tomorrow, and none is trusted with more than it has. */
function otherKeyHolders(cluster: Cluster): string[] {
  const signer = signerFor(cluster, 'client')?.fingerprint;
  const holds = (name: string): boolean =>
    cluster.facts.caKeys.some(
      ({ host, ca, path }) => host === name && ca === signer && (path === CA_KEY || path.startsWith(STATE_DIR)),
    );
  return managedRows(cluster).flatMap(({ name, host }) => (host.wanted && holds(name) ? [name] : []));
}

function masterAwaited(cluster: Cluster): boolean {
  const { desired, facts } = cluster;
  return (
    intents(cluster, 'master-install').length > 0 ||
    desired.hosts.some(({ name, newMaster }) => newMaster && hostFacts(facts, name).clients.length === 0)
  );
}

function acceptedCas(cluster: Cluster): string[] {
  const outgoing = caChange(cluster)?.intent.outgoing ?? [];
  return trustedFor(cluster, 'client').filter((ca) => !outgoing.includes(ca));
}

/** It need not be the CA that quorate would sign with: the installer's own change of CA leaves a newer one there. */
function holdsUsableCa(cluster: Cluster, machine: HostFacts): boolean {
  const ca = leafAt(cluster.facts, machine, CA_CERT);
  return (
    ca !== undefined &&
    machine.pki[CA_KEY]?.keyId === ca.keyId &&
    accepts(cluster.facts, acceptedCas(cluster), ca) &&
    issuers(cluster, 'server').some((each) => certsIn(machine, CA_CERT).includes(each))
  );
}

/** Why the directory is not written. With `always`, that is worth saying even if no master is waiting for it. */
function obstacleTo(
  cluster: Cluster,
  host: string,
  usable: boolean,
): { finding: Finding; always: boolean } | undefined {
  const { desired, facts } = cluster;
  const because = (why: string, fix: string, always = false): ReturnType<typeof obstacleTo> => ({
    finding: warning('installer-next-run', null, `openshift-ansible signs in ${CA_DIR} on ${host}, ${why}`, fix),
    always,
  });
  const elsewhere = 'Put a member that can be reached first in [etcd], or name it in etcd_ca_host.';
  const machine = facts.hosts.find(({ name }) => name === host);
  const isOthers = hostRows(cluster).some((row) => row.name === host && row.foreign);
  if (!machine || machine.unreachable || isOthers) return because('where quorate cannot see to it', elsewhere);
  if (usable) return undefined;

  const signer = signerFor(cluster, 'client')?.fingerprint;
  const holders = facts.caKeys.filter(({ ca }) => ca === signer).map((key) => key.host);
  const allow = `To have quorate put it there, add ${host} to etcd_ca_hosts.`;
  if (holders.length === 0 && signer)
    return because(
      'but the CA is behind etcd_sign_command',
      "Put a new master's etcd certificates in place before the installer runs.",
    );
  if (holders.length === 0)
    return because('which lacks the CA', 'Set etcd_ca_key_file, or replace the CA: quorate apply redeploy-ca');
  const allowed = desired.vars.etcd_ca_hosts?.includes(host);
  if (allowed === false && !holders.includes(host)) return because('which may not hold the CA key', allow, true);
  // A key that is kept off the hosts stays off them, unless a master cannot be installed without it.
  if (!allowed && holders.every((holder) => holder === null) && !masterAwaited(cluster))
    return because('but the CA key is only on this machine', allow, true);
  return undefined;
}

function update(draft: Draft, machine: HostFacts, usable: boolean): void {
  const { cluster } = draft;
  const ca = usable ? leafAt(cluster.facts, machine, CA_CERT) : signerFor(cluster, 'client');
  if (!ca) return;
  const has = (path: string): boolean => machine.signingPaths?.includes(path) === true;
  const awaited = masterAwaited(cluster);
  const issued = outdatedCopies(cluster, machine, awaited);
  // What the installer itself left incomplete is none of quorate's business until a master depends on it.
  const incomplete = (awaited || ca.commonName.startsWith(CA_NAME_PREFIX)) && !SIGNING_PATHS.every(has);
  if (usable && !incomplete && issued.length === 0) return;

  const holdsCa = (path: string): boolean =>
    cluster.facts.caKeys.some((key) => key.host === machine.name && key.path === path && key.ca === ca.fingerprint);
  const outdated = [...issued, ...CA_ARCHIVES.filter((path) => has(path) && !holdsCa(path))];
  const alongside = issuers(cluster, 'server').filter((each) => each !== ca.fingerprint);
  const authority = usable ? undefined : { ca: ca.fingerprint, alongside };
  draft.add(writeCaDirectory, { host: machine.name, authority, outdated }, "the installer's next run signs from there");
}

/** Directories of certificates that the members would refuse. Those that have only expired can wait for a new master. */
function outdatedCopies(cluster: Cluster, machine: HostFacts, withExpired: boolean): string[] {
  const cas = acceptedCas(cluster);
  const refused = (path: string): boolean => {
    const leaf = leafAt(cluster.facts, machine, path);
    return withExpired ? !accepts(cluster.facts, cas, leaf) : !leaf?.signedBy.some((ca) => cas.includes(ca));
  };
  const copies = Object.keys(machine.pki).filter((path) => path.startsWith(`${ISSUED_DIR}/`));
  return unique(copies.filter(refused).map(posix.dirname)).sort();
}
