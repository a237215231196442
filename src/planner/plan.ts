import { ROLES } from '../../roles/index.js';
import type { Role, Use } from '../../roles/role.js';
import { verdictsThatStop } from '../model/checks/verdicts.js';
import { type Cluster, tally } from '../model/cluster/cluster.js';
import type { Desired } from '../model/facts/desired.js';
import { present } from '../model/facts/facts.js';
import { isBlocked, type Plan, RISKS, warning } from '../model/plan.js';
import { count } from '../model/words.js';
import { controllerOf } from '../owners/index.js';
import { underController } from '../owners/roles.js';
import { PlanDraft, Stuck } from './draft.js';
import type { Playbook } from './playbook.js';

export interface PlanOptions {
  /** For the look after an apply: leave out roles that act each time they are asked to. */
  again?: boolean;
}

/** Hands the cluster from role to role. Nothing is read or changed. */
export function makePlan(cluster: Cluster, playbook: Playbook, { again = false }: PlanOptions = {}): Plan {
  const draft = new PlanDraft(cluster);
  const controller = controllerOf(cluster.facts);
  try {
    for (const { role: usual, use, patterns } of usesOf(playbook, cluster.desired)) {
      const role = controller ? underController(controller, usual, rolesOf(playbook)) : usual;
      if (again && role.once?.(use.vars)) continue;
      if (!role.tolerant && draft.report(...verdictsThatStop(draft.cluster))) break;
      if (use.hosts.length === 0) {
        draft.report(
          warning(
            null,
            `No host matches "${patterns}" for role ${role.name}`,
            'Name hosts or groups among those that quorate contacts.',
          ),
        );
      }
      role.plan(draft, use);
    }
  } catch (error) {
    if (!(error instanceof Stuck)) throw error;
  }
  const { voters, survives } = tally(draft.cluster);
  if (voters % 2 === 0 && voters > 0 && voters !== tally(cluster).voters && !isBlocked(draft)) {
    const message = `The cluster will have ${voters} voters, an even number, and survive no more failures than with ${count(voters - 1, 'voter')}`;
    draft.report(warning(null, message, 'Add or remove one more member.'));
  }
  return planOf(draft, playbook.source, { voters, survives });
}

function planOf(draft: PlanDraft, playbook: string, afterwards: Plan['afterwards']): Plan {
  const findings = [...draft.findings].sort(
    (a, b) => Number(b.severity === 'blocker') - Number(a.severity === 'blocker'),
  );
  const risks = RISKS.filter((risk) => findings.some((finding) => finding.risk === risk));
  return { formatVersion: 1, playbook, risks, findings, steps: isBlocked(draft) ? [] : draft.steps, afterwards };
}

/** The `unless` commands that discovery must run for a playbook. */
export function checksOf(playbook: Playbook, desired: Desired): { host: string; command: string }[] {
  return usesOf(playbook, desired).flatMap(({ role, use }) => role.checks?.(use) ?? []);
}

export function rolesOf(playbook: Playbook): Role[] {
  return playbook.roles.map(({ role }) =>
    present(
      ROLES.find((each) => each.name === role),
      `role ${role}`,
    ),
  );
}

function usesOf(playbook: Playbook, desired: Desired): { role: Role; use: Use<object>; patterns: string }[] {
  return rolesOf(playbook).map((role, i) => {
    const { hosts: patterns = ['all'], vars = {} } = playbook.roles[i] ?? {};
    const picked = desired.hosts.filter((host) => {
      const is = (name: string): boolean => name === 'all' || name === host.name || host.groups.includes(name);
      const marked = (mark: string): string[] =>
        patterns.filter((each) => each.startsWith(mark)).map((each) => each.slice(1));
      return patterns.some(is) && marked('&').every(is) && !marked('!').some(is);
    });
    return { role, use: { vars, hosts: picked.map((host) => host.name) }, patterns: patterns.join() };
  });
}
