import { ROLES } from '../../roles/index.js';
import type { Role, Use } from '../../roles/role.js';
import { alarmFindings } from '../model/checks/alarms.js';
import { forceFlagFindings, leftAlone, quorumFindings } from '../model/checks/health.js';
import { kubernetesInstallerWarnings } from '../model/checks/kubernetes-installers.js';
import { nearMissFindings } from '../model/checks/near-misses.js';
import { nextRunFindings } from '../model/checks/next-run.js';
import { unfinishedDowngrade } from '../model/checks/release-path.js';
import { serviceCatalogFindings } from '../model/checks/service-catalog.js';
import { verdictsThatStop } from '../model/checks/verdicts.js';
import { type Cluster, tally } from '../model/cluster/cluster.js';
import type { Desired } from '../model/facts/desired.js';
import type { Intent } from '../model/facts/intent.js';
import { sameWork } from '../model/facts/intent.js';
import type { Finding } from '../model/plan.js';
import { asWarning, blocker, isBlocked, type Plan, warning } from '../model/plan.js';
import { count } from '../model/words.js';
import { ownerOf } from '../owners/index.js';
import { PROCEDURES, procedureOf } from '../procedures/index.js';
import { RESUME_PHASE, resumeOwnPauses } from '../procedures/patroni-pause/index.js';
import { inPhase } from '../procedures/phases.js';
import type { Procedure } from '../procedures/procedure.js';
import { rebuild } from '../procedures/rebuild/index.js';
import { goesOnWithRebuild, rebuildInTheWay } from '../procedures/rebuild/state.js';
import { openWork } from '../procedures/standing.js';
import { forgottenTemporaryVoters } from '../procedures/temporary-voter/index.js';
import { unpackSnapshot } from '../steps/unpack-snapshot.js';
import { PlanDraft, Stuck } from './draft.js';
import { stepsBeyondLimit } from './limit.js';
import type { Playbook } from './playbook.js';
import { isReadOnly, rolesOf } from './roles.js';

export interface PlanOptions {
  /** For the look after an apply: leave out roles that act each time they are asked to. */
  again?: boolean;
}

interface Cast {
  role: Role;
  use: Use<object>;
  patterns: string;
}

/** Hands the cluster from role to role. Nothing is read or changed. */
export function makePlan(cluster: Cluster, playbook: Playbook, { again = false }: PlanOptions = {}): Plan {
  const draft = new PlanDraft(cluster);
  const all = usesOf(playbook, cluster.desired);
  const controlled = ownerOf(cluster).instead !== undefined;
  const cast = all.filter(({ role }) => !(controlled && role.doneByController));
  const playing = cast.filter(({ role, use }) => !(again && role.once?.(use.vars)));
  try {
    if (!draft.report(...objectionsToPlaybook(cluster, playbook))) {
      playRoles(draft, playing);
      for (const { role, use } of playing) if (!isBlocked(draft)) role.finish?.(inPhase(draft, 'Clean up'), use);
      if (!controlled)
        closeProcedures(
          draft,
          cluster,
          cast.flatMap(({ role }) => role.procedures ?? []),
        );
      // A paused Patroni does not fail over, so any playbook that may change a host ends an earlier run's pause.
      if (!isBlocked(draft) && !isReadOnly(playbook)) resumeOwnPauses(inPhase(draft, RESUME_PHASE));
      draft.report(...stepsBeyondLimit(cluster, draft.steps));
    }
  } catch (error) {
    if (!(error instanceof Stuck)) throw error;
  }
  const beginsAnew = draft.steps.some(({ kind }) => kind === unpackSnapshot.kind);
  if (draft.risks.includes('data-loss') && !beginsAnew) draft.report(...goesOnWithRebuild(cluster));
  if (!isBlocked(draft)) draft.report(...warningsAtTheEnd(cluster, draft.cluster));
  draft.report(...nearMissFindings(cluster.desired));
  const { voters, survives } = tally(draft.cluster);
  return planOf(draft, playbook.source, { voters, survives });
}

function objectionsToPlaybook(cluster: Cluster, playbook: Playbook): Finding[] {
  const roles = rolesOf(playbook);
  const { name, instead, owns = `${name} owns these members` } = ownerOf(cluster);
  if (!instead) {
    // A tolerant role judges unfinished work itself, and one that goes on with a rebuild is not in its way.
    const exempt = roles.every((role) => role.tolerant) || roles.some((role) => role.procedures?.includes(rebuild));
    return exempt ? [] : rebuildInTheWay(cluster);
  }
  const refused = roles.find((role) => role.job || !ROLES.includes(role));
  if (refused) {
    const fix = refused.job ? instead[refused.job] : 'See docs/controllers.md for what quorate does here.';
    return [blocker('owned-elsewhere', null, `${owns}, and role ${refused.name} would work behind its back`, fix)];
  }
  const addsVoter = cluster.desired.vars.etcd_temporary_voter && !roles.every((role) => role.readOnly);
  return addsVoter
    ? [blocker('owned-elsewhere', null, `${owns}, so no temporary voter can be added`, 'Unset etcd_temporary_voter.')]
    : [];
}

function playRoles(draft: PlanDraft, cast: Cast[]): void {
  for (const { role, use, patterns } of cast) {
    if (!role.tolerant && draft.report(...verdictsThatStop(draft.cluster))) return;
    if (use.hosts.length === 0) {
      const fix = 'Name hosts or groups among those that quorate contacts.';
      draft.report(warning('no-host-matches', null, `No host matches "${patterns}" for role ${role.name}`, fix));
    }
    role.plan(inPhase(draft, role.phase), use);
  }
}

/** Whatever the plan has opened, or its roles are there for, is finished. A plan that cannot close its own work is refused. */
function closeProcedures(draft: PlanDraft, start: Cluster, claimed: Procedure[]): void {
  const earlier = start.held.map(({ intent }) => intent);
  const isNew = (intent: Intent): boolean =>
    !earlier.some((each) => sameWork(each, intent) && each.time === intent.time);
  for (const procedure of PROCEDURES) {
    for (const intent of openWork(draft.cluster).filter(({ kind }) => kind === procedure.kind)) {
      if (!isBlocked(draft) && (isNew(intent) || claimed.includes(procedure)))
        procedure.finish(inPhase(draft, `Finish ${procedure.title(intent)}`), intent);
    }
  }
  for (const intent of isBlocked(draft) ? [] : openWork(draft.cluster).filter(isNew)) {
    const message = `The plan would begin ${procedureOf(intent).title(intent)}, and could not finish it`;
    const fix = 'Mend the cluster first: quorate apply';
    draft.report(...quorumFindings(draft.cluster), blocker('would-not-finish', null, message, fix));
  }
}

function warningsAtTheEnd(start: Cluster, end: Cluster): Finding[] {
  const findings = [
    ...alarmFindings(end),
    ...forceFlagFindings(end),
    ...leftAlone(start),
    ...nextRunFindings(end),
    ...serviceCatalogFindings(start, end),
    ...kubernetesInstallerWarnings(start, end),
    ...forgottenTemporaryVoters(end),
    ...unfinishedDowngrade(end),
  ].map(asWarning);
  const { voters } = tally(end);
  if (voters % 2 === 0 && voters > 0 && voters !== tally(start).voters) {
    const message = `The cluster will have ${voters} voters, an even number, and survive no more failures than with ${count(voters - 1, 'voter')}`;
    findings.push(warning('even-voters', null, message, 'Add or remove one more member.'));
  }
  return findings;
}

function planOf(draft: PlanDraft, playbook: string, afterwards: Plan['afterwards']): Plan {
  // Blockers come first, and then what would be lost for good.
  const grave = ({ risk }: Finding): boolean => risk === 'data-loss' || risk === 'unfenced';
  const weight = (finding: Finding): number => (finding.severity === 'blocker' ? 2 : Number(grave(finding)));
  const findings = [...draft.findings].sort((a, b) => weight(b) - weight(a));
  const { risks } = draft;
  return { formatVersion: 1, playbook, risks, findings, steps: isBlocked(draft) ? [] : draft.steps, afterwards };
}

/** The `unless` commands that discovery must run for a playbook. */
export function checksOf(playbook: Playbook, desired: Desired): { host: string; command: string }[] {
  return usesOf(playbook, desired).flatMap(({ role, use }) => role.checks?.(use) ?? []);
}

function usesOf(playbook: Playbook, desired: Desired): Cast[] {
  return rolesOf(playbook).map((role, i) => {
    const { hosts: patterns = ['all'], vars = {} } = playbook.roles[i] ?? {};
    const picked = desired.hosts.filter((host) => {
      const is = (name: string): boolean => name === 'all' || name === host.name || host.groups.includes(name);
      const marked = (mark: string): string[] =>
        patterns.filter((each) => each.startsWith(mark)).map((each) => each.slice(1));
      const within = desired.limit?.includes(host.name) ?? true;
      return within && patterns.some(is) && marked('&').every(is) && !marked('!').some(is);
    });
    return { role, use: { vars, hosts: picked.map((host) => host.name) }, patterns: patterns.join() };
  });
}
