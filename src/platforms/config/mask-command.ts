import { maskUserInfo } from '../mask.js';

/** Anything between blanks, quotes, escapes and a shell's separators. Those stay, so the command splits as before. */
const WORD_OR_ESCAPE = /(\\["'\\n\r\n])|(?:[^\s"'\\;&]|\\(?!["'\\n\r\n]))+/g;
const FLAG = /^(--?([a-z][\w-]*))(?:(=)(.*))?$/;
const ASSIGNMENT = /^([A-Z][A-Z0-9]*_\w+|[A-Z]+(?==-)|Environment|ExecStart)=(.*)$/;
const REFERENCE = /\$\{?(\w+)/g;
const WHOLE_REFERENCE = /^\$(\w+|\{\w+\})$/;
/** The words by which the platforms find etcd in a command, and the punctuation of a YAML list or block. */
const LANDMARK =
  /^((\S*\/)?(etcd(:[\w.-]+)?|kube-apiserver|(ba|da)?sh|env|docker|podman|runc|nerdctl)|exec|run|set|-[a-z]{1,2}|[-[\],]+|[|>][+-]?)$/;
/** What follows one of these is the path of a file of settings. */
const NAMES_A_FILE = /^(source|\.|--env-file)$/;

export interface CommandRules {
  allowsFlag(name: string): boolean;
  allowsVariable(name: string): boolean;
  hide(text: string): string;
}

/** Masks every word of a command line that is not allowed. One instance takes the parts of one command, in order. */
export class CommandMask {
  /** Variables that an allowed flag takes its value from. */
  readonly valueVariables = new Set<string>();
  /** Variables that stand for more words of the command. */
  readonly wordVariables = new Set<string>();
  private valueFollows = false;

  constructor(private readonly rules: CommandRules) {}

  mask(text: string): string {
    return text.replace(WORD_OR_ESCAPE, (word, escaped?: string) => escaped ?? this.word(word));
  }

  private word(word: string): string {
    const isValue = this.valueFollows && !word.startsWith('-') && !word.startsWith('#');
    this.valueFollows = false;
    if (isValue) return this.value(word);
    if (word.startsWith('#')) return word === '#' ? word : `#${this.rules.hide(word.slice(1))}`;
    if (NAMES_A_FILE.test(word)) return this.lead(word, '');

    const [, flag, name, equals = '', value = ''] = FLAG.exec(word) ?? [];
    if (flag && name) {
      if (this.rules.allowsFlag(name) || NAMES_A_FILE.test(flag)) return this.lead(flag + equals, value);
      // With one dash, the rest may be a value, as in -pSECRET.
      if (/^--[a-z-]+$/.test(flag)) return flag + equals + this.rules.hide(value);
    }
    const [, variable, assigned = ''] = ASSIGNMENT.exec(word) ?? [];
    if (variable) {
      if (this.rules.allowsVariable(variable)) return this.lead(`${variable}=`, assigned);
      return `${variable}=${/^(--|\/)/.test(assigned) ? this.word(assigned) : this.rules.hide(assigned)}`;
    }
    if (WHOLE_REFERENCE.test(word)) {
      this.wordVariables.add(word.replace(/\W/g, ''));
      return word;
    }
    return LANDMARK.test(word) ? word : this.rules.hide(word);
  }

  /** An allowed name with its value, which is the next word if a blank or a quote comes between. */
  private lead(name: string, value: string): string {
    this.valueFollows = value === '';
    return name + this.value(value);
  }

  private value(text: string): string {
    for (const [, variable] of text.matchAll(REFERENCE)) if (variable) this.valueVariables.add(variable);
    return maskUserInfo(text);
  }
}
