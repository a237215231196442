import type { Graph, Group } from '../graph.js';
import { errorAt, isMapping, quoted, type Setting, type Settings } from '../values.js';
import { parseYaml } from '../yaml.js';
import { addHosts } from './host-pattern.js';

export function readYamlInventory(graph: Graph, text: string, file: string): void {
  const { data, entriesOf, lineOf } = parseYaml(text, file);

  const mapping = ({ value, at }: Setting, what: string): Settings => {
    if (value === null || isMapping(value)) return entriesOf(value);
    throw errorAt(
      at,
      `${what} must be a mapping`,
      'Write each entry as `name:` or `name: value`, with no dash before it.',
    );
  };

  const readGroup = (name: string, body: Setting): Group => {
    const group = graph.group(name, body.at);
    for (const [key, section] of mapping(body, `the group ${quoted(name)}`)) {
      if (!['hosts', 'children', 'vars'].includes(key)) {
        const fix = 'A group takes only `hosts`, `children` and `vars`: check the spelling and the indentation.';
        throw errorAt(section.at, `the group ${quoted(name)} has the unknown key ${quoted(key)}`, fix);
      }
      const entries: Settings =
        typeof section.value === 'string' && key !== 'vars'
          ? new Map([[section.value, { value: null, at: section.at }]])
          : mapping(section, `\`${key}\` of ${quoted(name)}`);
      for (const [entry, setting] of entries) {
        if (key === 'vars') graph.setGroupVar(group, entry, setting);
        else if (key === 'children') graph.addChild(group, readGroup(entry, setting), setting.at);
        else readHosts(group, entry, setting);
      }
    }
    return group;
  };

  const readHosts = (group: Group, pattern: string, body: Setting): void => {
    const vars = mapping(body, `the variables of ${quoted(pattern)}`);
    for (const host of addHosts(graph, group, pattern, body.at)) {
      for (const [name, setting] of vars) host.vars.set(name, setting);
    }
  };

  const groups = mapping({ value: data, at: { file, line: lineOf([]) } }, 'an inventory');
  const plugin = groups.get('plugin');
  if (typeof plugin?.value === 'string') {
    const fix = `Pass -i an executable script that runs \`ansible-inventory -i ${file} "$@"\`.`;
    throw errorAt(plugin.at, 'this file configures an inventory plugin, which only Ansible can run', fix);
  }
  for (const [name, body] of groups) readGroup(name, body);
}
