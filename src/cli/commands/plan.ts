import { Session } from '../../executor/session.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { isBlocked, type Plan } from '../../model/plan.js';
import { makePlan } from '../../planner/plan.js';
import { savePlan } from '../../planner/plan-file.js';
import { loadPlaybook } from '../../planner/playbook.js';
import { statusOf } from '../../planner/status.js';
import { EXIT } from '../exit.js';
import type { PlanOptions } from '../options.js';
import { json } from '../render/plain.js';
import { planMarkdown } from '../render/plan-markdown.js';
import { planText } from '../render/plan-text.js';

export const DEFAULT_PLAYBOOK = 'converge';

export async function plan(name: string | undefined, options: PlanOptions): Promise<number> {
  const playbook = loadPlaybook(name ?? DEFAULT_PLAYBOOK);
  return Session.with(options, async (session) => {
    refuseSecretsInCommands(session);
    const cluster = await session.look(playbook);
    const made = makePlan(cluster, playbook);
    printPlan(made, cluster, options);
    if (isBlocked(made)) return EXIT.refused;
    if (options.out) await savePlan(options.out, made, cluster, playbook, session.extraVars);
    return options.detailedExitcode && made.steps.length > 0 ? EXIT.attention : EXIT.done;
  });
}

export function printPlan(made: Plan, cluster: Cluster, { format, diff, verbose = 0 }: PlanOptions): void {
  const status = statusOf(cluster);
  const detail = { reasons: verbose >= 1, diffs: diff === true || verbose >= 2 };
  if (format === 'json') {
    const steps = made.steps.map(({ params: _, diffs, ...step }) => ({ ...step, ...(diff && { diffs }) }));
    process.stdout.write(json({ ...made, clusterId: status.clusterId, members: status.members, steps }));
  } else process.stdout.write(format === 'markdown' ? planMarkdown(made, status) : planText(made, status, detail));
}

/** Commands are printed in plans and logs, and run from a command line. */
export function refuseSecretsInCommands({ desired, secrets }: Session): void {
  for (const { name, vars } of desired.hosts) {
    const commands = [
      vars.master_install_command ?? '',
      vars.k0s_install_command ?? '',
      ...(vars.etcd_client_configs ?? []).flatMap(({ reload, health }) => [reload, health]),
    ];
    // A short password may well be an ordinary word of a command.
    if (!secrets.some((secret) => secret.length >= 8 && commands.some((command) => command.includes(secret)))) continue;
    throw new QuorateError(
      `${name}: a command in its variables holds a password`,
      'Have the command read it from a file.',
    );
  }
}
