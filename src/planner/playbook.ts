import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readYaml } from '../inventory/yaml.js';
import { QuorateError } from '../model/errors.js';
import { PACKAGE_ROOT } from '../model/package-root.js';
import { isRolePath } from './own-role.js';
import { PLAYBOOK_SCHEMA } from './playbook-schema.js';
import { withTypedVariables } from './role-variables.js';
import { schemaProblem } from './validate.js';

export interface Playbook {
  /** The built-in name, or the path. */
  source: string;
  name: string;
  roles: { role: string; hosts?: string[]; vars: object }[];
}

interface Written {
  name?: string;
  roles: (string | { role: string; hosts?: string | string[]; vars?: object })[];
}

export const DEFAULT_PLAYBOOK = 'converge';

export function builtInPlaybooks(): string[] {
  const files = readdirSync(join(PACKAGE_ROOT, 'playbooks'));
  return files
    .filter((file) => file.endsWith('.yml'))
    .map((file) => file.slice(0, -4))
    .sort();
}

export function loadPlaybook(source: string): Playbook {
  const builtIn = builtInPlaybooks().includes(source);
  const path = builtIn ? join(PACKAGE_ROOT, 'playbooks', `${source}.yml`) : source;
  if (!existsSync(path)) {
    throw new QuorateError(
      `${source} is neither a built-in playbook nor a file`,
      `Give a path, or one of ${builtInPlaybooks().join(', ')}.`,
    );
  }
  const { data: written, lineOf } = readYaml(path);
  const data = withTypedVariables(written, path);
  // The tests check the built-in ones, which spares each run the compiling of a schema.
  const problem = builtIn ? undefined : schemaProblem(PLAYBOOK_SCHEMA, data);
  if (problem) {
    const fix = Array.isArray(data)
      ? "This looks like one of Ansible's playbooks. quorate's have `name` and `roles` at the top: see docs/playbooks.md."
      : 'A playbook has `name` and a list of `roles`, each with `role`, `hosts` and `vars`: see docs/playbooks.md.';
    throw new QuorateError(`${path}:${lineOf(problem.path)}: ${problem.message}`, fix);
  }
  const { name = source, roles } = data as unknown as Written;
  return {
    source,
    name,
    roles: roles.map((entry) => {
      const { role, hosts, vars } = typeof entry === 'string' ? { role: entry, hosts: undefined, vars: {} } : entry;
      const patterns =
        hosts === undefined
          ? undefined
          : [hosts]
              .flat()
              .flatMap((each) => each.split(/[,:]/))
              .map((each) => each.trim());
      if (isRolePath(role)) return { role: resolve(dirname(path), role), hosts: patterns, vars: { ...vars } };
      return { role, hosts: patterns, vars: { ...defaultsOf(role), ...vars } };
    }),
  };
}

function defaultsOf(role: string): object {
  const path = join(PACKAGE_ROOT, 'roles', role, 'defaults.yml');
  return existsSync(path) ? (readYaml(path).data as object) : {};
}
