import type { Environment } from 'minijinja-js';
import { messageOf, QuorateError } from '../../model/errors.js';
import { library } from '../lazy.js';
import { LIMITS } from '../limits.js';
import { isMapping, mapLeaves, type Value } from '../values.js';
import { type Callback, descend, FILTERS, lookup, TESTS } from './filters.js';
import { type Rewritten, rewrite } from './rewrite.js';

export class TemplateError extends Error {}
export class UndefinedVariable extends TemplateError {}

/** A variable's name, and then keys and indexes. */
export type Path = Value[];
type Resolve = (path: Path) => Value | undefined;

/** Starts a string that stands for an undefined value. No file that is read can hold this character. */
const MISSING = '\0';
const isMissing = (value: Value | undefined): value is string => typeof value === 'string' && value.startsWith(MISSING);
const isEmpty = (value: Value | undefined): boolean =>
  !value || (typeof value === 'object' && Object.keys(value).length === 0);
const toValue = (value: unknown): Value =>
  mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? String(leaf) : ((leaf ?? null) as Value)));

/** Jinja as Ansible users write it, on MiniJinja. */
export class Jinja {
  /** An environment cannot be entered twice, so each depth of reference has its own. */
  private readonly idle: Environment[] = [];
  private readonly rewritten = new Map<string, Rewritten>();
  /** The template under way. A variable that it reads may start another. */
  private current: { resolve: Resolve; failure?: unknown } = { resolve: () => undefined };

  private createEnvironment(): Environment {
    const environment = new (library('minijinja-js').Environment)();
    environment.undefinedBehavior = 'strict';
    environment.trimBlocks = true;
    environment.fuel = LIMITS.templateSteps;
    environment.enablePyCompat();
    const fallBack: Callback = (value = null, other = '', ifEmpty = false) => {
      const alsoEmpty = isMapping(ifEmpty) ? ifEmpty.boolean : ifEmpty;
      return isMissing(value) || (alsoEmpty && isEmpty(value)) ? other : value;
    };
    const filters: Record<string, Callback> = {
      ...FILTERS,
      default: fallBack,
      d: fallBack,
      ternary: (test, yes, no) => (isEmpty(test) ? no : yes),
      mandatory: need,
      extract: (key = null, from, more = []) =>
        need(descend(from, [key, ...[more].flat()]) ?? `${MISSING}${key} is undefined`),
      _defined: need,
      _hostvar: (host = null, more = []) => need(this.maybe(['hostvars', host, ...[more].flat()])),
    };
    const tests: Record<string, Callback> = { ...TESTS, defined: (value) => !isMissing(value), undefined: isMissing };
    for (const [name, filter] of Object.entries(filters)) environment.addFilter(name, this.guarded(filter));
    for (const [name, test] of Object.entries(tests)) environment.addTest(name, this.guarded(test));
    environment.addGlobal('lookup', this.guarded(lookup));
    environment.addGlobal(
      '_maybe',
      this.guarded((...path) => this.maybe(path)),
    );
    environment.addGlobal(
      '_need',
      this.guarded((...path) => need(this.maybe(path))),
    );
    return environment;
  }

  render(template: string, resolve: Resolve): Value {
    const outer = this.current;
    const environment = this.idle.pop() ?? this.createEnvironment();
    this.current = { resolve };
    try {
      const { source, isExpression } = this.rewritten.get(template) ?? rewrite(template);
      this.rewritten.set(template, { source, isExpression });
      const result = isExpression ? environment.evalExpr(source, {}) : environment.renderStr(source, {});
      // evalExpr gives none and undefined alike. Rendering refuses the second.
      if (result === undefined) environment.renderStr(`{{ ${source} }}`, {});
      if (this.current.failure) throw this.current.failure;
      const value = toValue(result);
      if (JSON.stringify(value).length > LIMITS.templateLength) {
        throw new TemplateError(`its value is longer than ${LIMITS.templateLength} characters`);
      }
      return value;
    } catch (thrown) {
      const error = this.current.failure ?? thrown;
      if (error instanceof TemplateError || error instanceof QuorateError) throw error;
      // After its first line, MiniJinja's message quotes the template, which may hold a password.
      throw new TemplateError(messageOf(error).replace(/ \(in <.*|\n.*/s, ''));
    } finally {
      this.current = outer;
      this.idle.push(environment);
    }
  }

  private maybe(path: Path): Value {
    try {
      const value = this.current.resolve(path);
      return value === undefined ? `${MISSING}${path.join('.')} is undefined` : value;
    } catch (error) {
      if (error instanceof UndefinedVariable) return `${MISSING}${error.message}`;
      throw error;
    }
  }

  /** An exception that crosses into WebAssembly ruins the environment, so it waits until the template has ended. */
  private guarded(callback: Callback): (...args: unknown[]) => Value | undefined {
    return (...args) => {
      if (this.current.failure) return null;
      try {
        return callback(...args.map(toValue));
      } catch (error) {
        this.current.failure = error;
        return null;
      }
    };
  }
}

function need(value: Value = null): Value {
  if (isMissing(value)) throw new UndefinedVariable(value.slice(1));
  return value;
}
