import { createInterface } from 'node:readline/promises';
import { execute } from '../../executor/execute.js';
import { Lock } from '../../executor/lock.js';
import { lookAgain } from '../../executor/look-again.js';
import { Session } from '../../executor/session.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { messageOf, QuorateError, Refusal } from '../../model/errors.js';
import { isBlocked, type Plan, type PlannedStep } from '../../model/plan.js';
import { count, listed } from '../../model/words.js';
import { makePlan, rolesOf } from '../../planner/plan.js';
import { basisOf, desiredFor, readPlan, revalidate } from '../../planner/plan-file.js';
import { loadPlaybook, type Playbook } from '../../planner/playbook.js';
import { stepKind } from '../../steps/index.js';
import { EXIT } from '../exit.js';
import type { ApplyOptions } from '../options.js';
import { showProgress } from '../render/progress.js';
import { recap } from '../render/recap.js';
import { DEFAULT_PLAYBOOK, printPlan, refuseSecretsInCommands } from './plan.js';

export async function apply(name: string | undefined, options: ApplyOptions): Promise<number> {
  const saved = options.plan ? await readPlan(options.plan) : undefined;
  if (saved && name && name !== saved.playbook) {
    throw new QuorateError(
      `${options.plan} is a plan of ${saved.playbook}, not of ${name}`,
      'Leave the playbook out: the saved plan names it.',
    );
  }
  const playbook = saved?.definition ?? loadPlaybook(name ?? DEFAULT_PLAYBOOK);
  return Session.with(options, async (session) => {
    if (saved) session.desired = desiredFor(saved, session.desired, session.extraVars);
    refuseSecretsInCommands(session);
    if (!options.check) begin(session, playbook);
    try {
      let cluster = await session.look(playbook);
      let plan = saved ? revalidate(saved, saved, cluster, playbook) : makePlan(cluster, playbook);
      printPlan(plan, cluster, options);
      session.log.write('plan', {
        clusterId: cluster.id,
        risks: plan.risks,
        findings: plan.findings,
        steps: plan.steps.length,
      });
      if (options.check || plan.steps.length === 0) return isBlocked(plan) ? EXIT.refused : EXIT.done;
      refuseRisks(plan, options);
      // Disaster recovery is for when a majority is gone.
      if (!plan.steps.some((step) => stepKind(step.kind).quorumRisk === 'data-loss'))
        session.lock?.requireMajority(cluster);
      if (!options.yes) {
        await confirm(plan);
        // The question may have stood for a long while.
        const was = { clusterId: cluster.id ?? null, basis: basisOf(cluster, plan) };
        cluster = await session.look(playbook);
        plan = revalidate(plan, was, cluster, playbook);
        const [stop] = plan.findings.filter((finding) => finding.severity === 'blocker');
        if (stop) throw new Refusal(stop.message, stop.fix);
      }
      await carryOut(session, plan, cluster, playbook);
      return EXIT.done;
    } catch (error) {
      session.log.write('error', { message: messageOf(error) });
      throw error;
    }
  });
}

function begin(session: Session, playbook: Playbook): void {
  if (!rolesOf(playbook).every((role) => role.readOnly)) session.lock = new Lock();
  try {
    session.log.open();
  } catch (error) {
    process.stderr.write(
      `This run leaves no log: ${messageOf(error)}. Set XDG_STATE_HOME to a directory that can be written.\n`,
    );
  }
  session.log.write('run', { playbook: playbook.source, hosts: session.desired.hosts.map((host) => host.name) });
}

function refuseRisks({ risks, findings }: Plan, { allow = [] }: ApplyOptions): void {
  const open = risks.filter((risk) => !allow.includes(risk));
  if (open.length === 0) return;
  const ways = findings
    .filter(({ risk }) => risk && open.includes(risk))
    .map(({ risk, fix }) => `\n    ${risk}: ${fix}`);
  throw new Refusal(
    `The plan has risk ${listed(open)}. Nothing was changed.`,
    `To accept, run again with --allow ${risks.join()}${ways.join('')}`,
  );
}

async function confirm({ steps }: Plan): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Refusal(
      'There is no terminal to ask for confirmation. Nothing was changed.',
      'Review the plan, and add --yes.',
    );
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  const answer = await Promise.race([
    prompt.question(`\nApply ${count(steps.length, 'step')}? [y/N] `).catch(() => ''),
    closed,
  ]);
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim()))
    throw new Refusal('Not confirmed. Nothing was changed.', 'Answer y to apply the plan.');
}

async function carryOut(session: Session, plan: Plan, cluster: Cluster, playbook: Playbook): Promise<void> {
  const { fleet, lock, log } = session;
  const began = performance.now();
  const done: PlannedStep[] = [];
  const interruption = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      log.write('signal', { signal });
      if (interruption.signal.aborted) {
        process.stderr.write('Stopped in the middle of a step. To go on, run the same command again.\n');
        process.exit(EXIT.error);
      }
      process.stderr.write(
        '\nStopping after this step, or once quorum is back if the plan gave it up. Press Ctrl-C again to stop at once.\n',
      );
      interruption.abort();
    });
  }
  let outcome: string[] = [];
  try {
    const show = await showProgress(plan.steps.length);
    const expected = await execute(plan.steps, cluster, {
      fleet,
      lock,
      log,
      show,
      done,
      interrupted: interruption.signal,
    });
    outcome = await lookAgain(session, playbook, cluster, expected);
    log.write('done', { ms: Math.round(performance.now() - began) });
  } finally {
    process.stdout.write(
      recap(plan.steps, done, performance.now() - began, [...outcome, ...(log.path ? [`Log: ${log.path}`] : [])]),
    );
  }
}
