// Old voters that cannot be stopped may come back, and with a majority they take writes beside the new cluster.

import { isIP } from 'node:net';
import { hasAddress } from '../../model/cluster/address.js';
import { aliasesOf } from '../../model/cluster/aliases.js';
import type { Cluster, HostRow, Row } from '../../model/cluster/cluster.js';
import { hostRows, voters } from '../../model/cluster/cluster.js';
import { holdsDataOf, holdsOtherCluster, isArmed } from '../../model/cluster/data.js';
import { namesKnownTo } from '../../model/cluster/identity.js';
import { intents } from '../../model/cluster/intents.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import type { HostFacts } from '../../model/facts/facts.js';
import { hostFacts } from '../../model/facts/facts.js';
import { initialMembers } from '../../model/facts/settings.js';
import { hostOf, isSpecific } from '../../model/facts/urls.js';
import type { RiskFinding } from '../../model/plan.js';
import { risk } from '../../model/plan.js';
import { casOnFile } from '../../model/tls/ca-change.js';
import { memberDaemon } from '../../model/tls/daemons.js';
import { count, listed, sameSet, unique } from '../../model/words.js';

/** The old cluster's voters by host, if its member list is known for certain. */
export function certainVoters(cluster: Cluster): string[] | undefined {
  const rows = voters(cluster);
  const names = rows.map((row) => hostOfVote(cluster, row));
  if (cluster.quorum) return names;
  // A change to the list cannot have passed a majority by, and nor can a forced cluster without `unfenced` being named.
  const witnesses = rows.filter(({ machine, member }) => machine && holdsDataOf(cluster.facts, machine, member));
  const begun = cluster.rebuild?.seeded === false ? cluster.rebuild.intent : undefined;
  // A run may have forced the seed and ended before it could note that. Its list of one then says nothing of the old voters.
  const mayBeForced = begun?.job === 'recover-quorum' && sameSet(names, [begun.host]);
  if (!cluster.guessed && !mayBeForced && witnesses.length * 2 > rows.length) return names;
  // The same holds for the list that the rebuild began with, once its fence has taken the witnesses away.
  const noted = begun?.voters;
  const fenced = noted?.filter((name) =>
    cluster.facts.hosts.some((machine) => machine.name === name && isFenced(machine)),
  );
  return noted && fenced && fenced.length * 2 > noted.length ? noted : undefined;
}

export function riskOfSecondCluster(cluster: Cluster): RiskFinding[] {
  const certain = certainVoters(cluster);
  const all = certain ?? possibleVoters(cluster);
  const beyond = all.filter((name) => isOutOfReach(cluster, name));
  const majority = beyond.length * 2 > all.length;
  if (certain ? !majority : beyond.length === 0) return riskOfRelatives(cluster);
  const message = majority
    ? `${listed(unique(beyond))} cannot be fenced. As ${beyond.length} of ${count(all.length, 'voter')} they would form a second cluster, and take writes, if they came back`
    : `${listed(unique(beyond))} cannot be fenced, and too few old members are in reach to be sure of the member list. If it has changed, what comes back could be a second cluster, and take writes`;
  return [risk('unfenced', null, message, 'Make sure that they stay off, or that etcd cannot start on them.')];
}

/** A restore gives a cluster a new ID. So another ID on a host that is left alone may be an earlier or later self. */
function riskOfRelatives(cluster: Cluster): RiskFinding[] {
  const wanted = hostRows(cluster).filter(({ host }) => host.wanted);
  const names = wanted.flatMap(({ host, machine }) => aliasesOf(host, machine));
  const cas = wanted.flatMap(({ machine }) => casOnFile(memberDaemon(machine)));
  const isRelative = ({ machine }: HostRow): boolean =>
    namesKnownTo(cluster.facts, machine).some((name) => names.includes(name)) ||
    casOnFile(memberDaemon(machine)).some((ca) => cas.includes(ca)) ||
    machine.intents.some((note) => note.kind === 'rebuild' && note.hosts?.some((name) => names.includes(name)));
  const relatives = hostRows(cluster).filter((row) => row.foreign && isRelative(row));
  if (relatives.length === 0) return [];
  const message = `The etcd on ${listed(relatives.map(({ name }) => name))} has another cluster ID, so it is left alone, but it shares members or a CA with this cluster. It may go on taking writes`;
  return [
    risk('unfenced', null, message, 'If it is an old or a restored copy of this cluster, stop and disable it first.'),
  ];
}

/** Every vote that cannot be ruled out: the last known list, and any host or name that might be missing from it. */
function possibleVoters(cluster: Cluster): string[] {
  const listedNow = cluster.rows.filter((row) => row.member).map((row) => hostOfVote(cluster, row));
  const hidden = cluster.desired.hosts
    .filter((host) => isEtcdHost(host) && hostFacts(cluster.facts, host.name).unreachable)
    .map(({ name }) => name);
  const noted = cluster.rebuild?.intent.voters ?? [];
  const others = unique([...hidden, ...noted, ...(cluster.guessed ? namesInConfigs(cluster) : [])]);
  return [...listedNow, ...others.filter((name) => !listedNow.includes(name))];
}

/** With no list to be had, the configs may still name members that the inventory does not. */
function namesInConfigs({ desired, facts, id }: Cluster): string[] {
  const hosts = desired.hosts.filter(isEtcdHost).map((host) => ({ host, machine: hostFacts(facts, host.name) }));
  const inInventory = ({ name, url }: { name: string; url: string }): boolean =>
    hosts.some(
      ({ host, machine }) =>
        machine.etcd?.settings.name === name ||
        aliasesOf(host, machine).some((alias) => alias === name || alias === hostOf(url)),
    );
  return hosts
    .filter(({ host, machine }) => host.wanted && !holdsOtherCluster(facts, machine, id))
    .flatMap(({ machine }) => initialMembers(machine.etcd?.settings ?? {}))
    .filter((entry) => isSpecific(hostOf(entry.url)) && !inInventory(entry))
    .map(({ name }) => name);
}

/** A temporary voter's vote lies on the host that runs it. */
function hostOfVote(cluster: Cluster, { name, member }: Row): string {
  const temporary = intents(cluster, 'temporary-voter').find(({ peerUrl }) => member?.peerUrls.includes(peerUrl));
  return temporary?.host ?? name;
}

function isOutOfReach(cluster: Cluster, name: string): boolean {
  const machine = cluster.facts.hosts.find((each) => each.name === name);
  if (!machine || machine.unreachable || !cluster.desired.hosts.some((host) => host.name === name && isEtcdHost(host)))
    return true;
  const row = cluster.rows.find((each) => each.machine === machine);
  if (!row?.member || holdsDataOf(cluster.facts, machine, row.member) || isFenced(machine)) return false;
  // The host has the member's name and not its data. Unless it has the address too, the member may be another machine.
  const addresses = row.member.peerUrls.map(hostOf).filter((host) => isIP(host) && isSpecific(host));
  return row.up || (addresses.length > 0 && !addresses.some((ip) => hasAddress(machine, ip)));
}

function isFenced(machine: HostFacts): boolean {
  return machine.etcd !== undefined && !isArmed(machine);
}
