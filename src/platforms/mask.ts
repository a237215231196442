import { isAllowedVariable } from './config/allowed.js';

// Free text, such as a log, has no names to go by, so here secrets are found by their looks. A member's files are
// masked by an allow-list instead: see config/mask-files.ts.

const WORDS = 'pass|pwd|secret|credential|ETCDCTL_USER|api[_-]?key|access[_-]?key|(?<!cluster[-_]|auth[-_])token';
const NAME = String.raw`[\w.-]{0,80}(?:${WORDS})[\w.-]{0,80}`;
/** Plain text to YAML, systemd and a shell's quoting alike, so that a masked file still parses. */
export const MASK = '<masked>';

const rule = (pattern: string): RegExp => new RegExp(pattern, 'gim');
/** A YAML value that goes on in deeper lines. */
const BLOCK = rule(String.raw`^(([ \t]*)["']?${NAME}["']?:[^\n]*\n)((?:\2[ \t]+[^\n]*\n?|\r?\n)+)`);
/** A variable in a pod's `env`. */
const POD_VARIABLE = rule(
  String.raw`(name: *["']?${NAME}["']?,?\s{1,200}value: *)(?:"[^"\n]*"|'[^'\n]*'|[^\r\n]*[^\s}])`,
);
const AS_FLAG = rule(
  String.raw`(?<![\w-])(--(?:user|${NAME})(?:=|(?:[ \t]|\\\r?\n)+(?!-)))(?:"[^"\n]*"|'[^'\n]*'|[^\s"'\\][^\s"']*)`,
);
/** As in systemd's `Environment="A=b"`. */
const IN_QUOTES = rule(String.raw`((["'])${NAME}=)(?:\\.|(?!\2)[^\\\r\n])*(?=\2)`);
/** A member called compass is no secret, in `compass=https://` or in `compass:2379`. */
const ASSIGNED = rule(
  String.raw`(?<![\w./-])(${NAME}["']?[ \t]*(?:=(?!https?://[\w.:[\]-]+:\d+\b)|:(?!\d+(?:[,\s"']|$)))[ \t]*)(?![ \t]|${MASK})(?:"(?:[^"\\]|\\[^])*"|'[^']*'(?!')|[^\r\n]*[^\s\\])`,
);

/** An unquoted value may hold blanks, so it ends only at the next variable or with the line. */
const VARIABLE = /(?<![\w-])([A-Z][A-Z0-9]*_[A-Z0-9_]+)=(?:"[^"\n]*"|'[^'\n]*'|.*?(?= [A-Z][A-Z0-9]*_[A-Z0-9_]+=|$))/gm;

/** Text with what may be a secret masked, line for line. */
export function mask(text: string): string {
  const hide = (all: string, lead: string): string => lead + MASK + all.slice(lead.length).replace(/[^\n]+/g, '');
  return maskUserInfo(text)
    .replace(/-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g, (key) => key.replace(/\S[^\n]*/g, MASK))
    .replace(BLOCK, (_, key: string, __, value: string) => key + value.replace(/[^\n]+/g, ''))
    .replace(POD_VARIABLE, hide)
    .replace(AS_FLAG, hide)
    .replace(IN_QUOTES, hide)
    .replace(ASSIGNED, hide);
}

/** The `user:password@` of any URL. */
export function maskUserInfo(text: string): string {
  return text.replace(/(:\/\/)[^\s/@]+@/g, `$1${MASK}@`);
}

/** etcd logs each variable that it does not know with its value, and a shell that traces does the same. */
function maskVariables(log: string): string {
  return log.replace(VARIABLE, (all, name: string) => (isAllowedVariable(name) ? all : `${name}=${MASK}`));
}

/** The end of a log, short enough to read in an error. */
export function logTail(log: string): string {
  const lines = maskVariables(mask(log))
    .split('\n')
    .filter((line) => line.trim() && !/^\s|^goroutine |^\S+\(.*\)$|^created by/.test(line));
  return lines
    .slice(-12)
    .map((line) => line.slice(0, 400))
    .join('\n');
}
