import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { expectNothingToDo } from '../e2e/support.js';
import type { Host, Lab } from '../lab/index.js';
import { type Watched, watch } from '../support/watch.js';
import { BLOWS, type Blow } from './blows.js';
import { type Scene, STORIES } from './stories.js';

/** How long a host stays off, or cut off, if the run does not end sooner. */
const FAULT_MS = 8000;
/** Before the operator runs the command again, hosts have booted and an election is over. */
const BREATHER_MS = 3000;

/** One story in one lab: runs that are struck, each going on from the last, and then one that is left alone. */
export class Trial {
  /** How many runs met each kind of trouble. */
  readonly counts: Record<string, number> = {};
  readonly transcript: string[] = [];
  steps = 0;
  private finished = false;
  private outage = false;

  private constructor(
    private readonly lab: Lab,
    private readonly scene: Scene,
  ) {}

  static async play(lab: Lab, story: string, trouble: (trial: Trial) => Promise<unknown>) {
    const scene = await (STORIES[story] as (typeof STORIES)[string])(lab);
    const trial = new Trial(lab, scene);
    const writer = scene.rewinds ? undefined : await scene.cluster.startWriter();
    try {
      await trouble(trial);
      if (!trial.finished) await trial.end(trial.start(), 'the last run');
      expect(trial.finished, 'the last run has finished the job').to.equal(true);
      await scene.cluster.assertHealthy(scene.hosts);
      await scene.check?.();
      await expectNothingToDo(lab, scene.inventory);
      const writes = await writer?.stop();
      const whole = scene.outage || trial.outage ? { lost: 0 } : { lost: 0, failed: 0 };
      if (writes) expect(writes, JSON.stringify(writes)).to.include(whole);
      return { ...trial, acknowledged: writes?.acknowledged ?? 0 };
    } catch (error) {
      throw new Error(`${(error as Error).message}\n\n${trial.transcript.join('\n')}`, { cause: error });
    }
  }

  /** A rerun repeats some staging, so the place to stop is counted from the plan's end. */
  async stopAfterEveryStep() {
    for (let left = Number.POSITIVE_INFINITY; left > 1 && !this.finished; ) {
      const run = this.start();
      const step = await run.at(({ number, total }) => total - number < left);
      run.child.kill('SIGINT');
      const beside = run.begun().length;
      // Ctrl-C may come too late for a short step, and is put off while a voter that was added waits for its start.
      const overshot = () => run.begun().length > beside && run.ended().includes(step?.number ?? 0);
      const killed = (await run.when(overshot)) && run.child.kill('SIGKILL');
      await this.end(run, killed ? 'Ctrl-C, then SIGKILL' : 'Ctrl-C');
      if (this.finished) return;
      if (!step || !(killed || /Interrupted after/.test(run.output()))) throw new Error('A rerun failed');
      left = step.total - run.ended().length;
      this.count('after-step');
    }
  }

  /** Deals the blows in turn, one to a run, and gives those that the job ended too soon for. */
  async strike(names: string[], random: () => number): Promise<string[]> {
    const todo = [...names];
    // How much of the first plan is still to come at each blow.
    const places = names.map(() => 0.1 + 0.9 * random()).sort((a, b) => b - a);
    for (let name = todo[0]; name && !this.finished; name = todo[0]) {
      const blow = BLOWS[name] as Blow;
      const { strike, mend } = await blow.prepare(this.lab, this.scene, () => run);
      const run = this.start();
      const place = places[names.length - todo.length] ?? 1;
      const step = await run.at(
        ({ number, total, summary }) =>
          total - number < place * (this.steps || total) && (blow.during?.test(summary) ?? true),
      );
      const delay = blow.during ? random() * 40 : random() ** 2 * 800;
      const struck = step && (await Promise.race([sleep(delay, true), run.done.then(() => false)]));
      if (struck) {
        // Held still meanwhile, as on a busy machine the blow could land many steps later.
        run.child.kill('SIGSTOP');
        await strike(this.lab.hosts.find((host) => host.name === step.host) ?? (this.lab.hosts[1] as Host));
        run.child.kill('SIGCONT');
        this.outage ||= blow.outage === true;
        this.count(name);
        todo.shift();
        await Promise.race([run.done, sleep(FAULT_MS)]);
      }
      await mend();
      await this.end(run, struck ? `${name}, ${Math.round(delay)} ms into step ${step.number}` : 'not struck');
      if (struck && this.finished) this.count('ridden-out');
      if (!struck && !this.finished) throw new Error('A rerun failed');
      if (/This is a fault in quorate/.test(run.output())) throw new Error('A run ended with no advice');
      if (blow.outage) await sleep(BREATHER_MS);
    }
    return todo;
  }

  private start(): Watched {
    return watch(this.lab, this.scene.inventory, this.scene.args);
  }

  private async end(run: Watched, how: string) {
    const { code } = await run.done;
    this.steps ||= run.begun()[0]?.total ?? 0;
    this.finished = code === 0;
    this.transcript.push(`=== ${how}: exit ${code}\n${run.output()}`);
    if (!this.finished) await this.scene.betweenRuns?.();
  }

  private count(name: string) {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }
}

/** Numbers from 0 to 1 that depend on the text alone. */
export function seeded(text: string): () => number {
  let drawn = 0;
  return () => createHash('sha256').update(`${text} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}
