// Reads the advice in what quorate prints, as an operator would.
import { expect } from 'chai';
import type { Lab } from '../lab/index.js';

export interface Advice {
  /** Blocker, Refused, Error, Warning or Risk. */
  label: string;
  problem: string;
  /** The text after the arrow. */
  fix: string;
}

const FINDING = /^(Blocker|Refused|Error|Warning|Risk)[^:\n]*: ([\s\S]*?)\n +→ (.*(?:\n {2,}.*)*)/gm;
const PLAYBOOK =
  'abandon|backup|bootstrap|converge|defrag|recover-quorum|redeploy-ca|redeploy-certificates|replace|restart|restore|scaledown|scaleup';
const COMMAND = new RegExp(`quorate apply((?: (?:${PLAYBOOK}))?(?: -e \\w+=[\\w./-]*\\w| --allow [\\w,-]*\\w)*)`, 'g');

/** What stopped the run. If nothing did, the warnings. */
export function adviceIn(output: string): Advice[] {
  const all = [...output.matchAll(FINDING)].map(([, label, problem, fix]) => ({ label, problem, fix }));
  const stops = all.filter(({ label }) => ['Blocker', 'Refused', 'Error'].includes(label));
  return stops.length > 0 ? stops : all;
}

/** The arguments of each apply that a fix suggests, in its order. `last` are those of the run that printed it. */
export function commandsIn(fix: string, last: string[]): string[][] {
  const [, risks] = /again with --allow ([\w,-]*\w)/.exec(fix) ?? [];
  const named = [...fix.matchAll(COMMAND)].map(([, args]) => args.split(' ').filter(Boolean));
  const look = /quorate (plan|status)/.test(fix) ? [[]] : [];
  if (risks) return [[...withoutRisks(last), '--allow', risks], ...named];
  return [...(/\b(run|plan|command|try this) again/i.test(fix) ? [last] : []), ...named, ...look];
}

export function risksIn(args: string[]): string[] {
  return args.flatMap((arg, i) => (args[i - 1] === '--allow' ? arg.split(',') : []));
}

function withoutRisks(args: string[]): string[] {
  return args.filter((arg, i) => arg !== '--allow' && args[i - 1] !== '--allow');
}

/**
 * Applies `args`, and then whichever command quorate suggests, until both an apply and `status` succeed.
 * It accepts no risk but those in `allow`, and tries no command more than twice.
 */
export async function followAdvice(lab: Lab, inventory: string, args: string[] = [], allow: string[] = []) {
  const tried: string[] = [];
  const transcript: string[] = [];
  const run = async (...words: string[]) => {
    const { code, stdout, stderr } = await lab.quorate([...words, '-i', inventory]);
    transcript.push(`$ quorate ${words.join(' ')}\n${stdout}${stderr}exit ${code}`);
    return { code, output: stdout + stderr };
  };
  const tries = (command: string[]) => tried.filter((each) => each === command.join(' ')).length;

  for (let next: string[] | undefined = args; next; ) {
    const last = next;
    tried.push(last.join(' '));
    const applied = await run('apply', ...last, '--yes');
    const { code, output } = applied.code === 0 ? await run('status') : applied;
    if (code === 0) return;
    [next] = adviceIn(output)
      .flatMap(({ fix }) => commandsIn(fix, last))
      .filter((command) => tries(command) < 2 && risksIn(command).every((risk) => allow.includes(risk)))
      .sort((a, b) => tries(a) - tries(b));
  }
  expect.fail(`The advice does not lead to a healthy cluster:\n\n${transcript.join('\n\n')}`);
}
