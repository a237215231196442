import { isIP } from 'node:net';
import type { Cluster } from '../cluster/cluster.js';
import type { Certificate, Facts } from '../facts/facts.js';
import { type Leaf, trustFileOf } from '../facts/settings.js';
import { perText } from '../memo.js';
import { unique } from '../words.js';
import { caChange, membersInStep } from './ca-change.js';
import { certsIn, isSameParty, leafAt, loaded, memberParties, type Party, parties, partyName } from './parties.js';

const DAY = 86_400_000;

const timeOf = perText(Date.parse);

export function daysLeft(facts: Facts, certificate: Certificate): number {
  return (timeOf(certificate.notAfter) - timeOf(facts.now)) / DAY;
}

export function daysFrom(time: string, days: number): string {
  return new Date(Date.parse(time) + days * DAY).toISOString();
}

export function inDate(facts: Facts, certificate: Certificate | undefined): certificate is Certificate {
  return certificate !== undefined && daysLeft(facts, certificate) > 0;
}

export function accepts(facts: Facts, trusted: string[], leaf: Certificate | undefined): boolean {
  return (
    inDate(facts, leaf) && leaf.signedBy.some((ca) => trusted.includes(ca) && inDate(facts, facts.certificates[ca]))
  );
}

export function covers(certificate: Certificate, host: string): boolean {
  if (isIP(host)) return certificate.ips.includes(host);
  const names = certificate.dnsNames.map((name) => name.toLowerCase());
  return names.includes(host) || names.includes(host.replace(/^[^.]+/, '*'));
}

function trustFile(party: Party, use: Leaf['use']): string | undefined {
  return party.client
    ? party.client.caFile
    : trustFileOf(party.site.etcd?.settings ?? {}, use === 'peer' ? 'peer' : 'client');
}

/** Each handshake that would fail, in words. etcd reads its leaves at every handshake; clients only at their start. */
export function refusals(cluster: Cluster, members: Party[], clients: Party[]): string[] {
  const judges = { peer: members, client: members, server: clients, spare: [] };
  return [...members, ...clients].flatMap((party) =>
    party.leaves.flatMap((leaf) => {
      const certificate = presented(cluster.facts, party, leaf);
      return judges[leaf.use]
        .filter((judge) => !isSameParty(judge, party) && trustFile(judge, leaf.use) !== undefined)
        .filter((judge) => !accepts(cluster.facts, loaded(judge, trustFile(judge, leaf.use)), certificate))
        .map((judge) => `${partyName(judge)} would refuse the ${leaf.use} certificate of ${partyName(party)}`);
    }),
  );
}

function acceptsLeaf({ facts }: Cluster, judge: Party, party: Party, use: Leaf['use']): boolean {
  const [leaf, file] = [party.leaves.find((each) => each.use === use), trustFile(judge, use)];
  return !leaf || !file || accepts(facts, loaded(judge, file), presented(facts, party, leaf));
}

function presented(facts: Facts, party: Party, leaf: Leaf): Certificate | undefined {
  const [held] = party.client ? loaded(party, leaf.cert) : certsIn(party.site, leaf.cert);
  return held === undefined ? undefined : facts.certificates[held];
}

/** Whether two members accept each other's peer certificates, under the CAs that they have loaded. */
export function shakeHands(cluster: Cluster, a: Party, b: Party): boolean {
  return acceptsLeaf(cluster, a, b, 'peer') && acceptsLeaf(cluster, b, a, 'peer');
}

/** Whether a running member would refuse this member's peer certificate. */
export function isRefusedByAPeer(cluster: Cluster, member: Party): boolean {
  return membersInStep(cluster).some(
    (judge) => judge.running && !isSameParty(judge, member) && !acceptsLeaf(cluster, judge, member, 'peer'),
  );
}

/** Whether this client can shake hands with none of the running members. */
export function isShutOut(cluster: Cluster, client: Party): boolean {
  return !memberParties(cluster).some(
    (member) =>
      member.running &&
      acceptsLeaf(cluster, member, client, 'client') &&
      acceptsLeaf(cluster, client, member, 'server'),
  );
}

/** The CAs that vouch for the members' own certificates, of one use or of any. */
export function issuers(cluster: Cluster, use?: Leaf['use']): string[] {
  const leaves = membersInStep(cluster).flatMap(({ site, leaves }) =>
    leaves.filter((leaf) => !use || leaf.use === use).map((leaf) => leafAt(cluster.facts, site, leaf.cert)),
  );
  return unique(leaves.flatMap((leaf) => leaf?.signedBy ?? []));
}

/** The CAs that most members have on file for certificates of this use. */
export function trustedFor(cluster: Cluster, use: Leaf['use']): string[] {
  const members = membersInStep(cluster).filter((party) => trustFile(party, use));
  if (members.length === 0) return issuers(cluster, use === 'peer' ? 'peer' : 'server');
  const lists = members.map((party) => certsIn(party.site, trustFile(party, use)));
  const common = unique(lists.flat()).filter(
    (ca) => lists.filter((list) => list.includes(ca)).length * 2 >= lists.length,
  );
  // A server's certificate is judged by clients, whose CA need not be the one that members ask of them.
  const ofServers = use === 'server' ? issuers(cluster, use) : [];
  return ofServers.some((ca) => common.includes(ca)) ? common : unique([...common, ...ofServers]);
}

/** How a plan calls a CA. The new one's own name is long, and stands in the step that makes it. */
export function caName(cluster: Cluster, ca: string): string {
  if (ca === caChange(cluster)?.incoming) return 'the new CA';
  return `CA ${cluster.facts.certificates[ca]?.commonName || ca.slice(0, 12)}`;
}

/** The CA to issue a certificate of this use from: one that the members trust, and whose key is at hand. */
export function signerFor(cluster: Cluster, use: Leaf['use']): Certificate | undefined {
  const { facts } = cluster;
  const incoming = caChange(cluster)?.incoming;
  const trusted = trustedFor(cluster, use);
  const inUse = issuers(cluster, use === 'peer' ? 'peer' : 'server');
  const rank = (ca: Certificate): number =>
    (ca.fingerprint === incoming ? 2e6 : 0) + (inUse.includes(ca.fingerprint) ? 1e6 : 0) + daysLeft(facts, ca);
  const vouched = (ca: string): boolean =>
    [ca, ...(facts.certificates[ca]?.signedBy ?? [])].some((each) => trusted.includes(each));
  return unique(facts.caKeys.map((key) => key.ca))
    .filter((ca) => (ca === incoming ? trustedEverywhere(cluster, ca) : vouched(ca)))
    .map((ca) => facts.certificates[ca])
    .filter((ca) => inDate(facts, ca))
    .sort((a, b) => rank(b) - rank(a))[0];
}

/** On file everywhere, and loaded by each process. One whose CAs have all expired accepts nothing, so it has no say. */
function trustedEverywhere(cluster: Cluster, ca: string): boolean {
  const { facts } = cluster;
  // One that is not served now would not come back from a restart, so it gets its certificates first.
  const hasSay = (party: Party): boolean =>
    party.running && (party.client ? cluster.quorum && !isShutOut(cluster, party) : !isRefusedByAPeer(cluster, party));
  return parties(cluster).every((party) =>
    party.trustFiles.every((file) => {
      const [onFile, held] = [certsIn(party.site, file), loaded(party, file)];
      const matters = hasSay(party) && held.some((each) => inDate(facts, facts.certificates[each]));
      return (onFile.length === 0 || onFile.includes(ca)) && (!matters || held.includes(ca));
    }),
  );
}

/** Where the keys of the CAs in use are. */
export function keyHolders(cluster: Cluster): (string | null)[] {
  const inUse = issuers(cluster);
  return unique(cluster.facts.caKeys.filter((key) => inUse.includes(key.ca)).map((key) => key.host));
}
