// Reads the shell commands out of the source, and holds them against what RHEL 7's programs take.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';

const OPTIONS = new Map(
  readFileSync(join(import.meta.dirname, 'options.txt'), 'utf8')
    .split('\n')
    .filter((line) => /^\w/.test(line))
    .map((line) => line.split(' '))
    .map(([name, short, ...long]) => [name, { short, long: [...long, 'help', 'version'] }]),
);
const PROPERTIES = readFileSync('test/lab/programs/rhel7/properties.txt', 'utf8').split(/\s+/);

/** A word of a command. An interpolation or a quoted string may hold spaces. */
const WORD = String.raw`(?:\$\{[^{}]*\}|"[^"\n]*"|(?<=\s|=)'[^'\n]*'|[^\s|;&()<>'"\x60])+`;
const COMMAND = new RegExp(
  String.raw`(?<=^|[\s;|&({'"\x60])(?<!k0s |-o )(${[...OPTIONS.keys()].join('|')})(?=((?: +${WORD})+))`,
  'gm',
);

const LATER_THAN_RHEL_7: Record<string, RegExp> = {
  'sync ignores its arguments: use flush()': /(?<=[;&|{\x60'] ?|^ *|then )sync +(?!--help)[-"$/]/m,
  'dd has no such operand': /\bdd [^|;\n]*(status=progress|iseek=|oseek=)/,
  'there is no such program': /(?<![\w-])(setpriv|resolvectl|systemd-mount|b2sum|basenc) +[-"$]/,
  'systemctl has no such verb': /systemctl +(--\S+ +)*(revert|clean|freeze|thaw|bind|whoami)\b/,
  'journalctl has no such format or field': /journalctl [^\n]*(short-unix|short-full|with-unit|INVOCATION_ID)/,
  'bash 4.2 has no such thing': /\bwait -n\b|\b(local|declare) -n\b|\$\{\w+@[QEPAa]\}|\binherit_errexit\b/,
  'systemd 219 does not read this in a unit':
    /^(Exec\w+=-?[+!:]|(RuntimeMaxSec|StartLimitIntervalSec|StateDirectory|ExecCondition)=|Type=exec|Standard\w+=(file|append|truncate):)/m,
};

/** The options among a command's words that its program does not know. */
function unknownOptions(program: string, words: string[]): string[] {
  const { short, long } = OPTIONS.get(program) ?? { short: '', long: [] };
  const unknown: string[] = [];
  for (let i = 0; i < words.length && words[i] !== '--'; i++) {
    const [, name] = /^--([a-z][\w-]*)/.exec(words[i]) ?? [];
    const [, letters] = /^-([A-Za-z]+)/.exec(words[i]) ?? [];
    if (name && !long.includes(name)) unknown.push(`--${name}`);
    // The rest is the command that this one runs.
    if (!name && !letters && short.startsWith('+')) break;
    for (const [at, letter] of [...(letters ?? '')].entries()) {
      if (!short.includes(letter)) unknown.push(`-${letter}`);
      if (!short.includes(`${letter}:`)) continue;
      if (at + 2 === words[i].length && !short.includes(`${letter}::`)) i++;
      break;
    }
  }
  return unknown;
}

function check(source: string): { commands: number; problems: string[] } {
  const code = source.replace(/^\s*(\/\/|\/?\*\*? ).*$/gm, '');
  const constant = (name: string) => new RegExp(`const ${name} =\\s*'([^']*)'`).exec(code)?.[1] ?? `(${name})`;
  const commands = [...code.matchAll(COMMAND)];
  const problems = commands.flatMap(([, program, rest]) => {
    const words = rest.match(new RegExp(WORD, 'g')) ?? [];
    const asked = program === 'systemctl' ? [...rest.matchAll(/ (?:-p |--property[= ])(\S+)/g)] : [];
    const properties = asked.flatMap(([, list]) => list.replace(/\$\{(\w+)\}/, (_, name) => constant(name)).split(','));
    const unknown = [...unknownOptions(program, words), ...properties.filter((name) => !PROPERTIES.includes(name))];
    return unknown.map((what) => `${program} has no ${what}`);
  });
  const later = Object.keys(LATER_THAN_RHEL_7).filter((what) => LATER_THAN_RHEL_7[what].test(code));
  return { commands: commands.length, problems: [...problems, ...later] };
}

describe('host commands, on RHEL 7', () => {
  it('use only what its programs have', () => {
    const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
    const results = files
      .filter((name) => name !== 'remote/flush.ts')
      .map((name) => ({ name, ...check(readFileSync(join('src', name), 'utf8')) }));
    expect(results.reduce((sum, { commands }) => sum + commands, 0)).to.be.above(200);
    expect(results.flatMap(({ name, problems }) => problems.map((problem) => `${name}: ${problem}`))).to.deep.equal([]);
  });

  for (const [script, problem] of Object.entries({
    'systemctl show -p Id,EnvironmentFile -- x': 'systemctl has no EnvironmentFile',
    'id=$(systemctl show --value -p MainPID x)': 'systemctl has no --value',
    'timeout 5 env -C /tmp true': 'env has no -C',
    'cat "$a b" | head -zn 1': 'head has no -z',
    'systemd-run --quiet --wait true': 'systemd-run has no --wait',
    'mv a b && sync -- "$dir"': 'sync ignores its arguments: use flush()',
  })) {
    it(`would be caught: ${script}`, () => expect(check(`\`${script}\``).problems).to.deep.equal([problem]));
  }
});
