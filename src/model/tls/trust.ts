import { isIP } from 'node:net';
import type { Cluster } from '../cluster/cluster.js';
import { rowOf } from '../cluster/cluster.js';
import type { Certificate, Facts } from '../facts/facts.js';
import { type Leaf, trustFileOf } from '../facts/settings.js';
import { perText } from '../memo.js';
import { unique } from '../words.js';
import { caChange, casOnFile, membersInStep } from './ca-change.js';
import { adoptedCas, givenCas, isBehindCommand } from './company-ca.js';
import {
  asRestarted,
  certsIn,
  type Daemon,
  daemonName,
  daemons,
  ETCD,
  isSameDaemon,
  leafAt,
  loaded,
  memberDaemons,
} from './daemons.js';

export const DAY_MS = 86_400_000;

const timeOf = perText(Date.parse);

export function daysLeft(facts: Facts, certificate: Certificate): number {
  return (timeOf(certificate.notAfter) - timeOf(facts.now)) / DAY_MS;
}

export function daysFrom(time: string, days: number): string {
  return new Date(Date.parse(time) + days * DAY_MS).toISOString();
}

export function inDate(facts: Facts, certificate: Certificate | undefined): certificate is Certificate {
  return certificate !== undefined && daysLeft(facts, certificate) > 0;
}

export function accepts(facts: Facts, trusted: string[], leaf: Certificate | undefined): boolean {
  return (
    inDate(facts, leaf) && leaf.signedBy.some((ca) => trusted.includes(ca) && inDate(facts, facts.certificates[ca]))
  );
}

export function covers(certificate: Pick<Certificate, 'ips' | 'dnsNames'>, host: string): boolean {
  if (isIP(host)) return certificate.ips.includes(host);
  const names = certificate.dnsNames.map((name) => name.toLowerCase());
  return names.includes(host) || names.includes(host.replace(/^[^.]+/, '*'));
}

function trustFile(daemon: Daemon, use: Leaf['use']): string | undefined {
  return daemon.client
    ? daemon.client.caFile
    : trustFileOf(daemon.machine.etcd?.settings ?? {}, use === 'peer' ? 'peer' : 'client');
}

/** Each handshake that would fail, in words. etcd reads its leaves at every handshake; clients only at their start. */
export function refusals(cluster: Cluster, members: Daemon[], clients: Daemon[]): string[] {
  const judges = { peer: members, client: members, server: clients, spare: [] };
  return [...members, ...clients].flatMap((daemon) =>
    daemon.leaves.flatMap((leaf) => {
      const certificate = presented(cluster.facts, daemon, leaf);
      return judges[leaf.use]
        .filter((judge) => !isSameDaemon(judge, daemon) && trustFile(judge, leaf.use) !== undefined)
        .filter((judge) => !accepts(cluster.facts, loaded(judge, trustFile(judge, leaf.use)), certificate))
        .map((judge) => `${daemonName(judge)} would refuse the ${leaf.use} certificate of ${daemonName(daemon)}`);
    }),
  );
}

function acceptsLeaf({ facts }: Cluster, judge: Daemon, daemon: Daemon, use: Leaf['use']): boolean {
  const [leaf, file] = [daemon.leaves.find((each) => each.use === use), trustFile(judge, use)];
  return !leaf || !file || accepts(facts, loaded(judge, file), presented(facts, daemon, leaf));
}

function presented(facts: Facts, daemon: Daemon, leaf: Leaf): Certificate | undefined {
  const [held] = daemon.client ? loaded(daemon, leaf.cert) : certsIn(daemon.machine, leaf.cert);
  return held === undefined ? undefined : facts.certificates[held];
}

/** Whether two members accept each other's peer certificates, under the CAs that they have loaded. */
export function shakeHands(cluster: Cluster, a: Daemon, b: Daemon): boolean {
  return acceptsLeaf(cluster, a, b, 'peer') && acceptsLeaf(cluster, b, a, 'peer');
}

/** Whether a running member would refuse this member's peer certificate. */
export function isRefusedByAPeer(cluster: Cluster, member: Daemon): boolean {
  // One that waits for a restart of its own is judging by files that have been replaced.
  const waits = ({ machine }: Daemon): boolean => machine.owed[ETCD] !== undefined && !rowOf(cluster, machine.name).up;
  return membersInStep(cluster).some(
    (judge) =>
      judge.running && !waits(judge) && !isSameDaemon(judge, member) && !acceptsLeaf(cluster, judge, member, 'peer'),
  );
}

/** Whether this client can shake hands with none of the running members. */
export function isShutOut(cluster: Cluster, client: Daemon): boolean {
  return !memberDaemons(cluster).some(
    (member) =>
      member.running &&
      acceptsLeaf(cluster, member, client, 'client') &&
      acceptsLeaf(cluster, client, member, 'server'),
  );
}

/** The CAs that vouch for the members' own certificates, of one use or of any. */
export function issuers(cluster: Cluster, use?: Leaf['use']): string[] {
  const leaves = membersInStep(cluster).flatMap(({ machine, leaves }) =>
    leaves.filter((leaf) => !use || leaf.use === use).map((leaf) => leafAt(cluster.facts, machine, leaf.cert)),
  );
  return unique(leaves.flatMap((leaf) => leaf?.signedBy ?? []));
}

/** The issuers on which the members' certificates depend. A root above a trusted CA is not one, unless it is trusted too. */
export function casInUse(cluster: Cluster): Certificate[] {
  const onFile = membersInStep(cluster).flatMap(casOnFile);
  const cas = issuers(cluster).flatMap((ca) => cluster.facts.certificates[ca] ?? []);
  const above = cas.filter((ca) => onFile.includes(ca.fingerprint)).flatMap((ca) => ca.signedBy);
  return cas.filter(({ fingerprint }) => onFile.includes(fingerprint) || !above.includes(fingerprint));
}

/** The CAs that most members have on file for certificates of this use. */
export function trustedFor(cluster: Cluster, use: Leaf['use']): string[] {
  const members = membersInStep(cluster).filter((daemon) => trustFile(daemon, use));
  if (members.length === 0) return issuers(cluster, use === 'peer' ? 'peer' : 'server');
  const lists = members.map((daemon) => certsIn(daemon.machine, trustFile(daemon, use)));
  const common = unique(lists.flat()).filter(
    (ca) => lists.filter((list) => list.includes(ca)).length * 2 >= lists.length,
  );
  // A server's certificate is judged by clients, whose CA need not be the one that members ask of them.
  const ofServers = use === 'server' ? issuers(cluster, use).filter((ca) => !isRefusedForPeers(cluster, ca)) : [];
  return ofServers.some((ca) => common.includes(ca)) ? common : unique([...common, ...ofServers]);
}

/** Such a CA is not one for servers alone. Its certificates are left from some other cluster. */
function isRefusedForPeers(cluster: Cluster, ca: string): boolean {
  const trusted = trustedFor(cluster, 'peer');
  const vouched = [ca, ...(cluster.facts.certificates[ca]?.signedBy ?? [])].some((each) => trusted.includes(each));
  return !vouched && issuers(cluster, 'peer').includes(ca);
}

/** How a plan calls a CA. The new one's own name is long, and stands in the step that makes it. */
export function caName(cluster: Cluster, ca: string): string {
  if (ca === caChange(cluster)?.incoming) return 'the new CA';
  const { pem, commonName = '' } = cluster.facts.certificates[ca] ?? {};
  if (!pem && adoptedCas(cluster.facts, commonName)) return 'the CA of etcd_sign_command';
  return `CA ${commonName || ca.slice(0, 12)}`;
}

/** The CA to issue a certificate of this use from: one that the members trust, and that quorate can sign with. */
export function signerFor(cluster: Cluster, use: Leaf['use']): Certificate | undefined {
  const { facts } = cluster;
  const incoming = caChange(cluster)?.incoming;
  const trusted = trustedFor(cluster, use);
  const inUse = issuers(cluster, use === 'peer' ? 'peer' : 'server');
  const rank = (ca: Certificate): number =>
    (ca.fingerprint === incoming ? 2e6 : 0) + (inUse.includes(ca.fingerprint) ? 1e6 : 0) + daysLeft(facts, ca);
  const vouched = (ca: string): boolean =>
    [ca, ...(facts.certificates[ca]?.signedBy ?? [])].some((each) => trusted.includes(each));
  return unique([...behindCommand(cluster, [incoming, ...inUse]), ...facts.caKeys.map((key) => key.ca)])
    .filter((ca) => (ca === incoming ? trustedEverywhere(cluster, ca) : vouched(ca)))
    .map((ca) => facts.certificates[ca])
    .filter((ca) => inDate(facts, ca))
    .sort((a, b) => rank(b) - rank(a))[0];
}

/** Of a chain, the command is taken to sign with the lowest CA that is valid. Its answer is checked against that. */
function behindCommand(cluster: Cluster, cas: (string | undefined)[]): string[] {
  const { facts } = cluster;
  if (!cluster.desired.vars.etcd_sign_command) return [];
  const valid = unique([givenCas(facts)[0], ...cas]).filter(
    (ca) => isBehindCommand(cluster, ca) && inDate(facts, facts.certificates[ca]),
  );
  const standsAbove = (ca: string, other: string): boolean =>
    !!facts.certificates[other]?.signedBy.includes(ca) && !facts.certificates[ca]?.signedBy.includes(other);
  return valid.filter((ca) => !valid.some((other) => standsAbove(ca, other)));
}

/** On file everywhere, and loaded by each process. One whose CAs have all expired accepts nothing, so it has no say. */
function trustedEverywhere(cluster: Cluster, ca: string): boolean {
  const { facts } = cluster;
  // One that is not served now would not come back from a restart, so it gets its certificates first.
  const hasSay = (daemon: Daemon): boolean =>
    daemon.running &&
    (daemon.client
      ? cluster.quorum && !isShutOut(cluster, daemon) && !isShutOut(cluster, asRestarted(daemon))
      : !isRefusedByAPeer(cluster, daemon));
  return daemons(cluster).every((daemon) =>
    daemon.trustFiles.every((file) => {
      const [onFile, held] = [certsIn(daemon.machine, file), loaded(daemon, file)];
      if (onFile.length > 0 && !onFile.includes(ca)) return false;
      return held.includes(ca) || !(hasSay(daemon) && held.some((each) => inDate(facts, facts.certificates[each])));
    }),
  );
}

/** Where the keys of the CAs in use are. */
export function keyHolders(cluster: Cluster): (string | null)[] {
  const inUse = issuers(cluster);
  return unique(cluster.facts.caKeys.filter((key) => inUse.includes(key.ca)).map((key) => key.host));
}
