// The first certificates of members and clients. They are in place before any config names them.

import { isIP } from 'node:net';
import { aliasesOf } from '../../model/cluster/aliases.js';
import { type Cluster, type HostRow, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { hostNames } from '../../model/cluster/endpoints.js';
import { likenessOf } from '../../model/facts/certificate.js';
import { type Certificate, hostFacts, type Settings } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { clientUrlsOf, leavesOf, trustFilesOf } from '../../model/facts/settings.js';
import { hostOf, isLoopback, isWildcard } from '../../model/facts/urls.js';
import { adoptedCas, canSignWith, makesNoCa } from '../../model/tls/company-ca.js';
import { certsIn, clientDaemons, ETCD, leafAt, memberDaemons } from '../../model/tls/daemons.js';
import { altNames, leafFault, type Need, needsFrom } from '../../model/tls/leaves.js';
import { listenersOn, type TlsFiles } from '../../model/tls/plain.js';
import { accepts, signerFor, trustedFor } from '../../model/tls/trust.js';
import { entryAt, sameSet, unique } from '../../model/words.js';
import { createCa } from '../../steps/create-ca.js';
import { storeCa } from '../../steps/store-ca.js';
import { writeTrust } from '../../steps/write-trust.js';
import { adoptCompanyCa } from '../ca-change/adopt.js';
import { caHosts } from '../ca-change/begin.js';
import { caDays, issue } from '../certificates/issue.js';
import type { Draft } from '../draft.js';

/** The CAs that a new trusted CA file holds, and the one that signs, if its key is at hand. */
export interface Authorities {
  trusted: string[];
  signer?: Certificate;
}

/** Those of the members that have certificates, on either port. Nothing, if none has. */
export function authoritiesInUse(cluster: Cluster): Authorities | undefined {
  if (memberDaemons(cluster).every(({ leaves }) => leaves.length === 0)) return undefined;
  const trusted = unique([...trustedFor(cluster, 'peer'), ...trustedFor(cluster, 'server')]);
  return { trusted, signer: signerFor(cluster, 'server') ?? signerFor(cluster, 'peer') };
}

/** Makes the CA that the intent names, unless it is there or the members have one, and gives its key to each CA host. */
export function ensureAuthorities(draft: Draft, { ca: commonName }: IntentOf<'enable-tls'>): Authorities {
  const inUse = authoritiesInUse(draft.cluster);
  if (inUse) return inUse;
  const own = (): Certificate | undefined => {
    const { caKeys, certificates } = draft.cluster.facts;
    return caKeys.map(({ ca }) => certificates[ca]).find((ca) => ca?.commonName === commonName);
  };
  if (adoptedCas(draft.cluster.facts, commonName) || (makesNoCa(draft.cluster) && !own())) {
    const members = managedRows(draft.cluster).map(({ name }) => name);
    const trusted = adoptCompanyCa(draft, commonName, members, true) ?? [];
    const ca = trusted.slice(0, 1).find((each) => canSignWith(draft.cluster, each));
    return { trusted, signer: entryAt(draft.cluster.facts.certificates, ca) };
  }
  const hosts = caHosts(draft.cluster);
  const [host] = hosts;
  if (host && !own())
    draft.add(createCa, { host, commonName, days: caDays(draft.cluster), asked: true }, 'the cluster has no CA');
  const signer = own();
  if (!signer) return { trusted: [] };
  const ca = signer.fingerprint;
  const holders = draft.cluster.facts.caKeys.filter((key) => key.ca === ca).map((key) => key.host);
  for (const each of hosts.filter((name) => !holders.includes(name)))
    draft.add(storeCa, { host: each, ca }, 'so that the loss of one host does not lose the key');
  return { trusted: [ca], signer };
}

/** Puts those of `files` on a member's host that it needs to start with `settings`. False if they cannot be signed. */
export function supplyMember(
  draft: Draft,
  host: string,
  { files, settings }: { files: TlsFiles; settings: Settings },
  authorities: Authorities,
): boolean {
  const { cluster } = draft;
  const row = rowOf(cluster, host);
  const needs = needsFrom(
    leavesOf(settings).filter(({ cert }) => cert === files.certFile),
    (use) => (use === 'peer' ? peerNames(row) : serverNames(cluster, row)),
    // A peer may dial from any of its addresses, and etcd hangs up on one that its certificate does not name.
    () => ({ commonName: host, names: [...hostNames(row), ...row.machine.addresses.map(({ ip }) => ip)] }),
  );
  const caFile = trustFilesOf(settings).find((path) => path === files.caFile);
  return supply(draft, { host, service: ETCD, caFile, needs }, authorities);
}

function peerNames({ member, relocation }: HostRow): string[] {
  return (relocation?.peerUrls ?? member?.peerUrls ?? []).map(hostOf);
}

/** Every name by which a client may know the member. Over plain HTTP, any name that led there would do. */
function serverNames(cluster: Cluster, { host, machine, relocation }: HostRow): string[] {
  const settings = { ...machine.etcd?.settings, ...relocation?.changes };
  const bound = listenersOn(settings, 'client').map(hostOf);
  const loopback = bound.some((each) => isWildcard(each) || isLoopback(each)) ? ['localhost', '127.0.0.1', '::1'] : [];
  const aliases = aliasesOf(host, machine);
  const inUse = clientDaemons(cluster).flatMap(({ client, machine: { resolves } }) =>
    (client?.endpoints ?? [])
      .map(hostOf)
      .filter((name) => (isIP(name) ? [name] : (resolves[name] ?? [])).some((ip) => aliases.includes(ip))),
  );
  return [...clientUrlsOf(settings).map(hostOf), ...bound, ...loopback, ...inUse, ...altNames(host)];
}

export function supplyClient(
  draft: Draft,
  { host, client, user, nameless }: { host: string; client: string; user: string; nameless?: boolean },
  { caFile, certFile: cert, keyFile: key }: TlsFiles,
  authorities: Authorities,
): boolean {
  const needs = needsFrom(
    [{ use: 'client', cert, key }],
    () => [],
    () => ({ commonName: nameless ? '' : host, names: [] }),
  ).map((need) => ({ ...need, user, request: { ...need.request, organizations: [`${client} on ${host}`] } }));
  return supply(draft, { host, service: client, caFile, needs }, authorities);
}

function supply(
  draft: Draft,
  { host, service, caFile, needs }: { host: string; service: string; caFile?: string; needs: Need[] },
  { trusted, signer }: Authorities,
): boolean {
  const { cluster } = draft;
  const machine = hostFacts(cluster.facts, host);
  // What an earlier attempt has left may be of another CA.
  const due = needs.filter(
    (need) =>
      leafFault(cluster, machine, need) || !accepts(cluster.facts, trusted, leafAt(cluster.facts, machine, need.cert)),
  );
  if (due.length > 0 && !signer) return false;
  const held = certsIn(machine, caFile);
  const isRead =
    service === ETCD && caFile !== undefined && trustFilesOf(machine.etcd?.settings ?? {}).includes(caFile);
  if (caFile && !isRead && !sameSet(held, trusted)) {
    const [add, drop] = [trusted.filter((ca) => !held.includes(ca)), held.filter((ca) => !trusted.includes(ca))];
    draft.add(writeTrust, { host, services: [], files: [caFile], add, drop }, 'it has no trusted CA yet');
  }
  // The members' cipher suites may allow only the CA's own type of key.
  const { keySpec } = likenessOf(signer);
  const alike = due.map((need) => ({ ...need, request: { ...need.request, keySpec } }));
  return due.length === 0 || issue(draft, host, service, alike, 'it has no certificate yet', signer);
}
