import { isIP } from 'node:net';
import { hasAddress, peerAddressOf } from '../cluster/address.js';
import { shortName } from '../cluster/aliases.js';
import { type Cluster, type HostRow, hostRows } from '../cluster/cluster.js';
import { type Likeness, likenessOf } from '../facts/certificate.js';
import type { DesiredHost } from '../facts/desired.js';
import type { Certificate, HostFacts } from '../facts/facts.js';
import { clientUrlsOf, type Leaf } from '../facts/settings.js';
import { canonicalHost, hostOf, isWildcard } from '../facts/urls.js';
import { listed, renamed, unique } from '../words.js';
import { caChange } from './ca-change.js';
import { clientDaemons, type Daemon, leafAt, memberDaemons } from './daemons.js';
import { accepts, covers, daysLeft, signerFor, trustedFor } from './trust.js';

/** A certificate that a host must have. Where one file serves several uses, it is one need. */
export interface Need {
  cert: string;
  key: string;
  uses: Leaf['use'][];
  /** Names and addresses that it must cover. */
  hosts: string[];
  /** What a new one is to be like. */
  request: Request;
  /** The file whose owner and mode a new file takes. */
  like?: { host: string; cert: string; key: string };
  /** Who owns a new file that has no such model. */
  user?: string;
}

export interface Request extends Likeness {
  commonName: string;
  organizations: string[];
  dnsNames: string[];
  ips: string[];
  serverAuth: boolean;
  clientAuth: boolean;
}

/** Groups leaves by file, and asks for the names and usages of each one's model, plus `hostsFor` its uses. */
export function needsFrom(
  leaves: Leaf[],
  hostsFor: (use: Leaf['use']) => string[],
  modelOf: (leaf: Leaf) => Pick<Need, 'like'> & Pick<Request, 'commonName'> & { names: string[]; was?: Certificate },
): Need[] {
  return leaves
    .filter((leaf, i) => leaves.findIndex((other) => other.cert === leaf.cert) === i)
    .map((leaf) => {
      const uses = leaves.filter((other) => other.cert === leaf.cert).map((other) => other.use);
      const hosts = unique(uses.flatMap(hostsFor)).filter((host) => host && !isWildcard(host));
      const { like, commonName, names, was } = modelOf(leaf);
      const all = unique([...names, ...hosts]);
      // A member dials its peers and its own gateway, so both of its certificates need both usages.
      const member = uses.includes('server') || uses.includes('peer');
      const request = {
        commonName,
        organizations: was?.organizations ?? [],
        ...likenessOf(was),
        dnsNames: all.filter((name) => !isIP(name)),
        ips: all.filter((name) => isIP(name)),
        serverAuth: member || (was?.serverAuth ?? false),
        clientAuth: member || leaf.use === 'client' || (was?.clientAuth ?? true),
      };
      return { cert: leaf.cert, key: leaf.key, uses, hosts, request, like };
    });
}

export function altNames({ vars }: DesiredHost): string[] {
  return [...(vars.etcd_cert_alt_names ?? []), ...(vars.etcd_cert_alt_ips ?? [])].map(canonicalHost);
}

export function namesOf(certificate: Certificate | undefined): string[] {
  return [...(certificate?.dnsNames ?? []), ...(certificate?.ips ?? [])];
}

/** What a member or client that exists needs: its own names again, and those of its URLs. */
export function needsOf(cluster: Cluster, daemon: Daemon, leaves: Leaf[] = daemon.leaves): Need[] {
  const { machine } = daemon;
  const row = daemon.client ? undefined : hostRows(cluster).find((each) => each.name === machine.name);
  const renames = row?.relocation?.renames ?? {};
  const settings = { ...machine.etcd?.settings, ...row?.relocation?.changes };
  const listedUrls = row?.verdict === 'healthy' ? (row.member?.clientUrls ?? []) : [];
  const urls = {
    server: [...clientUrlsOf(settings), ...listedUrls],
    peer: row ? [...(row.relocation?.peerUrls ?? []), ...stillDialled(cluster, row)] : [],
    client: [],
    spare: [],
  };
  const gone = Object.keys(renames).filter((ip) => !machine.addresses.some((address) => address.ip === ip));
  return needsFrom(
    leaves,
    (use) => [...urls[use].map(hostOf), ...(use === 'server' && row ? altNames(row.host) : [])],
    (leaf) => {
      const was = leafAt(cluster.facts, machine, leaf.cert);
      const names = namesOf(was).flatMap((name) => unique([gone.includes(name) ? undefined : name, renames[name]]));
      return was ? { commonName: was.commonName, names, was } : modelForMissing(cluster, daemon, leaf.use);
    },
  );
}

/** A lost certificate is made like the one that the same program has for the same use on another host. */
/**
 * Without quorum no peer URL can be changed, so a member must be able to answer at its old one. The list may be a
 * stale one from a database, so a stopped member for which nothing can be signed is simply started.
 */
function stillDialled(cluster: Cluster, { machine, member }: HostRow): string[] {
  if (cluster.quorum || !member || !(machine.etcd?.running || signerFor(cluster, 'peer'))) return [];
  return member.peerUrls.filter((url) => hasAddress(machine, hostOf(url)));
}

function modelForMissing(
  cluster: Cluster,
  daemon: Daemon,
  use: Leaf['use'],
): ReturnType<Parameters<typeof needsFrom>[2]> {
  for (const { machine, service, leaves } of daemon.client ? clientDaemons(cluster) : memberDaemons(cluster)) {
    const leaf = leaves.find((each) => each.use === use);
    const was = leaf && service === daemon.service ? leafAt(cluster.facts, machine, leaf.cert) : undefined;
    if (!leaf || !was) continue;
    const commonName = renamed(was.commonName, counterparts(machine, daemon.machine));
    return { commonName, names: [], was, like: { host: machine.name, cert: leaf.cert, key: leaf.key } };
  }
  return { commonName: daemon.machine.name, names: [] };
}

/** What one host is called, mapped to what another is. */
function counterparts(from: HostFacts, to: HostFacts): Record<string, string> {
  const callings = ({ name, hostname = name, etcd }: HostFacts): string[] => [
    peerAddressOf(etcd?.settings ?? {}) ?? name,
    etcd?.settings.name ?? name,
    shortName(hostname),
    shortName(name),
    hostname,
    name,
  ];
  const own = callings(to);
  return Object.fromEntries(callings(from).map((each, i) => [each, own[i] ?? each]));
}

/** Why the certificate on the host does not work for the need, if it does not. */
export function leafFault(cluster: Cluster, machine: HostFacts, need: Need): string | undefined {
  const { facts } = cluster;
  const leaf = leafAt(facts, machine, need.cert);
  const keyId = machine.pki[need.key]?.keyId;
  if (!leaf || !keyId) return `${leaf ? need.key : need.cert} is missing`;
  if (keyId !== leaf.keyId) return `${need.key} is not the key of ${need.cert}`;
  if (daysLeft(facts, leaf) <= 0) return `${need.cert} expired on ${leaf.notAfter.slice(0, 10)}`;
  if (Date.parse(leaf.notBefore) > Date.parse(facts.now) + (machine.clockSkew ?? 0) * 1000 + 5000) {
    return `${need.cert} is not valid before ${leaf.notBefore}`;
  }
  const refused = need.uses.some((use) => {
    const trusted = trustedFor(cluster, use);
    return trusted.length > 0 && !accepts(facts, trusted, leaf);
  });
  if (refused) return `${need.cert} is not from a valid CA that the members trust`;
  // With no names at all, etcd skips its check of the caller.
  const missing = namesOf(leaf).length === 0 ? [] : need.hosts.filter((host) => !covers(leaf, host));
  if (missing.length > 0) return `${need.cert} does not cover ${listed(missing)}`;
  if (need.uses.some((use) => use === 'peer' || use === 'client') && !leaf.clientAuth)
    return `${need.cert} lacks clientAuth`;
  if (need.uses.some((use) => use === 'peer' || use === 'server') && !leaf.serverAuth)
    return `${need.cert} lacks serverAuth`;
  return undefined;
}

/** Why it should be replaced: a fault, a change of CA, or an expiry within `renewDays`. */
export function leafProblem(cluster: Cluster, machine: HostFacts, need: Need, renewDays: number): string | undefined {
  const { facts } = cluster;
  const leaf = leafAt(facts, machine, need.cert);
  const fault = leafFault(cluster, machine, need);
  if (fault || !leaf) return fault;
  const incoming = caChange(cluster)?.incoming;
  if (incoming && !leaf.signedBy.includes(incoming)) return `${need.cert} is from the outgoing CA`;
  const left = daysLeft(facts, leaf);
  // No leaf outlives its CA, so a new one is of use only if the CA has longer to go.
  const signer = signerFor(cluster, need.uses[0] ?? 'server');
  const gains = !signer || daysLeft(facts, signer) > left + 1;
  return left < renewDays && gains ? `${need.cert} expires on ${leaf.notAfter.slice(0, 10)}` : undefined;
}

export function describeNeed(need: Need): string {
  const usages = [need.request.serverAuth && 'serverAuth', need.request.clientAuth && 'clientAuth'].filter(Boolean);
  const names = need.hosts.length > 0 ? `names ${need.hosts.join(', ')}; ` : '';
  return `${need.cert} and ${need.key} (${names}usages ${usages.join(', ')})`;
}
