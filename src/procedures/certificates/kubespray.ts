// Leaves the members' copies of one another's files as kubespray's next run expects them.

import type { Blueprint } from '../../model/cluster/blueprint.js';
import { type HostFacts, hostFacts } from '../../model/facts/facts.js';
import { ETCD, leafAt, memberDaemon } from '../../model/tls/daemons.js';
import {
  copiesOn,
  hasWholePair,
  keepers,
  kubesprayFiles,
  type NamedPair,
  namedPair,
  pairsOn,
} from '../../model/tls/kubespray.js';
import { leafFault, needsOf } from '../../model/tls/leaves.js';
import { issuers } from '../../model/tls/trust.js';
import { copyFiles } from '../../steps/copy-files.js';
import type { Draft } from '../draft.js';
import { canSign, issue } from './issue.js';

/** With Calico there is a pair for each worker, and one command writes all the files of a step. */
const PAIRS_PER_STEP = 25;
const ON_EVERY_MEMBER = "kubespray keeps every host's certificates on every member";

/** Gives a joiner the other hosts' files. Its own go to the members as they are issued, or here if it has them already. */
export function shareFilesWithJoiner(draft: Draft, host: string, { template, needs }: Blueprint): void {
  const files = kubesprayFiles(template.machine);
  if (!files) return;
  const { facts, desired } = draft.cluster;
  const joiner = hostFacts(facts, host);
  const members = keepers(draft.cluster).filter(({ name }) => name !== host);
  const own = needs
    .filter((need) => !leafFault(draft.cluster, joiner, need))
    .flatMap(({ cert }) => namedPair(cert) ?? []);
  const offered = new Set<string>();
  for (const member of [hostFacts(facts, template.name), ...members]) {
    const pairs = pairsOn(facts, member)
      .filter(({ cert }) => !offered.has(cert) && !needs.some((need) => need.cert === cert))
      // On a control-plane host, such a file may be a link to the certificate that its API server uses.
      .filter(({ cert, role }) => !(role === 'node' && joiner.pki[cert] && joiner.clients.length > 0));
    for (const { cert } of pairs) offered.add(cert);
    copyPairs(draft, member, joiner, pairs);
  }
  for (const member of members)
    copyPairs(
      draft,
      joiner,
      member,
      own.filter(({ cert }) => !isInUse(member, cert)),
    );

  const key = facts.caKeys.find(({ ca, path }) => path === files.caKey && issuers(draft.cluster).includes(ca));
  const wanted = desired.vars.etcd_ca_hosts?.includes(host) ?? true;
  if (key?.host && wanted && joiner.pki[key.path]?.keyId !== facts.certificates[key.ca]?.keyId) {
    const reason = 'kubespray makes a new CA if the first host of [etcd] lacks the key';
    draft.add(copyFiles, { host, from: key.host, files: [[key.path, key.path]] }, reason);
  }
}

/** Replaces the copies that the outgoing CA has signed, since kubespray would hand them out at its next run. */
export function renewCopies(draft: Draft, outgoing: string[], incoming: string): void {
  const signedBy = (machine: HostFacts, { cert }: NamedPair, cas: string[]): boolean =>
    leafAt(draft.cluster.facts, machine, cert)?.signedBy.some((ca) => cas.includes(ca)) === true;
  const members = keepers(draft.cluster);
  for (const { name } of members) {
    const now = (): HostFacts => hostFacts(draft.cluster.facts, name);
    const stale = (): NamedPair[] =>
      copiesOn(draft.cluster.facts, now()).filter(
        (pair) => signedBy(now(), pair, outgoing) && !signedBy(now(), pair, [incoming]),
      );
    // An earlier run may have been stopped between one member and the next.
    for (const other of members) {
      const renewed = (pair: NamedPair): boolean =>
        hasWholePair(draft.cluster.facts, other, pair) && signedBy(other, pair, [incoming]);
      copyPairs(draft, other, now(), stale().filter(renewed));
    }
    for (const pairs of batches(stale())) {
      const leaves = pairs.map(({ cert, key }) => ({ use: 'spare' as const, cert, key }));
      const needs = needsOf(draft.cluster, memberDaemon(now()), leaves).filter((need) => canSign(draft.cluster, need));
      issue(draft, name, ETCD, needs, 'kubespray hands these out at its next run, and they are from the outgoing CA');
    }
  }
}

function isInUse({ clients }: HostFacts, cert: string): boolean {
  return clients.some(({ certFile }) => certFile === cert);
}

function copyPairs(draft: Draft, from: HostFacts, to: HostFacts, pairs: NamedPair[]): void {
  const differs = ({ cert, key }: NamedPair): boolean =>
    from.pki[cert]?.certs.join() !== to.pki[cert]?.certs.join() || from.pki[key]?.keyId !== to.pki[key]?.keyId;
  for (const batch of batches(pairs.filter(differs))) {
    const files = batch.flatMap(({ cert, key }) => [cert, key]).map((path): [string, string] => [path, path]);
    draft.add(copyFiles, { host: to.name, from: from.name, files }, ON_EVERY_MEMBER);
  }
}

function batches(pairs: NamedPair[]): NamedPair[][] {
  const count = Math.ceil(pairs.length / PAIRS_PER_STEP);
  return Array.from({ length: count }, (_, i) => pairs.slice(i * PAIRS_PER_STEP, (i + 1) * PAIRS_PER_STEP));
}
