import type { Facts, HostFacts } from '../facts/facts.js';
import { clientUrlsOf, type Leaf, trustFileOf, trustFilesOf, urlsOf } from '../facts/settings.js';
import { formatUrl, hostOf, isSpecific, isWildcard, parseUrl } from '../facts/urls.js';
import { clientDaemon, keyBeside, leafAt, loaded, memberDaemon } from '../tls/daemons.js';
import { accepts, covers, inDate } from '../tls/trust.js';
import { unique } from '../words.js';
import { type Cluster, managedRows, type Row } from './cluster.js';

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
}

/** From the member's own host, where even one that listens on loopback alone can be asked. */
export function localAccess(facts: Facts, machine: HostFacts): Access {
  const settings = machine.etcd?.liveSettings ?? machine.etcd?.settings ?? {};
  const listeners = urlsOf(settings, 'listen-client-urls')
    .map(parseUrl)
    .filter((url) => url.scheme.startsWith('http'));
  const bound = listeners.filter((url) => machine.addresses.some((address) => address.ip === url.host));
  const url =
    bound[0] ?? listeners.find((each) => !isSpecific(each.host)) ?? listeners[0] ?? parseUrl('http://localhost:2379');
  const host = isWildcard(url.host) ? (url.host === '::' ? '::1' : '127.0.0.1') : url.host;
  const server = leafAt(facts, machine, settings['cert-file']);
  // SSH has already proved which host this is, so any name in its certificate will do.
  const names = [host, ...clientUrlsOf(settings).map(hostOf)].filter((name) => server && covers(server, name));
  const verifyAs = names[0] ?? server?.ips[0] ?? server?.dnsNames[0] ?? server?.commonName;
  return { ...accessThrough(facts, machine, formatUrl({ ...url, host })), verifyAs };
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
  const url = row.member?.clientUrls.find((each) => isSpecific(hostOf(each)));
  return via && url ? accessThrough(cluster.facts, via.machine, url) : undefined;
}
