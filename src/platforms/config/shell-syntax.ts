// As much of sh as start scripts use. Nothing here runs a command.
import { MASK } from '../mask.js';

/** A word as it is written, with its quotes. */
export interface Word {
  raw: string;
  start: number;
}

export interface Command {
  /** Without the keywords before it, such as `then`. */
  words: Word[];
  /** The targets of its redirections. */
  redirects: (Word & { writes: boolean })[];
  /** Whether it runs depends on a condition, a loop or a function's caller. */
  conditional: boolean;
}

export interface Script {
  commands: Command[];
  comments: Word[];
  /** The first thing in it that is not understood. Nothing from there on is read. */
  beyond?: { what: string; start: number };
}

export const SUBSTITUTION = String.raw`\$\((?:[^()]|\([^()]*\))*\)|\x60[^\x60]*\x60`;
export const EXPANSION = String.raw`${SUBSTITUTION}|\$\{(?:[^{}]|\{[^{}]*\})*\}`;
export const DOUBLE_QUOTED = String.raw`"(?:\\[\s\S]|${EXPANSION}|\$(?![({])|[^"\\$\x60])*"`;
const WORD = String.raw`(?:${MASK}|'[^']*'|${DOUBLE_QUOTED}|${EXPANSION}|\$(?![({])|\\[^\r\n]|\\\r?\n(?=\S)|[^\s;&|<>()'"\\$\x60])+`;
const TOKEN = new RegExp(
  String.raw`(?:[ \t\r]|\\\r?\n)+|(?<comment>#.*)|(?<redirect>[\d&]?(?!${MASK})(?:<<|>>|[<>]&?))|(?<word>${WORD})|(?<operator>&&|\|\||[\n;&|()])`,
  'y',
);
const OPENS = ['if', 'for', 'while', 'until', 'case', '{'];
const CLOSES = ['fi', 'done', 'esac', '}'];
const CONTINUES = ['then', 'else', 'elif', 'do', '!', 'function'];
/** After one of these, `&&` is a choice. After any other command it only stops the script on a failure. */
export const TESTS = ['[', '[[', 'test', 'grep'];

export function parseScript(text: string): Script {
  const script: Script = { commands: [], comments: [] };
  let command: Command = { words: [], redirects: [], conditional: false };
  let [blocks, subshells, chosen] = [0, 0, false];
  let redirection: string | undefined;
  const end = (): void => {
    command.conditional = blocks > 0 || subshells > 0 || chosen;
    if (command.words.length + command.redirects.length > 0) script.commands.push(command);
    command = { words: [], redirects: [], conditional: false };
  };
  const beyond = (what: string, start: number): Script => {
    end();
    return { ...script, beyond: { what, start } };
  };

  for (let start = 0; start < text.length; start = TOKEN.lastIndex) {
    TOKEN.lastIndex = start;
    const groups = TOKEN.exec(text)?.groups;
    if (!groups) return beyond('a quote or a bracket that is never closed', start);
    const { comment, redirect, word, operator } = groups;
    if (redirect?.endsWith('<<')) return beyond('a here-document', start);
    if (operator === '(' && text[start - 1] === '=') return beyond('an array', start);
    if (comment) script.comments.push({ raw: comment, start });
    else if (redirect) redirection = redirect;
    else if (word && redirection) {
      command.redirects.push({ raw: word, start, writes: redirection.endsWith('>') });
      redirection = undefined;
    } else if (word) {
      const keyword = command.words.length === 0 ? word : '';
      if (OPENS.includes(keyword)) blocks++;
      else if (CLOSES.includes(keyword)) blocks--;
      else if (!CONTINUES.includes(keyword)) command.words.push({ raw: word, start });
      // The loop's variable takes one value after another, as if it were read.
      if (keyword === 'for') command.words.push({ raw: word, start });
    } else if (operator && (operator !== '\n' || command.words.length > 0)) {
      const tested = TESTS.includes(command.words[0]?.raw ?? '');
      end();
      chosen = operator === '||' || (operator === '&&' && (tested || chosen));
      // A pattern in `case` closes a bracket that it has not opened.
      subshells = Math.max(0, subshells + Number(operator === '(') - Number(operator === ')'));
    }
  }
  end();
  return script;
}
