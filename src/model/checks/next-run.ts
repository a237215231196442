// What the next run of autobase or Pigsty would do to the cluster as it is, and what to do first.

import { posix } from 'node:path';
import { type Cluster, managedRows } from '../cluster/cluster.js';
import { STATE_DIR } from '../facts/intent.js';
import { blocker, type Finding, warning } from '../plan.js';
import { CA_NAME_PREFIX } from '../tls/ca-change.js';
import {
  clientDaemons,
  type Daemon,
  daemonName,
  keyBeside,
  leafAt,
  memberDaemon,
  memberDaemons,
  sharedFiles,
} from '../tls/daemons.js';
import { lacking, memberAddresses, sharedCertificatePath, sharers } from '../tls/shared-certificate.js';
import { issuers, signerFor } from '../tls/trust.js';
import { listed, unique } from '../words.js';

export function nextRunFindings(cluster: Cluster): Finding[] {
  return [...unsharedNames(cluster), ...autobaseWouldMakeCa(cluster), ...pigstyHasOtherCa(cluster)];
}

function unsharedNames(cluster: Cluster): Finding[] {
  const { installer } = cluster.desired;
  const first = installer?.name === 'autobase' ? installer.firstHost : undefined;
  const short = sharers(cluster)
    .filter(({ row }) => row.name === (first ?? row.name))
    .map(({ row, need }) => ({ row, need, missing: lacking(cluster, row, need, memberAddresses(cluster)) }))
    .find(({ missing }) => missing.length > 0);
  if (!short) return [];
  const message = `autobase's next run may copy its ${short.need.cert} to every member, and it does not name ${listed(short.missing)}`;
  const how = signerFor(cluster, 'server')
    ? 'quorate apply'
    : 'set etcd_ca_key_file and apply, or quorate apply redeploy-ca';
  return [
    warning(
      'installer-next-run',
      short.row.name,
      message,
      `Before that run, give the members one that names them all: ${how}`,
    ),
  ];
}

/** Where autobase looks for the CA's key, if its first host is a member. */
export function caKeyPlace(cluster: Cluster): { host: string; path: string } | undefined {
  const { installer } = cluster.desired;
  if (installer?.name !== 'autobase' || !sharedCertificatePath(cluster)) return undefined;
  const first = managedRows(cluster).find(({ name }) => name === installer.firstHost);
  const [path] = first ? memberDaemon(first.machine).trustFiles.flatMap(keyBeside) : [];
  return path ? { host: installer.firstHost, path } : undefined;
}

/** When it adds a member, autobase writes its CA anew unless both the key and the name are its own. */
function autobaseWouldMakeCa(cluster: Cluster): Finding[] {
  const { desired, facts } = cluster;
  const { installer } = desired;
  if (!sharedCertificatePath(cluster) || (installer?.name === 'autobase' && installer.keepsCertificates)) return [];
  const [cas, place] = [issuers(cluster), caKeyPlace(cluster)];
  const keyless =
    place && !facts.caKeys.some(({ ca, host, path }) => cas.includes(ca) && host === place.host && path === place.path);
  if (!keyless && !ownCaInUse(cluster)) return [];
  const why = keyless ? `the CA's key is not at ${place.path} on ${place.host}` : 'the CA is not one that it has named';
  return [
    warning(
      'installer-next-run',
      null,
      `autobase's add_node.yml would give the members certificates that they refuse, as ${why}`,
      'Before you run it, set etcd_tls_cert_regenerate=false in the inventory. From then on, add etcd members with quorate.',
    ),
  ];
}

function ownCaInUse(cluster: Cluster): string | undefined {
  return issuers(cluster)
    .map((ca) => cluster.facts.certificates[ca]?.commonName)
    .find((name) => name?.startsWith(CA_NAME_PREFIX));
}

export function isPigstys(cluster: Cluster): boolean {
  const leaves = memberDaemons(cluster).flatMap(({ machine, leaves }) =>
    leaves.map(({ cert }) => leafAt(cluster.facts, machine, cert)),
  );
  return cluster.desired.installer?.name === 'Pigsty' || leaves.some((leaf) => leaf?.organizations.includes('pigsty'));
}

/** Pigsty gives PostgreSQL, Patroni and vip-manager one certificate. It is PostgreSQL's own, so it is left to Pigsty. */
export function leftToPigsty(cluster: Cluster): Daemon[] {
  if (!isPigstys(cluster)) return [];
  return clientDaemons(cluster).filter(
    ({ machine, leaves, client }) =>
      client?.platform !== 'declared' && leaves.some(({ cert }) => sharedFiles(machine).includes(cert)),
  );
}

/** Nor can those clients be given another CA. */
export function caIsPigstysAlone(cluster: Cluster): Finding[] {
  const clients = leftToPigsty(cluster).map(daemonName);
  if (clients.length === 0) return [];
  const message = `Pigsty's CA cannot be replaced for etcd alone: PostgreSQL has the same certificate files as ${listed(clients)}`;
  const fix = `If you have its key, run quorate beside files/pki/ca or set etcd_ca_key_file: new certificates then take no new CA.
    To replace it, put another in files/pki/ca, and let Pigsty issue everything anew, with etcd.yml and pgsql.yml -t pg_cert.`;
  return [blocker('ca-shared', null, message, fix)];
}

function pigstyCaDir({ desired: { installer } }: Cluster): string | undefined {
  return installer?.name === 'Pigsty' ? installer.caDir : undefined;
}

function pigstyHasOtherCa(cluster: Cluster): Finding[] {
  const name = ownCaInUse(cluster);
  if (!name || !isPigstys(cluster)) return [];
  const keys = cluster.facts.caKeys.filter(({ ca }) => cluster.facts.certificates[ca]?.commonName === name);
  // The operator has fetched the key, as advised.
  if (keys.some(({ host }) => host === null)) return [];
  return [pigstyWouldUndo(cluster, name, unique(keys.map(({ host }) => host ?? undefined)).sort()[0])];
}

/** `holder` is a host with the key of the CA that quorate makes, or has made. */
export function pigstyWouldUndo(cluster: Cluster, commonName: string, holder = 'a member'): Finding {
  const dir = pigstyCaDir(cluster) ?? 'files/pki/ca';
  // A CA that is only planned is named for the time of the run that makes it.
  const exists = Object.values(cluster.facts.certificates).some((ca) => ca.commonName === commonName);
  const files = exists
    ? `${posix.join(STATE_DIR, 'ca', commonName)}.crt and .key`
    : `the new CA and its key in ${STATE_DIR}/ca`;
  return warning(
    'installer-next-run',
    null,
    `Pigsty's next run would put the CA in ${dir} back on the members, and lock out the clients that have the new one`,
    `${exists ? 'Before' : 'After this plan and before'} that run, keep a copy of that directory, and copy ${files} from ${holder} into it as ca.crt and ca.key.
    All of Pigsty's services then get their certificates from the new CA. To leave those as they are, run etcd.yml only with --skip-tags etcd_cert.`,
  );
}
