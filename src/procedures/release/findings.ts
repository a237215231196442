// What stands in the way of an upgrade or a downgrade, and what its operator should know.

import { obstaclesTo, withArchiveOf } from '../../model/checks/release-path.js';
import { knownFaults } from '../../model/checks/versions.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { minorAfter, minorOf, minorsAhead } from '../../model/facts/version.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { carryOver } from '../../model/releases/carry.js';
import { faultsOf, has, seriesOf } from '../../model/releases/lookup.js';
import { cannotReplay, installedOn } from '../../model/releases/state.js';
import { declaredSettings } from '../../model/settings/declared.js';
import { listed } from '../../model/words.js';

export type Direction = 'upgrade' | 'downgrade';

/** `rows` are the members that are to get the release `target`. */
export function findingsOn(cluster: Cluster, rows: HostRow[], target: string, direction: Direction): Finding[] {
  const wrong = rows.flatMap((row) => wrongWay(row, target, direction));
  if (wrong.length > 0) return wrong;
  const changesMinor = rows.some(({ answer }) => answer && minorsAhead(target, answer.version) !== 0);
  return [
    ...rows.flatMap(inContainer),
    ...(direction === 'upgrade' ? obstaclesTo(cluster, target) : noWayDown(cluster, target)),
    ...(changesMinor ? unstartedJoiners(cluster) : []),
    ...(changesMinor && direction === 'upgrade' ? caveats(target) : []),
    ...rows.flatMap((row) => declaredForOldRelease(row, target)),
    ...rows.flatMap(installedTooSoon),
    ...faultsOfTarget(target),
    ...outOfReach(cluster, target),
    ...rows.flatMap(sharedProgram),
    ...installerWouldUndo(cluster, target),
  ];
}

function inContainer({ name, machine }: HostRow): Finding[] {
  const fix = 'Change the image with the tool that installed it.';
  return machine.etcd?.binary ? [] : [blocker('owned-elsewhere', name, 'Its etcd runs in a container', fix)];
}

function wrongWay({ name, answer }: HostRow, target: string, direction: Direction): Finding[] {
  const ahead = answer ? minorsAhead(target, answer.version) : 0;
  if (direction === 'upgrade' ? ahead >= 0 : ahead <= 0) return [];
  const [other, way] = direction === 'upgrade' ? (['downgrade', 'back'] as const) : (['upgrade', 'on'] as const);
  const message = `It runs ${answer?.version}, and ${direction} cannot go ${way} to ${minorOf(target)}`;
  return [blocker('upgrade-path', name, message, `That is the work of ${other}. ${withArchiveOf(other, target)}`)];
}

function noWayDown({ version, rows }: Cluster, target: string): Finding[] {
  const [farthest] = rows.flatMap(({ answer }) => (answer && minorsAhead(answer.version, target) > 1 ? [answer] : []));
  if (farthest) {
    const message = `etcd cannot go from ${farthest.version} straight back to ${target}`;
    const next = minorAfter(farthest.version, -1);
    const fix = `Downgrade to ${next} first. ${withArchiveOf('downgrade', seriesOf(next)?.newest ?? next)}`;
    return [blocker('upgrade-path', null, message, fix)];
  }
  if (!version || minorsAhead(version, target) <= 0 || has(version, 'downgrade')) return [];
  const message = `Every member runs ${minorOf(version)}, which has no protocol for going back to ${minorOf(target)}`;
  const fix = `Restore a snapshot from before the upgrade onto hosts with etcd ${minorOf(target)}: see docs/upgrades.md.`;
  return [blocker('upgrade-path', null, message, fix)];
}

/** The inventory is not quorate's to edit, and the next converge would fail on it, or undo what was carried over. */
function declaredForOldRelease({ host, machine, answer }: HostRow, to: string): Finding[] {
  if (!answer || !machine.etcd) return [];
  const declared = declaredSettings(host);
  const { before, after } = carryOver({ ...machine.etcd.settings, ...declared }, { from: answer.version, to });
  const changes = { ...before, ...after };
  const names = Object.keys(changes).filter((name) => name in declared && declared[name] !== changes[name]);
  if (names.length === 0) return [];
  const successors = Object.entries(changes).flatMap(([name, value]) => (value ? [`\`${name}: ${value}\``] : []));
  const then = successors.length > 0 ? ` Afterwards you can declare ${listed(successors)}.` : '';
  const message = `etcd_settings has ${listed(names)}, which must change for etcd ${minorOf(to)}`;
  return [
    blocker(
      'setting-unknown',
      null,
      message,
      `Take that out of etcd_settings, and the plan carries over what the files have.${then}`,
    ),
  ];
}

/** A raft snapshot takes a restart, which must be on the release that the member runs. */
function installedTooSoon({ name, machine, answer }: HostRow): Finding[] {
  const installed = installedOn(machine);
  if (!answer || !installed || minorsAhead(installed, answer.version) <= 0 || !cannotReplay(installed, machine.stores))
    return [];
  const message = `It runs ${answer.version} with ${installed} installed, which cannot replay the v2 requests in its log`;
  return [
    blocker(
      'v2-in-use',
      name,
      message,
      `Put etcd ${answer.version} back as ${machine.etcd?.binary}, and run the same command again.`,
    ),
  ];
}

/** The leader leaves the cluster version as it is for as long as any member does not tell its own. */
function unstartedJoiners({ rows }: Cluster): Finding[] {
  const message = 'It has been added and does not run, so etcd would not change the cluster version';
  const fix = 'Finish its join: quorate apply\n    Or call that off: quorate apply abandon';
  return rows.flatMap(({ name, host, member, verdict, up }) =>
    member && !up && (verdict === 'joining' || member.learner)
      ? [blocker('voter-down', host ? name : null, message, fix)]
      : [],
  );
}

function caveats(target: string): Finding[] {
  const series = seriesOf(target);
  if (!series) {
    const message = `This release of quorate knows nothing of etcd ${minorOf(target)}, so it checks no floor and carries no setting over`;
    return [
      warning('upgrade-caveat', null, message, "Read etcd's guide to that upgrade first, or use a later quorate."),
    ];
  }
  const { caveat } = series;
  if (!caveat) return [];
  return [warning('upgrade-caveat', null, `etcd ${minorOf(target)} ${caveat.what}`, caveat.advice)];
}

/** Those that quorate's own work meets, and those that put data at stake and that a patch release mends. */
function faultsOfTarget(target: string): Finding[] {
  const grave = faultsOf(target).filter(({ kind, patched }) => kind === 'data' && patched);
  const fix = `Prefer an archive of ${seriesOf(target)?.newest}.`;
  return [
    ...knownFaults(target),
    ...grave.map(({ what }) => warning('known-fault', null, `etcd ${target} ${what}`, fix)),
  ];
}

function outOfReach({ rows }: Cluster, target: string): Finding[] {
  const fix = 'Restore SSH to it, and run the same command again.';
  return rows
    .filter(({ machine, answer }) => machine?.unreachable && answer && answer.version !== target)
    .map(({ name, answer }) =>
      warning('host-unreachable', name, `It cannot be reached, so it stays on ${answer?.version}`, fix),
    );
}

function sharedProgram({ name, machine }: HostRow): Finding[] {
  const others = machine.clients.filter(({ platform }) => platform === 'etcd-events').map((client) => client.name);
  if (others.length === 0) return [];
  const message = `If ${listed(others)} runs ${machine.etcd?.binary} too, it gets the new release at its next start, unchecked`;
  return [
    warning(
      'upgrade-caveat',
      name,
      message,
      'Plan the same for that cluster before this one, and apply it right after.',
    ),
  ];
}

function installerWouldUndo({ desired: { installer } }: Cluster, target: string): Finding[] {
  if (!installer) return [];
  const message = `The next run of ${installer.name} may install the etcd and the settings that its own variables name`;
  return [warning('installer-next-run', null, message, `Set its version of etcd to ${target} before that run.`)];
}
