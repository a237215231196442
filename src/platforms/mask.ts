const SECRET_NAME = String.raw`[\w.-]*(?:pass|secret|credential|ETCDCTL_USER|api[_-]?key|access[_-]?key|(?<!cluster[-_]|auth[-_])token)[\w.-]*`;
const ASSIGNED = new RegExp(String.raw`(?<![\w./-])(${SECRET_NAME}["']?[ \t]*[=:][ \t]*)[^\r\n]+`, 'gi');
const AS_FLAG = new RegExp(
  String.raw`(?<![\w-])(--(?:user|${SECRET_NAME})(?:=|[ \t]+))(?:"[^"\n]*"|'[^'\n]*'|[^\s"']+)`,
  'gi',
);
const MASK = '********';

/** Config text or a log with what may be a secret masked, line for line. */
export function mask(text: string): string {
  return text
    .replace(/-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g, (key) => key.replace(/[^\n]+/g, MASK))
    .replace(/(:\/\/)[^\s/@]+@/g, `$1${MASK}@`)
    .replace(AS_FLAG, `$1${MASK}`)
    .replace(ASSIGNED, (all, name: string) => (name.startsWith('--') ? all : `${name}${MASK}`));
}

/** The lines that `keep` picks, masked, each on its own line number. */
export function excerptOf(text: string, keep: (line: string, index: number) => boolean): string {
  const lines = text.split('\n').map((line, i) => (keep(line, i) ? line : ''));
  return mask(lines.join('\n').trimEnd().concat('\n'));
}

/** The end of a log, short enough to read in an error. */
export function logTail(log: string): string {
  const lines = mask(log)
    .split('\n')
    .filter((line) => line.trim() && !/^\s|^goroutine |^\S+\(.*\)$|^created by/.test(line));
  return lines
    .slice(-12)
    .map((line) => line.slice(0, 400))
    .join('\n');
}
