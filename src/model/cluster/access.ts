import type { Certificate, Facts, HostFacts, Member, Settings } from '../facts/facts.js';
import { clientUrlsOf, type Leaf, leavesOf, peerUrlsOf, trustFileOf, trustFilesOf, urlsOf } from '../facts/settings.js';
import { TEMPORARY_DIR } from '../facts/temporary.js';
import { formatUrl, hostOf, isSpecific, isWildcard, parseUrl } from '../facts/urls.js';
import { clientDaemon, keyBeside, leafAt, loaded, memberDaemon } from '../tls/daemons.js';
import { accepts, covers, inDate } from '../tls/trust.js';
import { unique } from '../words.js';
import { selfSignedFileOf } from './auto-tls.js';
import { type Cluster, managedRows, type Row } from './cluster.js';
import { intents } from './intents.js';

/** How to talk to a member: through which host, and with which of that host's files. */
export interface Access {
  via: string;
  url: string;
  verifyAs?: string;
  caFiles: string[];
  /** Where the certificate and key are, if not on `via`. */
  holder?: string;
  certFile?: string;
  keyFile?: string;
  /** Under `auto-tls`: the member's own certificate on `via`, which is then the only one to accept. */
  selfSignedFile?: string;
  /** Where the member tells of itself when no login can be had. */
  withoutLogin?: { metricsUrl: string; peer: Access };
}

/** From the member's own host, where even one that listens on loopback alone can be asked. */
export function localAccess(facts: Facts, machine: HostFacts): Access {
  const settings = machine.etcd?.liveSettings ?? machine.etcd?.settings ?? {};
  const url = ownListener(machine, urlsOf(settings, 'listen-client-urls')) ?? 'http://localhost:2379';
  const server = leafAt(facts, machine, settings['cert-file']);
  return {
    ...accessThrough(facts, machine, url),
    verifyAs: nameIn(server, [url, ...clientUrlsOf(settings)]),
    selfSignedFile: selfSignedFileOf(settings, 'client'),
    withoutLogin: {
      // With a port of its own for HTTP, the client port serves gRPC alone.
      metricsUrl: ownListener(machine, urlsOf(settings, 'listen-client-http-urls')) ?? url,
      peer: localPeerAccess(facts, machine, settings),
    },
  };
}

/** Which of a member's listeners to dial from its own host. `anyAddress` stands in for a wildcard. */
function ownListener(machine: HostFacts, urls: string[], anyAddress?: string): string | undefined {
  const listeners = urls.map(parseUrl).filter((url) => url.scheme.startsWith('http'));
  const bound = listeners.find((url) => machine.addresses.some((address) => address.ip === url.host));
  const url = bound ?? listeners.find((each) => !isSpecific(each.host)) ?? listeners[0];
  if (!url) return undefined;
  const loopback = url.host === '::' ? '::1' : '127.0.0.1';
  return formatUrl({ ...url, host: isWildcard(url.host) ? (anyAddress ?? loopback) : url.host });
}

/** SSH has already proved which host this is, so any name in its certificate will do. */
function nameIn(certificate: Certificate | undefined, urls: string[]): string | undefined {
  if (!certificate) return undefined;
  const { ips, dnsNames, commonName } = certificate;
  return urls.map(hostOf).find((name) => covers(certificate, name)) ?? ips[0] ?? dnsNames[0] ?? commonName;
}

function localPeerAccess(facts: Facts, machine: HostFacts, settings: Settings): Access {
  const certificate = leafAt(facts, machine, settings['peer-cert-file']);
  const advertised = peerUrlsOf(settings);
  // The peer port hangs up on a caller whose address is not in its certificate, as loopback seldom is.
  const covered = certificate && machine.addresses.find(({ ip }) => covers(certificate, ip))?.ip;
  const address = certificate && (covered ?? advertised.map(hostOf)[0]);
  const url = ownListener(machine, urlsOf(settings, 'listen-peer-urls'), address) ?? 'http://localhost:2380';
  return {
    ...asPeer(machine, url),
    verifyAs: nameIn(certificate, [url, ...advertised]),
    selfSignedFile: selfSignedFileOf(settings, 'peer'),
  };
}

/** A peer port, with the files that a host's own member uses for one. */
function asPeer({ name, etcd }: HostFacts, url: string): Access {
  const settings = etcd?.settings ?? {};
  const leaf = leavesOf(settings).findLast(({ use }) => use === 'peer');
  return { via: name, url, caFiles: trustFilesOf(settings), certFile: leaf?.cert, keyFile: leaf?.key };
}

/** A member at the URLs in the list, from another member's host. */
export function accessFromAfar(facts: Facts, via: HostFacts, member: Member): Access | undefined {
  const url = member.clientUrls.find((each) => isSpecific(hostOf(each)));
  const [peerUrl] = member.peerUrls;
  if (!url || !peerUrl) return undefined;
  return { ...accessThrough(facts, via, url), withoutLogin: { metricsUrl: url, peer: asPeer(via, peerUrl) } };
}

/** Any member's URL, with the credentials found on a member's host. */
export function accessThrough(facts: Facts, machine: HostFacts, url: string): Access {
  if (!url.startsWith('https')) return { via: machine.name, url, caFiles: [] };
  const settings = machine.etcd?.settings ?? {};
  const member = memberDaemon(machine);
  const trusted = loaded(member, trustFileOf(settings, 'client'));
  const usable = (holder: HostFacts): Leaf[] =>
    leavesOn(holder).filter((leaf) => {
      const certificate = leafAt(facts, holder, leaf.cert);
      if (!inDate(facts, certificate) || certificate.isCa || !certificate.clientAuth) return false;
      const trusts = trusted.length === 0 || accepts(facts, trusted, certificate);
      return trusts && holder.pki[leaf.key]?.keyId === certificate.keyId;
    });
  // With authentication on, etcd takes the common name as the user. One host is enough to hold root's certificate.
  const isRoot = (holder: HostFacts, path: string): boolean => leafAt(facts, holder, path)?.commonName === 'root';
  const [root] = [machine, ...facts.hosts]
    .filter((holder) => Object.keys(holder.pki).some((path) => isRoot(holder, path)))
    .flatMap((holder) => usable(holder).flatMap((leaf) => (isRoot(holder, leaf.cert) ? [{ holder, leaf }] : [])));
  const leaf = root?.leaf ?? usable(machine)[0] ?? member.leaves[0];
  const issuers = leafAt(facts, machine, settings['cert-file'])?.signedBy ?? [];
  const holding = Object.keys(machine.pki).find((path) => machine.pki[path]?.certs.some((ca) => issuers.includes(ca)));
  const caFiles = unique([...trustFilesOf(settings), holding]);
  const holder = root?.holder === machine ? undefined : root?.holder.name;
  return { via: machine.name, url, caFiles, holder, certFile: leaf?.cert, keyFile: leaf?.key };
}

/** The member's own come first. */
function leavesOn(machine: HostFacts): Leaf[] {
  const beside = Object.keys(machine.pki).flatMap((cert) =>
    keyBeside(cert).map((key): Leaf => ({ use: 'spare', cert, key })),
  );
  return [
    ...memberDaemon(machine).leaves,
    ...machine.clients.flatMap((client) => clientDaemon(machine, client).leaves),
    ...beside,
  ];
}

export function accessTo(cluster: Cluster, row: Row): Access | undefined {
  if (row.machine?.etcd && row.verdict !== 'wiped' && !row.foreign) return localAccess(cluster.facts, row.machine);
  const via = managedRows(cluster).find((each) => each.up);
  return (
    via &&
    row.member &&
    (selfSignedTemporary(cluster, row.member) ?? accessFromAfar(cluster.facts, via.machine, row.member))
  );
}

/** Under `auto-tls` a temporary voter makes certificates of its own, which only its host can vouch for. */
function selfSignedTemporary(cluster: Cluster, member: Member): Access | undefined {
  const intent = intents(cluster, 'temporary-voter').find(({ peerUrl }) => member.peerUrls.includes(peerUrl));
  const machine = cluster.facts.hosts.find(({ name }) => name === intent?.host);
  if (!machine?.etcd) return undefined;
  const settings = { ...machine.etcd.settings, 'data-dir': TEMPORARY_DIR };
  const [client, peer] = [selfSignedFileOf(settings, 'client'), selfSignedFileOf(settings, 'peer')];
  const access = accessFromAfar(cluster.facts, machine, member);
  if (!access?.withoutLogin || !(client || peer)) return undefined;
  const withoutLogin = { ...access.withoutLogin, peer: { ...access.withoutLogin.peer, selfSignedFile: peer } };
  return { ...access, selfSignedFile: client, withoutLogin };
}
