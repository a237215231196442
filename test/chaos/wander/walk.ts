// A seeded random walk on real hosts: runs of any playbook, stopped or not, among edits and faults.
import type { Lab } from '../../lab/index.js';
import { Dice } from './dice.js';
import { EVENTS } from './events.js';
import { Judge } from './judge.js';
import { mend } from './mend.js';
import { Operator } from './operator.js';
import { RUNS } from './runs.js';
import { World } from './world.js';

export interface Move {
  weight: number;
  /** Says what it did, or nothing if it cannot be made now. */
  make(walk: Walk, dice: Dice): Promise<string | undefined>;
}

export interface WalkOptions {
  seed: string;
  moves: number;
  verbose?: boolean;
}

const MOVES = { ...RUNS, ...EVENTS };
/** After so many moves, the operator follows quorate's advice to a healthy cluster. */
const MEND_EVERY = 10;
/** How many of the last commands are shown with a failure. */
const SHOWN = 6;

export class Walk {
  readonly operator: Operator;
  moves = 0;
  private readonly counts: Record<string, number> = {};
  /** How much of the operator's transcript has been printed, with --verbose. */
  private printed = 0;

  private constructor(
    readonly world: World,
    readonly judge: Judge,
    private readonly options: WalkOptions,
  ) {
    this.operator = new Operator(world, judge);
  }

  /** Prints each move, and the counts. Throws at the first harm. */
  static async take(lab: Lab, options: WalkOptions): Promise<void> {
    const world = await World.create(lab);
    const walk = new Walk(world, new Judge(world, await world.cluster.startWriter()), options);
    try {
      await walk.judge.look();
      while (walk.moves < options.moves) {
        walk.moves++;
        await walk.report(() => walk.move());
        await walk.judge.look();
        if (walk.moves % MEND_EVERY === 0 || walk.moves === options.moves) await walk.report(() => walk.followAdvice());
      }
    } catch (error) {
      const last = walk.operator.transcript.slice(options.verbose ? walk.printed : -SHOWN).join('\n\n');
      throw new Error(`${last}\n\nMove ${walk.moves}: ${(error as Error).message}`, { cause: error });
    } finally {
      console.table(Object.fromEntries(Object.entries({ ...walk.counts, ...walk.judge.counts }).sort()));
    }
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** Each move has dice of its own, so that one that goes otherwise in a second walk does not change all the rest. */
  private async move(): Promise<string> {
    const dice = new Dice(`${this.options.seed} wander ${this.moves}`);
    for (;;) {
      const name = dice.weighted(MOVES);
      const did = await MOVES[name].make(this, dice);
      if (did === undefined) continue;
      this.count(name in RUNS ? `apply ${name}` : `event: ${name}`);
      return name in RUNS ? did : `${name} ${did}`;
    }
  }

  private async followAdvice(): Promise<string> {
    const done = await mend(this);
    this.count('mended by advice');
    return `follow the advice: ${done.join('; ')}`;
  }

  private async report(work: () => Promise<string>): Promise<void> {
    const began = Date.now();
    const line = (await work()).replaceAll(`${this.world.lab.dir}/`, '');
    if (this.options.verbose) for (const entry of this.operator.transcript.slice(this.printed)) console.log(entry);
    this.printed = this.operator.transcript.length;
    console.log(`${String(this.moves).padStart(4)} ${line} [${((Date.now() - began) / 1000).toFixed(1)} s]`);
  }
}
