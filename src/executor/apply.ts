import type { Writable } from 'node:stream';
import type { Consistency } from '../discovery/hashes.js';
import type { Cluster } from '../model/cluster/cluster.js';
import { messageOf, QuorateError, Refusal } from '../model/errors.js';
import { STANDARD_OUTPUT } from '../model/facts/destination.js';
import type { Plan, PlannedStep, Risk } from '../model/plan.js';
import { makeKeysAhead } from '../pki/new-keys.js';
import { refuseLimit } from '../planner/limit.js';
import { makePlan } from '../planner/plan.js';
import type { SavedPlan } from '../planner/plan-file.js';
import { basisOf, desiredFor, readPlan, revalidate } from '../planner/plan-file.js';
import type { Playbook } from '../planner/playbook.js';
import { DEFAULT_PLAYBOOK, loadPlaybook } from '../planner/playbook.js';
import { isReadOnly, loadOwnRoles, rolesOf } from '../planner/roles.js';
import type { Status } from '../planner/status.js';
import { statusOf } from '../planner/status.js';
import { stepKind } from '../planner/step-kinds.js';
import type { Run, Task } from './execute.js';
import { allEnded, execute } from './execute.js';
import { refuseBlockers, refuseRisks, refuseSecretsInCommands, refuseWithoutLock } from './gates.js';
import { Recorder } from './history/recorder.js';
import { Lock } from './lock.js';
import { compareIfChanged, lookAgain } from './look-again.js';
import { noting, type StepOutcome } from './outcomes.js';
import { proveWrite } from './prove-write.js';
import type { Options } from './session.js';
import { Session } from './session.js';
import { signAhead } from './sign-ahead.js';

export interface ApplyOptions extends Options {
  /** A built-in name or a path. The default is `converge`. */
  playbook?: string;
  /** What `plan` returned, or the path of a saved plan. Its steps are run and no others, unless it is stale. */
  plan?: SavedPlan | string;
  /** The risks that are accepted. A plan with any other is refused. */
  allow?: readonly Risk[];
  /** Only plan. */
  check?: boolean;
  /** Gets the plan, with or without a blocker, before anything else is done with it. */
  onPlan?(plan: Plan, status: Status): void;
  /** Asked once the plan has passed the gates. Unless it gives true, nothing is changed. */
  confirm?(plan: Plan): boolean | Promise<boolean>;
  /** Called as the first step is about to run. It may give a function that shows steps, and must run each. */
  onStart?(plan: Plan): Promise<Run['show']> | undefined;
  /** Gets what is worth saying outside any step. */
  onNotice?(text: string): void;
  /** Called once the steps have run, or one has failed. */
  onEnd?(result: Applied): void;
  /** With `dest=-`, it is called before any host is contacted, and gives the stream for the snapshot. */
  openOutput?(): Writable;
  /** Ends the run at the next point where it is safe to pause. */
  signal?: AbortSignal;
}

export interface Applied {
  plan: Plan;
  /** The steps that have run to their end. */
  done: PlannedStep[];
  /** How each step of the plan has ended, in the plan's order. */
  outcomes: StepOutcome[];
  ms: number;
  /** The cluster as the second look found it. */
  status?: Status;
  /** After a change of membership: whether the voters' key-value hashes agree. */
  consistency?: Consistency;
  /** Whether the cluster was seen to commit a write. A backup does not try one. */
  committed: boolean;
  /** The path of the run log. */
  log?: string;
}

/**
 * Takes the lock, plans, carries the plan out, and shows that the cluster commits a write.
 * It rejects with a `Refusal` if nothing was changed, and otherwise with a `QuorateError`.
 */
export async function apply(options: ApplyOptions = {}): Promise<Applied> {
  const saved = options.plan === undefined ? undefined : await readPlan(options.plan);
  if (saved && options.playbook && options.playbook !== saved.playbook) {
    throw new QuorateError(
      `${typeof options.plan === 'string' ? options.plan : 'That'} is a plan of ${saved.playbook}, not of ${options.playbook}`,
      'Leave the playbook out: the saved plan names it.',
    );
  }
  const playbook = saved?.definition ?? loadPlaybook(options.playbook ?? DEFAULT_PLAYBOOK);
  await loadOwnRoles(playbook);
  refuseLimit(playbook, options.limit);

  // Steps are never run on facts from a file.
  return Session.with(
    { ...options, cluster: options.cluster ?? saved?.desired.cluster, facts: undefined },
    async (session) => {
      if (saved) session.desired = desiredFor(saved, session.desired, session.extraVars);
      refuseSecretsInCommands(session);
      const output =
        session.desired.vars.dest === STANDARD_OUTPUT && !options.check ? options.openOutput?.() : undefined;
      if (!options.check) begin(session, playbook, options);
      try {
        const { plan, cluster } = await passGates(session, playbook, saved, options);
        const outcomes = plan.steps.map((): StepOutcome => ({ outcome: 'not-run' }));
        const result: Applied = { plan, done: [], outcomes, ms: 0, committed: false, log: session.log.path };
        if (options.check) return result;
        if (plan.steps.length > 0) await carryOut(session, playbook, cluster, result, { ...options, output });
        else result.committed = await proveWrite(session, playbook, cluster, cluster);
        return result;
      } catch (error) {
        session.log.write('error', { message: messageOf(error) });
        throw error;
      }
    },
  );
}

function begin(session: Session, playbook: Playbook, { onNotice }: ApplyOptions): void {
  const wholeHosts = rolesOf(playbook).some((role) => role.needsWholeHosts);
  if (!isReadOnly(playbook)) session.lock = new Lock(session.desired.hosts, { wholeHosts });
  try {
    session.log.open();
  } catch (error) {
    onNotice?.(`This run leaves no log: ${messageOf(error)}. Set XDG_STATE_HOME to a directory that can be written.`);
  }
  session.log.write('run', { playbook: playbook.source, hosts: session.desired.hosts.map((host) => host.name) });
}

async function passGates(
  session: Session,
  playbook: Playbook,
  saved: SavedPlan | undefined,
  { allow = [], check, onPlan, confirm }: ApplyOptions,
): Promise<{ plan: Plan; cluster: Cluster }> {
  const cluster = await session.look(playbook);
  const made = saved ? revalidate(saved, saved, cluster, playbook) : makePlan(cluster, playbook);
  // Callbacks get copies, so that what runs is what has passed the gates.
  onPlan?.(structuredClone(made), statusOf(cluster));
  const { risks, findings, steps } = made;
  session.log.write('plan', { clusterId: cluster.id, risks, findings, steps: steps.length });
  refuseBlockers(made);
  if (check || steps.length === 0) return { plan: made, cluster };
  refuseRisks(made, allow);
  refuseWithoutLock(session.lock, made, cluster);
  if (!confirm) return { plan: made, cluster };

  if ((await confirm(structuredClone(made))) !== true)
    throw new Refusal('Not confirmed. Nothing was changed.', 'Answer y to apply the plan.');
  // The question may have stood for a long while.
  const now = await session.look(playbook);
  const was = { clusterId: cluster.id ?? null, basis: basisOf(cluster, made) };
  const stop = revalidate(made, was, now, playbook).findings.find(({ severity }) => severity === 'blocker');
  if (stop) throw new Refusal(stop.message, stop.fix);
  return { plan: made, cluster: now };
}

async function carryOut(
  session: Session,
  playbook: Playbook,
  start: Cluster,
  result: Applied,
  { onStart, onEnd, onNotice, signal, output }: ApplyOptions & Pick<Run, 'output'>,
): Promise<void> {
  const { fleet, lock, log } = session;
  const began = performance.now();
  makeKeysAhead(result.plan.steps.flatMap(({ kind, params }) => stepKind(kind).keys?.(params) ?? []));
  const signed = await signAhead(result.plan.steps, start, onNotice);
  const logSignal = (): void => log.write('signal', { signal: messageOf(signal?.reason) });
  signal?.addEventListener('abort', logSignal);
  const recorder = isReadOnly(playbook) ? undefined : new Recorder(session, result.plan, start, onNotice);
  let end: Cluster | undefined;
  let succeeded = false;
  try {
    const display = (await onStart?.(structuredClone(result.plan))) ?? runQuietly;
    const show: Run['show'] = async (tasks) => {
      await recorder?.before(tasks.map(({ step }) => step));
      await display(tasks.map((task) => noting(result.outcomes, task)));
    };
    const run = { fleet, lock, log, show, done: result.done, interrupted: signal, output, notice: onNotice, signed };
    const expected = await execute(result.plan.steps, start, run);
    end = await lookAgain(session, playbook, start, expected);
    result.status = statusOf(end);
    result.committed = await proveWrite(session, playbook, start, end);
    result.consistency = await compareIfChanged(session, start, end, onNotice);
    log.write('done', { ms: Math.round(performance.now() - began) });
    succeeded = true;
  } finally {
    await recorder?.finish(succeeded ? 'succeeded' : howItStopped(result, signal), result.outcomes, end);
    signal?.removeEventListener('abort', logSignal);
    result.ms = performance.now() - began;
    onEnd?.(result);
  }
}

function howItStopped({ outcomes }: Applied, signal: AbortSignal | undefined): 'interrupted' | 'failed' {
  const has = (wanted: StepOutcome['outcome']): boolean => outcomes.some(({ outcome }) => outcome === wanted);
  return signal?.aborted && has('not-run') && !has('failed') ? 'interrupted' : 'failed';
}

function runQuietly(tasks: Task[]): Promise<void> {
  return allEnded(tasks.map((task) => task.work(() => {})));
}
