import { MASK } from '../mask.js';
import { ASSIGNMENT, CONTAINER_RUNTIME, ETCD_PROGRAM, WRAPPER } from './launch.js';
import type { CommandMask } from './mask-command.js';
import { type Command, parseScript, SUBSTITUTION, TESTS, type Word } from './shell-syntax.js';
import { HOSTNAME_COMMAND } from './shell-words.js';
import { SHELL } from './unit.js';

const DECLARES = /^(export|readonly|declare)$/;
/** These name variables, or take options alone. */
const HARMLESS = /^(unset|read|shift)$/;
const MAY_LEAD_TO_ETCD = [ETCD_PROGRAM, CONTAINER_RUNTIME, WRAPPER, SHELL, /^(cd|\.|source|set)$|^\$/];

export interface ScriptRules {
  command(): CommandMask;
  variable(name: string, raw: string): string;
  isScript(path: string): boolean;
  comment(text: string): string;
  hide(text: string): string;
}

/** A command that a shell substitutes may be given a secret, whatever its output is for. */
export function maskSubstitutions(raw: string): string {
  return raw.replace(new RegExp(SUBSTITUTION, 'g'), (all) =>
    HOSTNAME_COMMAND.test(all) || /^\$\(\w+\)$/.test(all) ? all : `$(${MASK}${all.replace(/[^\r\n]/g, '')})`,
  );
}

/** Keeps a script's shape, its variables' names and the commands that lead to etcd. */
export function maskScript(text: string, rules: ScriptRules): string {
  const { commands, comments, beyond } = parseScript(text);
  const shebang = ({ raw, start }: Word): boolean => start === 0 && /^#![\w/ -]+\r?$/.test(raw);
  const masked = [
    ...comments.map((word): [Word, string] => [word, shebang(word) ? word.raw : word.raw.replace(/.+/, rules.comment)]),
    ...commands.flatMap((command) => maskCommand(command, rules)),
  ].sort(([a], [b]) => b.start - a.start);
  const end = beyond?.start ?? text.length;
  const understood = masked.reduce(
    (result, [{ start, raw }, shown]) => result.slice(0, start) + shown + result.slice(start + raw.length),
    text.slice(0, end),
  );
  return understood + text.slice(end).replace(/.+/g, rules.hide);
}

function maskCommand({ words, redirects }: Command, rules: ScriptRules): [Word, string][] {
  const at = words.findIndex(({ raw }) => !ASSIGNMENT.test(raw));
  const program = words[at]?.raw.replace(/["']/g, '') ?? '';
  const leads = MAY_LEAD_TO_ETCD.some((pattern) => pattern.test(program)) || rules.isScript(program);
  const mask = rules.command();
  const shown = ({ raw }: Word, i: number): string => {
    const [, name, value = ''] = at < 0 || i < at || DECLARES.test(program) ? (ASSIGNMENT.exec(raw) ?? []) : [];
    if (name) return `${name}=${rules.variable(name, maskSubstitutions(value))}`;
    if ((DECLARES.test(program) || HARMLESS.test(program)) && /^-?\w+$/.test(raw)) return raw;
    if (leads) return mask.mask(maskSubstitutions(raw));
    return (i === at && TESTS.includes(raw)) || (program === 'for' && i < 2) ? raw : rules.hide(raw);
  };
  return [
    ...words.map((word, i): [Word, string] => [word, shown(word, i)]),
    ...redirects.map((word): [Word, string] => [
      word,
      /^(\d|\/dev\/null)$/.test(word.raw) ? word.raw : rules.hide(word.raw),
    ]),
  ];
}
