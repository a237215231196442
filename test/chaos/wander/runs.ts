// The moves of a walk that run quorate.
import { join } from 'node:path';
import { adviceIn, commandsIn, risksIn } from '../../e2e/advice.js';
import type { Dice } from './dice.js';
import type { Outcome, Stop } from './operator.js';
import type { Move, Walk } from './walk.js';
import { CONFIGS } from './world.js';

/** A run that waits for what will not come is killed after this, which is one more kind of interruption. */
const PATIENCE_MS = 30_000;
const OUTCOMES = { 0: 'done', 1: 'failed', 3: 'refused', 137: 'killed' };

/** It restarts only a member that runs, and none that would force a new cluster: that harm would be the command's. */
const RESTART = `grep -qs FORCE_NEW_CLUSTER ${CONFIGS} || systemctl try-restart --no-block etcd`;

/** Any step can be hit. Those that record an intent or fence a member are aimed at too, as the stakes are highest there. */
function randomStop(dice: Dice): Stop {
  const share = dice.fraction();
  const aimed = dice.chance(0.4) ? dice.pick([/record the intent/, /fence/]) : undefined;
  return {
    signal: dice.pick(['SIGINT', 'SIGKILL']),
    at: ({ number, total, summary }) => aimed?.test(summary) || number > (aimed ? 0.9 : share) * total,
    delayMs: aimed ? 0 : dice.fraction() ** 2 * 200,
  };
}

/** Runs it once as it is. If a risk is all that stops it, it may be run again with the risks allowed. */
async function run(walk: Walk, dice: Dice, given: string[]): Promise<Outcome & { line: string }> {
  const stop = dice.chance(0.55) ? randomStop(dice) : undefined;
  let args = given;
  let outcome = await walk.operator.apply(args, PATIENCE_MS, stop);
  const [accept] = adviceIn(outcome.output)
    .filter(({ fix }) => fix.includes('again with --allow'))
    .flatMap(({ fix }) => commandsIn(fix, given));
  if (accept && dice.chance(0.75)) {
    args = accept;
    outcome = await walk.operator.apply(args, PATIENCE_MS, stop);
  }

  const { code, stoppedAt, output } = outcome;
  const result = /Interrupted after/.test(output) ? 'interrupted' : OUTCOMES[code];
  if (!result && !stoppedAt) throw new Error(`quorate exited with ${code}`);
  walk.count(`runs ${result ?? 'interrupted'}`);
  for (const risk of risksIn(args)) walk.count(`runs that allow ${risk}`);
  const where = stoppedAt ? `, ${stop.signal} at ${stoppedAt.number}/${stoppedAt.total} (${stoppedAt.summary})` : '';
  return { ...outcome, line: `apply ${args.join(' ')}${where}: ${result ?? 'interrupted'}` };
}

function playbook(weight: number, argsOf: (walk: Walk, dice: Dice) => string[] | undefined): Move {
  return {
    weight,
    async make(walk, dice) {
      const args = argsOf(walk, dice);
      return args && (await run(walk, dice, args)).line;
    },
  };
}

const temporaryVoter = (dice: Dice) => (dice.chance(0.5) ? ['-e', 'etcd_temporary_voter=true'] : []);

const limit = ({ world }: Walk, dice: Dice) => (dice.chance(0.5) ? ['--limit', dice.pick(world.wanted).name] : []);

export const RUNS: Record<string, Move> = {
  converge: playbook(12, () => ['converge']),
  abandon: playbook(5, () => ['abandon']),
  restore: playbook(8, ({ world }) => ['restore', '-e', `snapshot=${world.snapshot}`]),
  // While there is quorum it is only ever refused, so it is seldom tried then.
  'recover-quorum': playbook(14, ({ judge }, dice) =>
    judge.serving.length === 0 || dice.chance(0.1) ? ['recover-quorum'] : undefined,
  ),
  bootstrap: playbook(6, ({ judge }, dice) =>
    judge.serving.length === 0 || dice.chance(0.2) ? ['bootstrap'] : undefined,
  ),
  replace: playbook(3, ({ world }, dice) => ['replace', '-e', `member=${dice.pick(world.wanted).name}`]),
  'redeploy-ca': playbook(4, (_, dice) => ['redeploy-ca', ...temporaryVoter(dice)]),
  'redeploy-certificates': playbook(1, () => ['redeploy-certificates']),
  restart: playbook(3, (_, dice) => ['restart', ...temporaryVoter(dice)]),
  rolling: playbook(2, (walk, dice) => ['rolling', '-e', `run="${RESTART}"`, ...limit(walk, dice)]),
  reconfigure: playbook(3, (walk, dice) => {
    const declared = `etcd_settings='{"snapshot-count":${dice.pick([5000, 20_000, null])}}'`;
    return ['reconfigure', '-e', declared, ...limit(walk, dice), ...temporaryVoter(dice)];
  }),
  scaleup: playbook(2, () => ['scaleup']),
  scaledown: playbook(2, () => ['scaledown']),
  defrag: playbook(1, () => ['defrag']),

  command: playbook(2, ({ world }) => {
    const roles = [{ role: 'command', hosts: 'etcd', vars: { run: RESTART } }];
    return [world.lab.file('command.yml', JSON.stringify({ name: 'Restart by command', roles }))];
  }),

  reboot: {
    weight: 3,
    async make(walk, dice) {
      const { line } = await run(walk, dice, ['reboot', ...limit(walk, dice), ...temporaryVoter(dice)]);
      // The next move may work on any host, so one that a killed run has left shutting down must first be back.
      await Promise.all(walk.world.lab.hosts.map((host) => host.afterReboot()));
      return line;
    },
  },

  backup: {
    weight: 2,
    async make(walk, dice) {
      const dest = join(walk.world.lab.dir, `backup-${walk.moves}.db`);
      const { code, line } = await run(walk, dice, ['backup', '-e', `dest=${dest}`]);
      if (code === 0) walk.world.snapshot = dest;
      return line;
    },
  },
};
