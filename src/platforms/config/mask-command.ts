import { maskUserInfo } from '../mask.js';
import { CONTAINER_RUNTIME, ETCD_PROGRAM, WRAPPER } from './launch.js';
import { SHELL } from './unit.js';

/** Anything between blanks, quotes, escapes and a shell's separators. Those stay, so the command splits as before. */
const WORD_OR_ESCAPE = /(\\["'\\n\r\n])|(?:[^\s"'\\;&]|\\(?!["'\\n\r\n]))+/g;
const FLAG = /^(--?([a-z][\w-]*))(?:(=)(.*))?$/;
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/;
/** Anything else before an `=` may be part of a secret, such as a key in base64. */
const PLAINLY_A_VARIABLE = /^([A-Z][A-Z0-9]*_\w+|[A-Z]+(?==-)|Environment|ExecStart)=/;
const REDIRECTION = /^(\d?>>?)(.*)$/;
const REFERENCE = /\$\{?(\w+)/g;
const WHOLE_REFERENCE = /^\$(\w+|\{\w+\})$/;
/** The words by which the platforms find etcd in a command, and the punctuation of a YAML list or block. */
const LANDMARK =
  /^((\S*\/)?(etcd(:[\w.-]+)?|kube-apiserver)|run|set|export|allexport|test|[-+][a-z]{1,2}\)?|[-[\],]+|[|>][+-]?|\$[@*]|%[A-Za-z])$/;
const PROGRAMS = [ETCD_PROGRAM, CONTAINER_RUNTIME, WRAPPER, SHELL];
/** What follows one of these is the path of a file of settings, or of the working directory. */
const NAMES_A_FILE = /^(source|\.|--env-file|cd|--chdir)$/;

export interface CommandRules {
  allowsFlag(name: string): boolean;
  allowsVariable(name: string): boolean;
  /** For a word that is known to be harmless wherever it stands. */
  allowsWord?(word: string): boolean;
  hide(text: string): string;
}

/** Masks every word of a command line that is not allowed. One instance takes the parts of one command, in order. */
export class CommandMask {
  /** Variables that an allowed flag takes its value from. */
  readonly valueVariables = new Set<string>();
  /** Variables that stand for more words of the command. */
  readonly wordVariables = new Set<string>();
  private valueFollows = false;
  /** To `env`, -C names a directory. To another program it may give anything. */
  private afterEnv = false;

  constructor(private readonly rules: CommandRules) {}

  mask(text: string): string {
    return text.replace(WORD_OR_ESCAPE, (word, escaped?: string) => escaped ?? this.word(word));
  }

  private word(word: string): string {
    const isValue = this.valueFollows && !word.startsWith('-') && !word.startsWith('#');
    this.valueFollows = false;
    if (isValue) return this.value(word);
    if (word.startsWith('#')) return word === '#' ? word : `#${this.rules.hide(word.slice(1))}`;
    this.afterEnv ||= /(^|\/)env$/.test(word);
    if (NAMES_A_FILE.test(word) || (word === '-C' && this.afterEnv)) return this.lead(word, '');

    const [, flag, name, equals = '', value = ''] = FLAG.exec(word) ?? [];
    if (flag && name) {
      if (this.rules.allowsFlag(name) || NAMES_A_FILE.test(flag)) return this.lead(flag + equals, value);
      // With one dash, the rest may be a value, as in -pSECRET.
      if (/^--[a-z-]+$/.test(flag)) return flag + equals + this.rules.hide(value);
    }
    const [, variable, assigned = ''] = ASSIGNMENT.exec(word) ?? [];
    if (variable && this.rules.allowsVariable(variable)) return this.lead(`${variable}=`, assigned);
    if (PLAINLY_A_VARIABLE.test(word))
      return `${variable}=${/^(--|\/)/.test(assigned) ? this.word(assigned) : this.rules.hide(assigned)}`;
    if (WHOLE_REFERENCE.test(word)) {
      this.wordVariables.add(word.replace(/\W/g, ''));
      return word;
    }
    if (LANDMARK.test(word) || PROGRAMS.some((each) => each.test(word)) || this.rules.allowsWord?.(word))
      return this.value(word);
    const [, redirection = '', target = word] = REDIRECTION.exec(word) ?? [];
    return redirection + this.rules.hide(target);
  }

  /** An allowed name with its value, which is the next word if a blank or a quote comes between. */
  private lead(name: string, value: string): string {
    this.valueFollows = value === '';
    return name + this.value(value);
  }

  /** The value of an allowed name, whose variables are then needed too. */
  value(text: string): string {
    for (const [, variable] of text.matchAll(REFERENCE)) if (variable) this.valueVariables.add(variable);
    return maskUserInfo(text);
  }
}
