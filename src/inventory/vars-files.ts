import { extname, join } from 'node:path';
import { filesUnder, isDirectory, namesIn } from './files.js';
import { errorAt, isMapping, type Settings } from './values.js';
import type { Vault } from './vault.js';
import { parseYaml } from './yaml.js';

const EXTENSIONS = ['', '.yml', '.yaml', '.json'];

/** A repeated key loses no host here, so the last one wins, as in Ansible. */
export function parseVars(text: string, file: string): Settings {
  const { data, entriesOf, lineOf } = parseYaml(text, file, { allowRepeatedKeys: true });
  if (data === null || isMapping(data)) return entriesOf(data);
  throw errorAt(
    { file, line: lineOf([]) },
    'variables must be a YAML mapping',
    'Write `name: value`, not `name=value`.',
  );
}

/** One group_vars or host_vars directory. A file is read only once a host needs it. */
export class VarsDirectory {
  private readonly names: Set<string>;
  private readonly loaded = new Map<string, Settings>();

  constructor(
    private readonly path: string,
    private readonly vault: Vault,
  ) {
    this.names = new Set(isDirectory(path) ? namesIn(path) : []);
  }

  varsOf(name: string): Settings | undefined {
    const entry = EXTENSIONS.map((extension) => name + extension).find((each) => this.names.has(each));
    if (entry === undefined) return undefined;
    const vars = this.loaded.get(entry) ?? this.load(join(this.path, entry));
    this.loaded.set(entry, vars);
    return vars;
  }

  private load(path: string): Settings {
    const keep = (name: string, directory: boolean): boolean => (directory ? [''] : EXTENSIONS).includes(extname(name));
    const files = isDirectory(path) ? filesUnder(path, keep) : [path];
    return new Map(files.flatMap((file) => [...parseVars(this.vault.read(file), file)]));
  }
}
