import { readText } from './files.js';
import { parseSyntax } from './formats/yaml-syntax.js';
import { ValueBuilder } from './formats/yaml-values.js';
import type { Settings, Value } from './values.js';

export interface YamlFile {
  /** Typed as Ansible types it: `yes` is true, and `0644` is 420. An empty file gives null. */
  data: Value;
  /** The line of a path such as `['roles', 2, 'vars']`, or of as much of it as exists. */
  lineOf(path: readonly (string | number)[]): number;
  /** The entries of a mapping or list within `data`, each with its place. */
  entriesOf(value: Value): Settings;
}

/** Reads one YAML or JSON document, within the limits. Errors name the file and line. */
export function readYaml(path: string): YamlFile {
  return parseYaml(readText(path), path);
}

export function parseYaml(text: string, file: string, { allowRepeatedKeys = false } = {}): YamlFile {
  const syntax = parseSyntax(text, file);
  const builder = new ValueBuilder(syntax, allowRepeatedKeys);
  const root = builder.build(syntax.root);
  const { entries } = builder;
  const entriesOf = (value: Value): Settings => entries.get(value as object) ?? new Map();
  const lineOf = (path: readonly (string | number)[]): number => {
    let setting = root;
    for (const key of path) {
      const next = entriesOf(setting.value).get(String(key));
      if (!next) break;
      setting = next;
    }
    return setting.at.line ?? 1;
  };
  return { data: root.value, lineOf, entriesOf };
}
