// autobase has one certificate for all members, and each of its runs copies the first host's to the others.
// So whichever member's it is, it must name them all.

import { isIP } from 'node:net';
import { shortName } from '../cluster/aliases.js';
import { blueprintFor } from '../cluster/blueprint.js';
import { type Cluster, type HostRow, hostRows, managedRows } from '../cluster/cluster.js';
import { usableName } from '../cluster/member-name.js';
import { type Certificate, hostFacts } from '../facts/facts.js';
import { trustFilesOf } from '../facts/settings.js';
import { canonicalHost, hostOf, isSpecific } from '../facts/urls.js';
import { perObject } from '../memo.js';
import { unique } from '../words.js';
import { keyBeside, leafAt, memberDaemon, memberDaemons } from './daemons.js';
import { leafProblem, type Need, needsOf } from './leaves.js';
import { covers, signerFor } from './trust.js';

/** New certificates are dated back by this much. */
const BACKDATED_MS = 3_600_000;

/** The path of that certificate, on a cluster whose certificates autobase makes. */
export const sharedCertificatePath: (cluster: Cluster) => string | undefined = perObject((cluster: Cluster) => {
  const { desired, facts } = cluster;
  const member = memberDaemons(cluster).find(({ machine }) => {
    const settings = machine.etcd?.settings ?? {};
    const leaf = leafAt(facts, machine, settings['cert-file']);
    if (!leaf || settings['cert-file'] !== settings['peer-cert-file']) return false;
    if (leaf.organizations.some((name) => name.toLowerCase() === 'autobase')) return true;
    const caKeys = trustFilesOf(settings).flatMap(keyBeside);
    const signsInPlace = facts.caKeys.some(({ host, path }) => host !== null && caKeys.includes(path));
    return desired.installer?.name === 'autobase' && signsInPlace && settings['cert-file']?.endsWith('/tls/server.crt');
  });
  return member?.machine.etcd?.settings['cert-file'];
});

function isShared(cluster: Cluster, { cert, key, uses }: Need): boolean {
  return uses.includes('server') && cert !== key && cert === sharedCertificatePath(cluster);
}

/** The members that stay, each with its need of the shared certificate. */
export function sharers(cluster: Cluster): { row: HostRow; need: Need }[] {
  if (!sharedCertificatePath(cluster)) return [];
  return managedRows(cluster)
    .filter((row) => row.host.wanted && row.verdict !== 'joining')
    .flatMap((row) =>
      needsOf(cluster, memberDaemon(row.machine))
        .filter((need) => isShared(cluster, need))
        .map((need) => ({ row, need })),
    );
}

/** The addresses and names in the URLs of the members that stay. */
export const memberAddresses: (cluster: Cluster) => string[] = perObject((cluster: Cluster) => {
  const known = sharers(cluster);
  // Of one that is out of reach or has just been added, the member list is all that there is to go by.
  const listed = hostRows(cluster, 'unreachable', 'joining')
    .filter(({ host }) => host.wanted)
    .flatMap(({ member }) => (member ? [...member.peerUrls, ...member.clientUrls].map(hostOf) : []));
  return unique([...known.flatMap(({ need }) => need.hosts), ...listed]).filter(isSpecific);
});

/** Those of the hosts that are yet to join as well, so that one certificate does for a whole plan. */
export function addressesToShare(cluster: Cluster): string[] {
  const coming = hostRows(cluster, 'new', 'stale', 'wiped')
    .filter(({ host }) => host.wanted)
    .flatMap((row) => blueprintFor(cluster, row)?.needs ?? [])
    .filter((need) => isShared(cluster, need));
  return unique([...memberAddresses(cluster), ...coming.flatMap((need) => need.hosts)]).filter(isSpecific);
}

export function lacking(cluster: Cluster, row: HostRow, need: Need, addresses: string[]): string[] {
  const leaf = leafAt(cluster.facts, row.machine, need.cert);
  return leaf ? addresses.filter((address) => !covers(leaf, address)) : [];
}

/** The need with every member's names, if it is for the shared certificate. */
export function widened(cluster: Cluster, need: Need): Need {
  if (!isShared(cluster, need)) return need;
  const hostnames = hostRows(cluster)
    .filter(({ host }) => host.wanted)
    .flatMap(({ host, machine }) => [host.vars.etcd_member_name, machine.hostname].map(usableName))
    .flatMap((name) => (name ? [shortName(name), name].map(canonicalHost) : []));
  const { request } = need;
  const all = unique([...request.dnsNames, ...request.ips, ...hostnames, ...addressesToShare(cluster)]);
  const names = { dnsNames: all.filter((name) => !isIP(name)), ips: all.filter((name) => isIP(name)) };
  return { ...need, request: { ...request, ...names } };
}

/** Another host whose copy of the shared certificate meets the need, and would be a gain for `host`. */
export function donorFor(
  cluster: Cluster,
  host: string,
  need: Need,
  renewDays: number,
): { host: string; leaf: Certificate } | undefined {
  if (!isShared(cluster, need)) return undefined;
  const { facts } = cluster;
  // With no CA to sign a wider one, a copy that names this host is the best that can be had.
  const whole = signerFor(cluster, 'server')
    ? { ...need, hosts: unique([...need.hosts, ...addressesToShare(cluster)]) }
    : need;
  const ours = leafAt(facts, hostFacts(facts, host), need.cert);
  // A certificate with nothing wrong is being renewed, and only one that was issued just now renews it.
  const renewing = !leafProblem(cluster, hostFacts(facts, host), whole, renewDays);
  const isGain = (leaf: Certificate): boolean =>
    leaf !== ours && (!renewing || Date.parse(leaf.notBefore) >= Date.parse(facts.now) - BACKDATED_MS);
  return hostRows(cluster)
    .filter((row) => row.host.wanted && !row.foreign && !leafProblem(cluster, row.machine, whole, renewDays))
    .flatMap(({ name, machine }) => {
      const leaf = leafAt(facts, machine, need.cert);
      return leaf && isGain(leaf) ? [{ host: name, leaf }] : [];
    })
    .sort((a, b) => Date.parse(b.leaf.notBefore) - Date.parse(a.leaf.notBefore))[0];
}
