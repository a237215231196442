// kubespray keeps its CA's key, and every host's certificates and keys, in one directory on every member. Each run
// signs on the first host of [etcd] and copies that host's files to the others, and any member may come to be first.

import { posix } from 'node:path';
import { type Cluster, managedRows } from '../cluster/cluster.js';
import type { Facts, HostFacts } from '../facts/facts.js';
import { trustFilesOf } from '../facts/settings.js';
import { unique } from '../words.js';

const LEAF_NAME = /^(member|admin|node)-(.+)(?<!-key)\.pem$/;

/** A certificate and its key, under kubespray's names. */
export interface NamedPair {
  cert: string;
  key: string;
  /** `member`, `admin` or `node`. */
  role: string;
  /** The host that it was issued for, by its name in kubespray's inventory. */
  holder: string;
}

export function namedPair(cert: string): NamedPair | undefined {
  const [, role, holder] = LEAF_NAME.exec(posix.basename(cert)) ?? [];
  return role && holder ? { cert, key: cert.replace(/\.pem$/, '-key.pem'), role, holder } : undefined;
}

/** Where a member's files are, if kubespray has laid it out. */
export function kubesprayFiles({
  etcd,
}: HostFacts): { dir: string; holder: string; ca: string; caKey: string } | undefined {
  const own = namedPair(etcd?.settings['cert-file'] ?? '');
  if (!etcd || own?.role !== 'member') return undefined;
  const dir = posix.dirname(own.cert);
  const ca = `${dir}/ca.pem`;
  return trustFilesOf(etcd.settings).includes(ca)
    ? { dir, holder: own.holder, ca, caKey: `${dir}/ca-key.pem` }
    : undefined;
}

/** The members that keep everybody's files. */
export function keepers(cluster: Cluster): HostFacts[] {
  return managedRows(cluster)
    .map((row) => row.machine)
    .filter(kubesprayFiles);
}

/** The paths that a joiner is to have too. */
export function filesKeptEverywhere(cluster: Cluster): string[] {
  return keepers(cluster).flatMap((machine) => [
    ...pairsOn(cluster.facts, machine).flatMap(({ cert, key }) => [cert, key]),
    ...unique([kubesprayFiles(machine)?.caKey]),
  ]);
}

/** The whole pairs on a member, its own among them. */
export function pairsOn(facts: Facts, machine: HostFacts): NamedPair[] {
  const dir = kubesprayFiles(machine)?.dir;
  return Object.keys(machine.pki)
    .sort()
    .flatMap((path) => (posix.dirname(path) === dir && namedPair(path)) || [])
    .filter((pair) => hasWholePair(facts, machine, pair));
}

/** The whole pairs that a member keeps for other hosts. */
export function copiesOn(facts: Facts, machine: HostFacts): NamedPair[] {
  return pairsOn(facts, machine).filter(({ cert }) => isCopy(machine, cert));
}

export function isCopy(machine: HostFacts, cert: string): boolean {
  const pair = namedPair(cert);
  const own = pair && kubesprayFiles(machine);
  return own?.dir === posix.dirname(cert) && pair?.holder !== own.holder;
}

export function hasWholePair(facts: Facts, { pki }: HostFacts, { cert, key }: NamedPair): boolean {
  const [leaf] = pki[cert]?.certs ?? [];
  const keyId = pki[key]?.keyId;
  return leaf !== undefined && keyId !== undefined && facts.certificates[leaf]?.keyId === keyId;
}

/** Whether a member has the key with which kubespray signs: that of the first CA in its `ca.pem`. */
export function holdsCaKey(facts: Facts, machine: HostFacts): boolean {
  const files = kubesprayFiles(machine);
  const signer = files && machine.pki[files.ca]?.certs[0];
  return facts.caKeys.some(({ ca, host, path }) => ca === signer && host === machine.name && path === files?.caKey);
}
