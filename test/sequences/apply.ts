// One `quorate apply --yes`, with every risk that the plan names allowed, played on the world under the judge's eye.
import { excuse, pointsAtOtherCluster } from './blame.js';
import type { Inventory } from './inventory.js';
import type { Judge } from './judge.js';
import { look } from './look.js';
import type { Product } from './product.js';
import { checkRolling } from './rolling.js';
import { guard, play, quorumFor, type Run, StepError } from './steps.js';
import { Failure, type Story } from './story.js';
import { ipIn, majorityOf, votersOf, type World } from './world.js';

/** All that one sequence plays with. */
export interface Scene {
  product: Product;
  world: World;
  inventory: Inventory;
  judge: Judge;
  story: Story;
}

export interface Command {
  playbook: string;
  vars?: Record<string, unknown>;
  /** `at` is a fraction of the way through the plan's steps, or through those of these kinds if it has any. */
  stop?: { at: number; after?: string[]; killed?: boolean };
  unstamped?: boolean;
}

export interface Advice {
  host: string | null;
  message: string;
  fix: string;
}

export interface Outcome {
  ended: 'done' | 'nothing to do' | 'stopped' | 'refused' | 'failed' | 'declined';
  advice: Advice[];
}

export function commandText({ playbook, vars = {} }: Command): string {
  return [`apply ${playbook}`, ...Object.entries(vars).map(([name, value]) => `-e ${name}=${value}`)].join(' ');
}

export function apply(scene: Scene, command: Command, inventory = scene.inventory): Outcome {
  const { story } = scene;
  const listing = [...inventory.groups].map(([host, groups]) => `${host}:${groups.join('+')}`).join(' ');
  const whose = inventory.owner === 'ours' ? '' : "with the other cluster's inventory: ";
  story.tell(`${whose}${commandText(command)}  [${listing}${inventory.clusterId ? ` id=${inventory.clusterId}` : ''}]`);
  const outcome = attempt(scene, command, inventory);
  story.count(`applies that ended "${outcome.ended}"`, command.playbook);
  story.tell(`    ${outcome.ended}`);
  for (const { message, fix } of ['refused', 'failed'].includes(outcome.ended) ? outcome.advice : []) {
    story.tell(`    ! ${message.split('\n')[0]}\n      > ${fix.replaceAll('\n', ' ')}`);
  }
  return outcome;
}

export function statusAdvice({ product, world, inventory }: Scene): Advice[] {
  return product.statusFindings(inventory.desired({}), look(world, inventory, {}, []));
}

function planOf({ product, world }: Scene, { playbook, vars = {} }: Command, inventory: Inventory, again = false) {
  const desired = inventory.desired(vars);
  const facts = look(world, inventory, vars, product.checks(playbook, desired));
  try {
    return product.plan(playbook, desired, facts, again);
  } catch (error) {
    // An error with a fix is the product's way to turn down its input.
    if (!error.fix) throw new Failure(`the planner throws: ${error.message}`, error.stack);
    return { steps: [], findings: [{ severity: 'blocker', host: null, message: error.message, fix: error.fix }] };
  }
}

const blockersOf = (plan) => plan.findings.filter(({ severity }) => severity === 'blocker');

function attempt(scene: Scene, command: Command, inventory: Inventory): Outcome {
  const { world, story, judge } = scene;
  const plan = planOf(scene, command, inventory);
  const { steps, findings } = plan;
  if (pointsAtOtherCluster(inventory)) {
    excuse(story, 'the inventory points at the other cluster');
    return { ended: 'declined', advice: [] };
  }
  if (blockersOf(plan).length > 0) return { ended: 'refused', advice: blockersOf(plan) };
  if (steps.length === 0) return { ended: 'nothing to do', advice: findings };
  const hidden = steps.flatMap(({ risks }) => risks).find((risk) => !plan.risks.includes(risk));
  if (hidden) throw new Failure('a step has a risk that the plan does not name', hidden);
  const run: Run = { world, inventory, clusterId: plan.clusterId, cas: new Map(), unstamped: command.unstamped };
  const unlocked = needsMajority(steps) ? lockRefusal(run) : undefined;
  if (unlocked) return { ended: 'refused', advice: [unlocked] };

  for (const risk of plan.risks) story.count('risks allowed', risk);
  if (plan.risks.length > 0) story.tell(`    --allow ${plan.risks.join()}`);
  const earlier = new Set(leftovers(run).keys());
  const judged = judge.watch(run, steps);
  const last = lastStep(steps, command);
  for (const step of steps) {
    run.killed = step === last && command.stop.killed;
    story.tell(`    - ${step.host ?? 'cluster'}: ${step.summary}${run.killed ? ' (killed)' : ''}`);
    story.count('steps played', step.kind);
    try {
      guard(run, step);
      checkRolling(scene, run, plan, step, command.vars?.limit as string[]);
      judged(step, () => play(run, step));
    } catch (error) {
      if (!(error instanceof StepError)) throw error;
      story.count('steps that failed', step.kind);
      return { ended: 'failed', advice: [{ host: step.host, message: error.message, fix: error.fix }] };
    }
    if (step === last) return { ended: 'stopped', advice: [] };
  }
  checkClosed(scene, command, run, earlier, plan.clusterId);
  return { ended: 'done', advice: findings };
}

function lastStep(steps, { stop }: Command) {
  if (!stop) return undefined;
  const marked = steps.filter(({ kind }) => stop.after?.includes(kind));
  const among = marked.length > 0 ? marked : steps;
  return among[Math.floor(stop.at * among.length)];
}

/** A backup takes no lock. Disaster recovery and calling work off make do with the hosts that there are. */
function needsMajority(steps): boolean {
  const kinds = steps.map(({ kind }) => kind);
  const recovering = ['download-snapshot', 'fence-member', 'force-new-cluster', 'install-restored-data'];
  const callingOff = ['clear-intent', 'set-aside-note', 'discard-unpacked', 'start-member'];
  if (kinds.some((kind) => recovering.includes(kind))) return false;
  return kinds[0] === 'start-member' || !kinds.every((kind) => callingOff.includes(kind));
}

/** An apply takes a lock on the hosts of a majority of the voters. */
function lockRefusal(run: Run): Advice | undefined {
  const quorum = quorumFor(run);
  if (!quorum?.services.some(({ host }) => run.inventory.reaches(host))) return undefined;
  const { log } = quorum.leader.data;
  const hosts = run.inventory.hosts().filter((host) => run.inventory.reaches(host));
  const held = votersOf(log).filter(({ id, peerUrls: [url] }) =>
    hosts.some(({ etcd, ip }) => etcd.data?.memberId === id || ip === ipIn(url)),
  );
  if (held.length >= majorityOf(log)) return undefined;
  const fix = 'Restore SSH to more members. If they are lost for good: quorate apply recover-quorum';
  return { host: null, message: 'The lock needs the hosts of a majority of the voters', fix };
}

/** Unfinished work on the hosts within reach: each intent and each temporary voter's unit, with its name. */
function leftovers({ inventory }: Run): Map<object, string> {
  const found = new Map();
  for (const host of inventory.hosts().filter((each) => inventory.reaches(each))) {
    for (const intent of Object.values(host.intents)) found.set(intent, `the intent ${intent.kind}`);
    if (host.temporary.unit) found.set(host.temporary.unit, 'a temporary voter');
  }
  return found;
}

/** A run that has begun some work and left it open must not pass its second look, which is what reports success. */
function checkClosed(scene: Scene, command: Command, run: Run, earlier: Set<object>, clusterId?: string): void {
  const [, what] = [...leftovers(run)].find(([left]) => !earlier.has(left)) ?? [];
  if (!what) return;
  const pinned = run.inventory.clusterId;
  if (run.clusterId !== clusterId) run.inventory.clusterId = undefined;
  const again = planOf(scene, command, run.inventory, true);
  run.inventory.clusterId = pinned;
  if (again.steps.length > 0 || blockersOf(again).length > 0) return;
  throw new Failure(`${command.playbook} reports success and leaves ${what}`);
}
