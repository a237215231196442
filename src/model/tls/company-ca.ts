// A CA that quorate has not made: the one in etcd_ca_file, or the one behind etcd_sign_command.

import type { Cluster } from '../cluster/cluster.js';
import type { Facts } from '../facts/facts.js';
import { adoptedCaPath } from '../facts/intent.js';
import { caChange } from './ca-change.js';

/** With either variable, the CA is the company's affair, and quorate makes none. */
export function makesNoCa({ desired: { vars } }: Cluster): boolean {
  return vars.etcd_sign_command !== undefined || vars.etcd_ca_file !== undefined;
}

/** The CAs in etcd_ca_file. The first is the one that signs, and the others stand above it. */
export function givenCas({ operator }: Facts): string[] {
  return operator?.ca?.certs ?? [];
}

/** The CAs that were adopted under this name, in the same order. Nothing for a CA that quorate has made. */
export function adoptedCas({ hosts }: Facts, name: string): string[] | undefined {
  const path = adoptedCaPath(name);
  return hosts.find(({ pki }) => pki[path])?.pki[path]?.certs;
}

/** Whether this CA's certificates come from etcd_sign_command, even if its key lies on some host. */
export function isBehindCommand(cluster: Cluster, ca: string): boolean {
  const { desired, facts } = cluster;
  if (!desired.vars.etcd_sign_command) return false;
  const keys = facts.caKeys.filter((key) => key.ca === ca);
  const change = caChange(cluster);
  // The command cannot be for a CA that quorate has only just made.
  if (change?.incoming === ca && !change.intent.adopted) return false;
  // While a cluster moves, the command is for the CA that it moves to.
  const meant = change?.intent.adopted && change.incoming ? change.incoming : givenCas(facts)[0];
  if (meant === undefined) return true;
  return ca === meant && !keys.some(({ host }) => host === null);
}

export function canSignWith(cluster: Cluster, ca: string): boolean {
  return cluster.facts.caKeys.some((key) => key.ca === ca) || isBehindCommand(cluster, ca);
}

/** All that a change of CA has everyone trust: the new CA, and those that came with it in etcd_ca_file. */
export function incomingCas(cluster: Cluster): string[] {
  const change = caChange(cluster);
  if (!change?.incoming) return [];
  return adoptedCas(cluster.facts, change.intent.incoming) ?? [change.incoming];
}
