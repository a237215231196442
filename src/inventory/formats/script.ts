import { runProgram } from '../files.js';
import type { Graph, Host } from '../graph.js';
import { errorAt, isMapping, quoted, type Setting, type Settings, Unsafe, type Value, Vaulted } from '../values.js';
import { parseYaml } from '../yaml.js';

/** Reads a dynamic inventory: a program that answers `--list`, and `--host` unless the list has `_meta.hostvars`. */
export function readScript(graph: Graph, file: string): void {
  const list = ask(file, ['--list']);
  const hosts = new Set<Host>();

  for (const [name, body] of list.groups) {
    if (name === '_meta') continue;
    const group = graph.group(name, body.at);
    const parts = Array.isArray(body.value) ? new Map([['hosts', body]]) : list.mapping(body, name);
    for (const [key, part] of parts) {
      if (key === 'vars') {
        for (const [variable, setting] of list.mapping(part, key)) graph.setGroupVar(group, variable, unwrap(setting));
        continue;
      }
      const names = part.value;
      if (
        !['hosts', 'children'].includes(key) ||
        !Array.isArray(names) ||
        names.some((each) => typeof each !== 'string')
      ) {
        const fix = 'Print `hosts` and `children` as lists of names, and variables under `vars`.';
        throw errorAt(part.at, `${quoted(key)} of the group ${quoted(name)} is not understood`, fix);
      }
      for (const each of names as string[]) {
        if (key === 'children') graph.addChild(group, graph.group(each, part.at), part.at);
        else hosts.add(graph.addHost(group, each, part.at));
      }
    }
  }

  const meta = list.mapping(list.groups.get('_meta'), '_meta').get('hostvars');
  const hostvars = list.mapping(meta, 'hostvars');
  for (const host of hosts) {
    if (host.source === list.label) host.source = file;
    const vars = meta ? list.mapping(hostvars.get(host.name), host.name) : ask(file, ['--host', host.name]).groups;
    for (const [name, setting] of vars) host.vars.set(name, unwrap(setting));
  }
}

interface Answer {
  label: string;
  groups: Settings;
  mapping(setting: Setting | undefined, name: string): Settings;
}

/** The YAML reader serves for JSON too, and unlike JSON.parse keeps lines and big integers. */
function ask(file: string, args: string[]): Answer {
  const label = `output of ${file} ${args.join(' ')}`;
  const { data, entriesOf } = parseYaml(runProgram(file, args), label);
  const fix = 'Make the script print one JSON object, and anything else to standard error.';
  if (!isMapping(data)) throw errorAt({ file: label, line: 1 }, 'is not a JSON object', fix);
  const mapping: Answer['mapping'] = (setting, name) => {
    if (setting && !isMapping(setting.value)) throw errorAt(setting.at, `${quoted(name)} is not a JSON object`, fix);
    return entriesOf(setting?.value ?? null);
  };
  return { label, groups: entriesOf(data), mapping };
}

/** `ansible-inventory --list` wraps vault and unsafe values in objects. */
function unwrap(setting: Setting): Setting {
  const visit = (value: Value): Value => {
    if (Array.isArray(value)) return value.map(visit);
    if (!isMapping(value)) return value;
    if (typeof value.__ansible_vault === 'string') return new Vaulted(value.__ansible_vault);
    if (typeof value.__ansible_unsafe === 'string') return new Unsafe(value.__ansible_unsafe);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item)]));
  };
  return { ...setting, value: visit(setting.value) };
}
