import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Role, Use } from '../../roles/role.js';
import type { Cluster } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import type { Finding } from '../model/plan.js';
import type { Draft } from '../procedures/draft.js';
import { HOST_STEPS } from '../steps/index.js';
import type { Params } from '../steps/step.js';
import { Stuck } from './draft.js';

/** A role of the user's own: the default export of a module that a playbook names by its path. */
export interface OwnRole<Vars = Record<string, unknown>> {
  /** Plans steps towards a goal, and none where the cluster already meets it. */
  plan(draft: OwnDraft, use: Use<Vars>): void;
  /** It acts each time that it is asked to, so the look after an apply leaves it out. */
  once?: boolean;
  /** Read-only commands whose success it needs to know. The results are in each host's `checks`. */
  checks?(use: Use<Vars>): { host: string; command: string }[];
}

/** It plans quorate's own kinds of step, so each is simulated and checked, and brings its risks along. */
export interface OwnDraft extends Omit<Draft, 'add' | 'report'> {
  /** Each finding is given the code `own-role`. True if any of them blocks the plan. */
  report(...findings: Omit<Finding, 'code'>[]): boolean;
  add(kind: string, params: Params & Record<string, unknown>, reason: string): void;
}

/** Built-in roles have plain names. */
export const ROLE_PATH = '[/.]';

export function isRolePath(name: string): boolean {
  return new RegExp(ROLE_PATH).test(name);
}

export async function importRole(path: string): Promise<Role> {
  const fix = 'A role is an ES module whose default export has a function `plan`: see docs/library.md.';
  const { default: own } = await import(pathToFileURL(path).href).catch((cause) => {
    throw new QuorateError(`The role ${path} cannot be loaded: ${messageOf(cause)}`, fix, { cause });
  });
  if (typeof own?.plan !== 'function') throw new QuorateError(`${path} is not a role`, fix);
  return adapted(path, own);
}

function adapted(path: string, own: OwnRole<object>): Role {
  const blaming = <T>(work: () => T): T => {
    try {
      return work();
    } catch (cause) {
      if (cause instanceof Stuck || cause instanceof QuorateError) throw cause;
      throw new QuorateError(
        `The role ${path} failed: ${messageOf(cause)}`,
        'Mend the role. Nothing was changed by it.',
        { cause },
      );
    }
  };
  return {
    name: path,
    phase: `Role ${basename(path)}`,
    once: () => own.once === true,
    checks: (use) => blaming(() => own.checks?.(use) ?? []),
    plan: (draft, use) =>
      blaming(() => {
        const result: unknown = own.plan(ownDraft(draft), use);
        if (result instanceof Promise) throw new Error('its `plan` is async, but planning does no I/O');
      }),
  };
}

function ownDraft(draft: Draft): OwnDraft {
  return {
    // A copy, so that a role cannot change what the steps are checked against.
    get cluster(): Cluster {
      return structuredClone(draft.cluster);
    },
    report: (...findings) =>
      draft.report(...findings.map(({ risk, ...finding }) => ({ ...finding, code: 'own-role' as const }))),
    add(name, params, reason) {
      const kind = HOST_STEPS.find((each) => each.kind === name);
      if (!kind) throw new Error(`there is no kind of step "${name}"`);
      draft.add(kind, params, reason);
    },
  };
}
