import { posix } from 'node:path';
import { type Cluster, managedRows } from '../../model/cluster/cluster.js';
import { type Certificate, hostFacts, present } from '../../model/facts/facts.js';
import { blocker } from '../../model/plan.js';
import { CA_NAME_PREFIX } from '../../model/tls/ca-change.js';
import { clientDaemon, type Daemon, ETCD, memberDaemon, namesHost, sharedFiles } from '../../model/tls/daemons.js';
import { keepers, kubesprayFiles, namedPair } from '../../model/tls/kubespray.js';
import { describeNeed, type Need, needsOf } from '../../model/tls/leaves.js';
import { donorFor, widened } from '../../model/tls/shared-certificate.js';
import { signerFor } from '../../model/tls/trust.js';
import { renamedFile, stamp, unique } from '../../model/words.js';
import { copyFiles } from '../../steps/copy-files.js';
import { editClient } from '../../steps/edit-client.js';
import { editConfig } from '../../steps/edit-config.js';
import { issueCertificates, type Order } from '../../steps/issue-certificates.js';
import type { Draft } from '../draft.js';

const CERT_DAYS = 1825;
const CA_DAYS = 3650;
const RENEW_DAYS = 30;
/** New certificates are dated back by an hour. */
const CLOCK_SECONDS = 3000;

export function certDays({ desired }: Cluster): number {
  return desired.vars.etcd_cert_days ?? CERT_DAYS;
}

export function caDays(cluster: Cluster): number {
  return Math.max(CA_DAYS, certDays(cluster));
}

/** A subject of its own, or a member that has missed a change of CA would log a baffling signature error. */
export function newCaName(cluster: Cluster): string {
  return CA_NAME_PREFIX + stamp(new Date(cluster.facts.now));
}

/** Never so many that a new certificate would be due at once. */
export function renewDays(cluster: Cluster): number {
  return Math.min(cluster.desired.vars.etcd_renew_days ?? RENEW_DAYS, certDays(cluster) / 2);
}

/** A daemon as the plan has left it so far. */
export function current({ cluster }: Draft, daemon: Daemon): Daemon {
  const machine = hostFacts(cluster.facts, daemon.machine.name);
  if (!daemon.client) return memberDaemon(machine);
  return clientDaemon(machine, machine.clients.find((client) => client.name === daemon.service) ?? daemon.client);
}

export function canSign(cluster: Cluster, need: Need): boolean {
  return signerFor(cluster, need.uses[0] ?? 'server') !== undefined;
}

/**
 * Issues what `wanted` describes, or copies it where members share one. Refused where there is no CA to sign.
 * `signer` is for a CA that the members do not trust yet.
 */
export function issue(
  draft: Draft,
  host: string,
  service: string,
  wanted: Need[],
  reason: string,
  signer?: Certificate,
): boolean {
  const { cluster } = draft;
  const copies = (service === ETCD ? wanted : []).flatMap((need): Order[] => {
    const donor = donorFor(cluster, host, need, renewDays(cluster));
    return donor ? [{ ...need, ca: present(donor.leaf.signedBy[0], 'CA'), mirrors: [], from: donor.host }] : [];
  });
  const needs = wanted.filter(({ cert }) => !copies.some((copy) => copy.cert === cert));
  const unsigned = needs.filter((need) => !signer && !canSign(cluster, need));
  if (unsigned.length > 0) {
    const fix =
      'Set etcd_ca_key_file or etcd_sign_command, or put those certificates there. Or replace the CA: quorate apply redeploy-ca';
    return !draft.report(
      blocker(
        'ca-key-missing',
        host,
        `The key of a valid CA was not found, and it needs ${unsigned.map(describeNeed).join(' and ')}`,
        fix,
      ),
    );
  }
  const behind = cluster.facts.hosts.find((machine) => (machine.clockSkew ?? 0) < -CLOCK_SECONDS);
  if (behind) {
    const message = `Its clock is ${-(behind.clockSkew ?? 0)} s behind this machine's, so it would refuse new certificates`;
    draft.report(blocker('clock', behind.name, message, 'Set whichever clock is wrong.'));
  }
  const signed = needs.map((need) => ({
    ...widened(cluster, need),
    ca: present(signer ?? signerFor(cluster, need.uses[0] ?? 'server'), 'CA').fingerprint,
    mirrors: mirrorsOf(cluster, host, need),
  }));
  for (const orders of [copies, signed].filter((each) => each.length > 0))
    draft.add(issueCertificates, { host, service, orders, days: certDays(cluster) }, reason);
  return true;
}

/** kubespray keeps each host's files on every member, and would copy old ones back at its next run. */
function mirrorsOf(cluster: Cluster, host: string, { cert }: Need): string[] {
  const kubespray = keepers(cluster).filter((machine) => kubesprayFiles(machine)?.dir === posix.dirname(cert));
  // Each API server may use the first one's certificate. On a member that is a copy, and elsewhere a link.
  if (kubespray.length > 0 && namedPair(cert) && (namesHost(cert, host) || kubespray.some(({ name }) => name === host)))
    return kubespray.map(({ name }) => name).filter((name) => name !== host);
  if (!namesHost(cert, host)) return [];
  const names = cluster.desired.hosts.map((each) => each.name);
  const keepsCopies = ({ name, machine }: { name: string; machine: Daemon['machine'] }): boolean =>
    names.some((other) => other !== name && machine.pki[renamedFile(cert, { [host]: other })]);
  return managedRows(cluster)
    .filter((row) => row.name !== host && keepsCopies(row))
    .map((row) => row.name);
}

/** Reissues each of a daemon's leaves for which `why` gives a reason. */
export function reissue(
  draft: Draft,
  daemon: Daemon,
  why: (need: Need) => string | undefined,
  spares: Need[] = [],
): boolean {
  const due = needsOf(draft.cluster, current(draft, daemon)).filter(why);
  const reason = [...due, ...spares].map(why).find(Boolean);
  if (!reason) return true;
  const moves = due.every((need) => canSign(draft.cluster, need))
    ? unshare(
        draft,
        daemon,
        due.flatMap((need) => [need.cert, need.key]),
      )
    : {};
  const own = due.map((need) => ({ ...need, cert: moves[need.cert] ?? need.cert, key: moves[need.key] ?? need.key }));
  return issue(draft, daemon.machine.name, daemon.service, [...own, ...spares.filter(why)], reason);
}

/** Gives a daemon its own copies of those `paths` that also serve something else, and says where they are. */
export function unshare(draft: Draft, stale: Daemon, paths: string[]): Record<string, string> {
  const { machine, client, service, trustFiles } = current(draft, stale);
  const inCommon = paths.filter((path) => sharedFiles(machine).includes(path));
  // kubeasz's next run points the member at Kubernetes' CA again, so the certificates beside that must still be from it.
  const caDirs = trustFiles.filter((path) => inCommon.includes(path)).map((path) => posix.dirname(path));
  const shared = unique([...inCommon, ...paths.filter((path) => !client && caDirs.includes(posix.dirname(path)))]);
  const moves = Object.fromEntries(
    shared.map((path) => [path, posix.join(posix.dirname(path), `etcd-${posix.basename(path)}`)]),
  );
  if (shared.length === 0) return moves;
  const host = machine.name;
  const reason = `${shared[0]} also serves something else, so it is left alone`;
  const files = Object.entries(moves).filter(([, own]) => !machine.pki[own]);
  if (files.length > 0) draft.add(copyFiles, { host, from: host, files }, reason);
  const moved = (values: object): Record<string, string> =>
    Object.fromEntries(Object.entries(values).flatMap(([name, path]) => (moves[path] ? [[name, moves[path]]] : [])));
  if (client)
    draft.add(
      editClient,
      {
        host,
        client: service,
        change: moved({ caFile: client.caFile, certFile: client.certFile, keyFile: client.keyFile }),
      },
      reason,
    );
  else draft.add(editConfig, { host, renames: {}, changes: moved(machine.etcd?.settings ?? {}) }, reason);
  return moves;
}
