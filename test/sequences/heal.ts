// The end of every sequence: the operator does as quorate advises, until the cluster is healthy and nothing is left to plan.
import { unlist, waysOf } from './advice.js';
import { type Advice, apply, type Command, commandText, type Scene, statusAdvice } from './apply.js';
import { mendMastersNetwork } from './blame.js';
import { illness } from './health.js';
import { Failure } from './story.js';
import { ownerOf } from './world.js';

const CONVERGE: Command = { playbook: 'converge' };
/** Far more applies than the worst of honest cases takes. */
const PATIENCE = 30;

export function heal(scene: Scene, firstTry: Command): void {
  /** The commands that have got nowhere since anything last changed. */
  const fruitless = new Set<string>();
  const failures = new Set<string>();
  const complaints: string[] = [];
  let command = firstTry;
  for (let round = 0; round < PATIENCE; round++) {
    const { ended, advice } = apply(scene, command);
    const converged = command.playbook === 'converge';
    if (ended === 'done') fruitless.clear();
    else if (ended !== 'failed' || failures.has(advice[0].message)) fruitless.add(commandText(command));
    // A run that fails in a new way has got somewhere, as when it has undone a join.
    if (ended === 'failed') failures.add(advice[0].message);
    if (ended === 'declined') {
      const strangers = scene.inventory
        .hosts()
        .filter((host) => ownerOf(host) === 'other' || host.unpacked?.owner === 'other');
      scene.story.tell(`the operator ${unlist(scene, strangers)}`);
      fruitless.clear();
      command = CONVERGE;
    } else if (ended === 'done' || (ended === 'nothing to do' && !converged)) {
      complaints.push(`${command.playbook} is done`);
      const afterwards = advice.filter(({ fix }) => fix.startsWith('Afterwards'));
      follow(scene, afterwards, command, fruitless);
      command = CONVERGE;
    } else if (ended === 'nothing to do') {
      const ill = illness(scene);
      if (!ill) return;
      complaints.push(ill);
      if (ill === 'a master cannot use etcd' && mendMastersNetwork(scene)) continue;
      const warnings = [...advice, ...statusAdvice(scene)];
      command = follow(scene, warnings, CONVERGE, fruitless) ?? giveUp(scene, `nothing to do, though ${ill}`, warnings);
    } else {
      complaints.push(gist(advice[0].message));
      // After a step has failed, anyone would look at what a new plan says, and then at status.
      const lookAgain =
        ended === 'failed' ? [{ host: null, message: '', fix: 'quorate apply' }, ...statusAdvice(scene)] : [];
      command = follow(scene, [...advice, ...lookAgain], command, fruitless) ?? deadEnd(scene, command, advice);
    }
  }
  throw new Failure(`advice goes round in a circle: ${[...new Set(complaints.slice(-6))].sort().join(' / ')}`);
}

/** Takes the first way that is open, and gives the command to run next. */
function follow(scene: Scene, advice: Advice[], command: Command, fruitless: Set<string>): Command | undefined {
  for (const way of advice.flatMap((each) => waysOf(scene, each, command))) {
    const taken = scene.judge.event(() => {
      const result = way();
      if (typeof result === 'string') scene.story.tell(`the operator ${result}`);
      return result;
    });
    if (typeof taken === 'object' && !fruitless.has(commandText(taken))) return taken;
    if (typeof taken !== 'string') continue;
    scene.story.count('advice followed by hand', taken.replace(/[:=].*/, ''));
    fruitless.clear();
    return command;
  }
  return undefined;
}

function deadEnd(scene: Scene, command: Command, [first]: Advice[]): never {
  const trouble = waysOf(scene, first, command).length > 0 ? 'advice leads nowhere' : 'advice cannot be followed';
  throw new Failure(`${trouble}: ${gist(first.message)}`, first.fix);
}

function giveUp({ story }: Scene, kind: string, warnings: Advice[]): never {
  for (const { message, fix } of warnings) story.tell(`    ? ${message.split('\n')[0]}\n      > ${fix}`);
  throw new Failure(kind);
}

/** A message without its hosts and numbers, so that like failures are grouped. */
function gist(message: string): string {
  return message
    .split('\n')[0]
    .replace(/\/var\/\S+/g, 'FILE')
    .replace(/\b[hmn]\d+\b((, | and )[hmn]\d+\b)*/g, 'HOST')
    .replace(/\b[a-f]?\d[\d.:TZ-]*/g, 'N')
    .slice(0, 110);
}
