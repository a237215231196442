import type { Writable } from 'node:stream';
import { isBlocked, plan as planPlaybook, savePlan } from '../../index.js';
import type { Plan } from '../../model/plan.js';
import type { Status } from '../../planner/status.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { PlanFlags } from '../options.js';
import { json } from '../render/plain.js';
import { planData } from '../render/plan-json.js';
import { planMarkdown } from '../render/plan-markdown.js';
import { planText } from '../render/plan-text.js';

export async function plan(playbook: string | undefined, flags: PlanFlags): Promise<number> {
  const made = await planPlaybook({ ...(await libraryOptions(flags)), playbook });
  printPlan(made, made.status, flags);
  if (isBlocked(made)) return EXIT.refused;
  if (flags.out) await savePlan(flags.out, made);
  const pending = made.steps.length > 0 || made.status.alarms.length > 0;
  return flags.detailedExitcode && pending ? EXIT.attention : EXIT.done;
}

export function printPlan(
  made: Plan,
  status: Status,
  { format, diff, verbose = 0 }: PlanFlags,
  out: Writable = process.stdout,
): void {
  const detail = { reasons: verbose >= 1, diffs: diff === true || verbose >= 2 };
  if (format === 'json') out.write(json(planData(made, status, diff)));
  else out.write(format === 'markdown' ? planMarkdown(made, status) : planText(made, status, detail));
}
