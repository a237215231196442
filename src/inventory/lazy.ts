import { createRequire } from 'node:module';

interface Libraries {
  'ansible-vault': typeof import('ansible-vault');
  'minijinja-js': typeof import('minijinja-js');
  'py-ast': typeof import('py-ast');
}

const require = createRequire(import.meta.url);
const loaded: Partial<Libraries> = {};

/** Loads a library at its first use. It cannot be `import()`: a running template may be what needs it. */
export function library<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  loaded[name] ??= require(name);
  return loaded[name] as Libraries[Name];
}
