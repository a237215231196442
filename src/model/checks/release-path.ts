// Whether a member may run another minor version than the cluster does.
import { type Cluster, type HostRow, managedRows } from '../cluster/cluster.js';
import type { StrayMember } from '../facts/stores.js';
import { atLeast, compareVersions, minorAfter, minorOf, minorsAhead } from '../facts/version.js';
import { blocker, type Finding, warning } from '../plan.js';
import { servicesLost } from '../releases/carry.js';
import { seriesOf } from '../releases/lookup.js';
import { cannotReplay, downgradeTarget, installedOn, outgrownBy, skipsV2Check } from '../releases/state.js';
import { count, listed, unique } from '../words.js';

/** Enough keys to recognise the program that wrote them. */
const KEYS_SHOWN = 5;

export function withArchiveOf(playbook: 'upgrade' | 'downgrade', version: string): string {
  return `With an archive of etcd ${version}: quorate apply ${playbook} -e etcd_archive=FILE`;
}

/** Why no member may run `target` yet, be it upgraded or a joiner. */
export function obstaclesTo(cluster: Cluster, target: string): Finding[] {
  const { version } = cluster;
  if (!version || minorsAhead(target, version) <= 0) return [];
  if (minorsAhead(target, version) > 1) {
    const message = `etcd cannot go from ${version} straight to ${target}`;
    const next = minorAfter(version, 1);
    const fix = `Upgrade to ${next} first. ${withArchiveOf('upgrade', seriesOf(next)?.newest ?? next)}`;
    return [blocker('upgrade-path', null, message, fix)];
  }
  const behind = managedRows(cluster).filter(({ answer }) => answer && minorsAhead(target, answer.version) > 0);
  return [
    ...belowFloor(cluster, target),
    ...behind.flatMap((row) => servesWhatGoes(row, target)),
    ...v2Keys(behind, target),
    ...behind.flatMap((row) => strayMembers(row, target)),
  ];
}

/** A joiner may be sent the log of any member from its start, and no plan has those write a raft snapshot for it. */
export function obstaclesToJoiner(cluster: Cluster, target: string): Finding[] {
  const obstacles = obstaclesTo(cluster, target);
  const holders = managedRows(cluster).filter(({ machine }) => cannotReplay(target, machine.stores));
  if (holders.length === 0) return obstacles;
  const message = `The log on ${listed(holders.map(({ name }) => name))} holds v2 requests, which etcd ${minorOf(target)} cannot replay`;
  return [
    ...obstacles,
    blocker('v2-in-use', null, message, `Upgrade the members first. ${withArchiveOf('upgrade', target)}`),
  ];
}

function belowFloor({ rows }: Cluster, target: string): Finding[] {
  const { release, because } = seriesOf(target)?.floor ?? {};
  if (!release) return [];
  const below = rows.filter(({ answer }) => answer && !atLeast(answer.version, release));
  if (below.length === 0) return [];
  const members = listed(below.map(({ name, answer }) => `${name} has ${answer?.version}`));
  const message = `etcd ${minorOf(target)} needs every member on ${release} or later, as ${because}: ${members}`;
  const fix = `Upgrade to the latest ${minorOf(release)} first. ${withArchiveOf('upgrade', seriesOf(release)?.newest ?? release)}`;
  return [blocker('upgrade-path', null, message, fix)];
}

/** The process counts as well as its files: a v2 request to any member goes into every member's log. */
function servesWhatGoes({ name, machine: { etcd }, answer }: HostRow, to: string): Finding[] {
  if (!etcd || !answer) return [];
  const move = { from: answer.version, to };
  const lost = [etcd.settings, etcd.liveSettings ?? {}].flatMap((each) => servicesLost(each, move));
  return unique(lost).map((setting) => {
    const fix = `Move its clients to the v3 API, and delete their v2 keys while you still can. Then put \`${setting}: null\` under etcd_settings: quorate apply`;
    return blocker(
      'v2-in-use',
      name,
      `It serves the v2 API (${setting}), which etcd ${minorOf(to)} does not have`,
      fix,
    );
  });
}

function v2Keys(rows: HostRow[], target: string): Finding[] {
  if (!seriesOf(target)?.refusesV2Keys) return [];
  const refusing = rows.filter(({ machine }) => machine.etcd && !skipsV2Check(machine.etcd));
  const keys = unique(refusing.flatMap(({ machine }) => machine.stores?.v2Keys ?? []));
  return keys.length > 0 ? [blocker('v2-in-use', null, v2KeysMessage(keys, target), V2_KEYS_FIX)] : [];
}

export function v2KeysMessage(keys: string[], target: string): string {
  return `The v2 store holds ${someOf(keys)}, on which etcd ${minorOf(target)} panics`;
}

export function someOf(keys: string[]): string {
  const more = keys.length - KEYS_SHOWN;
  return listed([...keys.slice(0, KEYS_SHOWN), ...(more > 0 ? [count(more, 'other key')] : [])]);
}

export const V2_KEYS_FIX =
  'No snapshot holds v2 keys, so copy those that you need. Delete each, with enable-v2 on, by `ETCDCTL_API=2 etcdctl rm --recursive KEY`. Or give them all up: put `v2-deprecation: write-only-skip-check` under etcd_settings, and apply that.';

const STORED_AS: Record<StrayMember['stored'], string> = {
  member: 'still lists the removed member',
  absent: 'lacks member',
  learner: 'has as a learner the voter',
  voter: 'has as a voter the learner',
};

function strayMembers({ name, machine: { stores } }: HostRow, target: string): Finding[] {
  if (!seriesOf(target)?.readsMembersFromDatabase || !stores) return [];
  const why = `etcd ${minorOf(target)} takes the members from there`;
  if (!stores.strayMembers) {
    const message = `The member list in its database could not be read, and ${why}`;
    return [warning('stray-members', name, message, 'Plan again. If this stays, keep a backup at hand.')];
  }
  if (stores.strayMembers.length === 0) return [];
  const faults = listed(stores.strayMembers.map(({ id, stored }) => `${STORED_AS[stored]} ${id}`));
  const fix = `etcd ${seriesOf(target)?.floor?.release} and later mend most of this as the members start. Once all run one: quorate apply restart
    If it stays, rebuild the member: quorate apply replace -e member=${name}`;
  return [blocker('stray-members', name, `Its database ${faults}, and ${why}`, fix)];
}

/** A start of a member whose program is older than the cluster version. */
export function outgrownProgram(cluster: Cluster, host: string): Finding[] {
  const machine = managedRows(cluster).find(({ name }) => name === host)?.machine;
  const agreed = machine && outgrownBy(cluster, machine);
  if (!agreed) return [];
  const message = `Its ${machine.etcd?.binary} is etcd ${installedOn(machine)}, which cannot start in a cluster that has moved on to ${agreed}`;
  return [blocker('version-differs', host, message, withArchiveOf('upgrade', cluster.version ?? agreed))];
}

/** etcd ends a downgrade by itself within seconds of the last member's. */
export function unfinishedDowngrade(cluster: Cluster): Finding[] {
  const target = downgradeTarget(cluster);
  const ahead = cluster.rows.filter(({ answer }) => target && answer && minorsAhead(answer.version, target) > 0);
  if (!target || ahead.length === 0) return [];
  const message = `Unfinished work: a downgrade to etcd ${target} has yet to reach ${listed(ahead.map(({ name }) => name))}`;
  const fix = `Finish it. ${withArchiveOf('downgrade', seriesOf(target)?.newest ?? target)}\n    Or call it off: quorate apply abandon`;
  return [warning('unfinished-work', null, message, fix)];
}

/** How to end a state in which the members run two minor versions. etcd may have forgotten which way they were going. */
export function waysToOneVersion(cluster: Cluster, older: string, newer: string): string {
  const [underWay] = unfinishedDowngrade(cluster);
  return (
    underWay?.fix ?? `Go on. ${withArchiveOf('upgrade', newer)}\n    Or go back. ${withArchiveOf('downgrade', older)}`
  );
}

export function mixedVersions(cluster: Cluster): Finding[] {
  const versions = unique(cluster.rows.map(({ member, answer }) => member && answer?.version)).sort(compareVersions);
  const [older, newer] = [versions[0], versions.at(-1)];
  if (!older || !newer || minorsAhead(newer, older) === 0 || downgradeTarget(cluster)) return [];
  const message = `Some members run etcd ${minorOf(older)}, and others ${minorOf(newer)}`;
  return [warning('version-differs', null, message, waysToOneVersion(cluster, older, newer))];
}
