// Follows a unit's command through shells, scripts and programs such as `nice`, to the etcd that it starts.
import { posix } from 'node:path';
import type { ConfigFile } from '../../model/facts/facts.js';
import { MASK } from '../mask.js';
import type { Environment } from './env.js';
import { type Command, parseScript } from './shell-syntax.js';
import { expandValue, expandWord, type Scope } from './shell-words.js';
import { isKnown, UNKNOWN } from './specifiers.js';
import { type Service, SHELL } from './unit.js';

export const ETCD_PROGRAM = /(^|\/)etcd(-?v?\d[\d.]*)?$/;
export const CONTAINER_RUNTIME = /(^|\/)(docker|podman|runc|nerdctl)$/;
/** These run the rest of their command line, as the same user and in the same directory. */
export const WRAPPER = /(^|\/)(exec|command|env|nice|ionice|chrt|taskset|numactl|prlimit|nohup|setsid|stdbuf)$/;
export const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
/** Scripts that run or source one another more deeply than this are taken to do so for ever. */
const MAX_DEPTH = 8;

/** A program as it is started. */
export interface Invocation {
  args: string[];
  env: Environment;
  dir: string;
}

export interface Launch {
  /** etcd or a container runtime. Where neither was reached, the unit's own command. */
  invocation: Invocation;
  /** Why the files do not show how etcd is started. */
  obstacle?: string;
  /** The scripts that are run or sourced on the way, whether or not they were among the files. */
  scripts: string[];
  /** The programs that run before etcd does. */
  wrappers: string[];
  /** The files that a shell sends output to. */
  outputs: string[];
}

export function launchOf(service: Service, files: ConfigFile[]): Launch {
  const env = service.environment;
  const { args } = service.command(service.last('ExecStart') ?? '', env);
  const own = { args, env, dir: service.workingDirectory };
  const trace = new Trace(files, service.host.hostname);
  trace.run(own, service.unit, 0);
  const { found, obstacles, scripts, wrappers, outputs } = trace;
  if (found.length > 1) obstacles.push(`${service.unit} starts etcd in more than one way`);
  if (found.length === 0)
    obstacles.push(`${service.unit} runs ${args[0] || 'nothing'}, which does not plainly start etcd`);
  return { invocation: found[0] ?? own, obstacle: obstacles[0], scripts, wrappers, outputs };
}

/** A path as a process in `dir` would open it. */
export function pathFrom(dir: string, path: string): string {
  if (!isKnown(path)) return UNKNOWN;
  if (path.startsWith('/')) return path;
  return isKnown(dir) ? posix.resolve('/', dir, path) : UNKNOWN;
}

interface ShellState extends Scope {
  exported: Set<string>;
  /** `set -a` is in force. */
  exportsAll: boolean;
  dir: string;
}

class Trace {
  readonly found: Invocation[] = [];
  readonly obstacles: string[] = [];
  readonly scripts: string[] = [];
  readonly wrappers: string[] = [];
  readonly outputs: string[] = [];

  constructor(
    private readonly files: ConfigFile[],
    private readonly hostname: string,
  ) {}

  run(invocation: Invocation, where: string, depth: number): void {
    const [program = ''] = invocation.args;
    if (ETCD_PROGRAM.test(program) || CONTAINER_RUNTIME.test(program)) this.found.push(invocation);
    else if (WRAPPER.test(program)) {
      this.wrappers.push(program);
      this.run(unwrapped(invocation), where, depth);
    } else if (SHELL.test(program)) this.runShell(invocation, where, depth);
    else if (program.includes('/')) this.runFile(program, this.shellFor(invocation, invocation.args), depth);
  }

  private runShell(invocation: Invocation, where: string, depth: number): void {
    const given = invocation.args.slice(1);
    const at = given.findIndex((arg, i) => !arg.startsWith('-') && !/^-\w*o$/.test(given[i - 1] ?? ''));
    const [first, ...rest] = at < 0 ? [] : given.slice(at);
    if (first === undefined) return;
    const has = (letter: string): boolean =>
      given.slice(0, at).some((arg) => /^-\w+$/.test(arg) && arg.includes(letter));
    const shell = { ...this.shellFor(invocation, has('c') ? rest : [first, ...rest]), exportsAll: has('a') };
    if (has('c')) this.runScript(first, shell, where, depth);
    else this.runFile(first, shell, depth);
  }

  private shellFor({ env, dir }: Invocation, parameters: string[]): ShellState {
    const { hostname } = this;
    const variables = { HOSTNAME: hostname, ...env, PWD: dir };
    return { variables, parameters, hostname, exported: new Set(Object.keys(env)), exportsAll: false, dir };
  }

  /** False if the file is not among those given. */
  private runFile(name: string, shell: ShellState, depth: number, sourced = false): boolean {
    const path = pathFrom(shell.dir, name);
    if (!isKnown(path)) return false;
    this.scripts.push(path);
    const file = this.files.find((each) => each.path === path);
    if (!file) return false;
    if (depth === MAX_DEPTH) this.obstacles.push(`${path} is reached through more than ${MAX_DEPTH} scripts`);
    else if (this.obstacles.length === 0) this.runScript(file.text, shell, path, depth + 1, sourced);
    return true;
  }

  private runScript(text: string, shell: ShellState, where: string, depth: number, sourced = false): void {
    const { commands, beyond } = parseScript(text);
    if (beyond) this.obstacles.push(`${where} has ${beyond.what}`);
    for (const command of commands) {
      const started = this.found.length;
      this.runCommand(command, shell, where, depth, !sourced && command === commands.at(-1));
      if (this.found.length > started && command.conditional)
        this.obstacles.push(`${where} starts etcd in a function, a loop or a condition`);
    }
  }

  private runCommand(command: Command, shell: ShellState, where: string, depth: number, last: boolean): void {
    // In the facts, an assignment that may hold a secret is masked whole.
    const raws = command.words.map(({ raw }) => raw).filter((raw, i, all) => raw !== MASK || !onlyAssigns(all, i));
    const count = raws.findIndex((raw) => !ASSIGNMENT.test(raw));
    const [assignments, rest] = count < 0 ? [raws, []] : [raws.slice(0, count), raws.slice(count)];
    const args = rest.flatMap((raw) => expandWord(raw, shell));
    const settled = (value: string): string => (command.conditional ? UNKNOWN : value);
    const assign = (raw: string): void => {
      const [, name = '', value = ''] = ASSIGNMENT.exec(raw) ?? [];
      shell.variables[name] = settled(expandValue(value, shell));
      if (shell.exportsAll) shell.exported.add(name);
    };
    for (const { raw } of command.redirects.filter(({ writes }) => writes))
      this.outputs.push(pathFrom(shell.dir, expandValue(raw, shell)));

    const [program, ...operands] = args;
    switch (program) {
      case undefined:
        for (const raw of assignments) assign(raw);
        return;
      case 'export':
      case 'readonly':
      case 'declare':
        for (const raw of rest.slice(1).filter((each) => !each.startsWith('-'))) {
          const name = /^[A-Za-z_]\w*(?==|$)/.exec(raw)?.[0];
          if (!name && raw !== MASK) this.obstacles.push(`${where} sets variables that a command names`);
          if (ASSIGNMENT.test(raw)) assign(raw);
          if (name && (program === 'export' || operands.includes('-x'))) shell.exported.add(name);
        }
        return;
      case 'unset':
      case 'read':
      case 'for':
        for (const name of operands) shell.variables[name] = program === 'unset' ? settled('') : UNKNOWN;
        return;
      case 'set':
        for (const [i, option] of operands.entries()) {
          if (option === '--') shell.parameters = [shell.parameters[0] ?? '', ...operands.slice(i + 1).map(settled)];
          if (/^[-+]\w*a/.test(option) || operands[i + 1] === 'allexport') shell.exportsAll = option.startsWith('-');
          if (option === '--') break;
        }
        return;
      case 'cd':
        shell.variables.PWD = shell.dir = settled(pathFrom(shell.dir, operands.at(-1) ?? UNKNOWN));
        return;
      case '.':
      case 'source':
        // A condition around it all but always asks whether the file is there.
        if (!this.runFile(operands[0] ?? UNKNOWN, shell, depth, true) && !(command.conditional && isKnown(args.join())))
          this.obstacles.push(`${where} sources ${operands[0]?.replaceAll(UNKNOWN, '...')}, which cannot be read`);
        return;
      case 'eval':
      case 'shift':
        this.obstacles.push(`${where} uses ${program}`);
        return;
    }
    // Any other command only prepares the start, as `mkdir`, `docker rm` and `etcd --version` do.
    const starts = CONTAINER_RUNTIME.test(program) ? operands.includes('run') : ETCD_PROGRAM.test(program);
    if (!(starts || last || WRAPPER.test(program)) || operands.includes('--version')) return;
    const env = Object.fromEntries([...shell.exported].map((name) => [name, shell.variables[name] ?? '']));
    for (const [, name = '', value = ''] of assignments.map((raw) => ASSIGNMENT.exec(raw) ?? []))
      env[name] = expandValue(value, shell);
    if (starts || this.found.length === 0 || program === 'exec') this.run({ args, env, dir: shell.dir }, where, depth);
  }
}

function onlyAssigns(raws: string[], before: number): boolean {
  return raws.slice(0, before).every((raw) => raw === MASK || ASSIGNMENT.test(raw));
}

/** What a wrapper runs. Its own options are numbers and short names, so the command begins at the first program. */
function unwrapped({ args, env, dir }: Invocation): Invocation {
  const at = args.findIndex(
    (arg, i) =>
      i > 0 &&
      !ASSIGNMENT.test(arg) &&
      !/^(-C|--chdir)$/.test(args[i - 1] ?? '') &&
      (/^\.*\//.test(arg) || [ETCD_PROGRAM, CONTAINER_RUNTIME, WRAPPER, SHELL].some((each) => each.test(arg))) &&
      !arg.startsWith('-'),
  );
  const next = { args: at < 0 ? [] : args.slice(at), env: { ...env }, dir };
  const options = args.slice(1, at);
  // A word that is neither an option nor an option's value is a program that is not known.
  if (options.some((arg, i) => /^[a-z][\w-]+$/.test(arg) && !options[i - 1]?.startsWith('-'))) next.args = [];
  if (!/(^|\/)env$/.test(args[0] ?? '')) return next;
  for (const [i, option] of options.entries()) {
    const [, name, value = ''] = ASSIGNMENT.exec(option) ?? [];
    const [flag = '', operand = options[i + 1] ?? ''] = option.split(/=(.*)/s);
    if (name) next.env[name] = value;
    else if (['-', '-i', '--ignore-environment'].includes(flag)) next.env = {};
    else if (['-u', '--unset'].includes(flag)) delete next.env[operand];
    else if (['-C', '--chdir'].includes(flag)) next.dir = pathFrom(dir, operand);
  }
  return next;
}
