import type { Graph, Group } from '../graph.js';
import { LIMITS } from '../limits.js';
import { errorAt, type Place, quoted } from '../values.js';
import { addHosts } from './host-pattern.js';
import { iniValue } from './python-literal.js';
import { splitWords } from './words.js';

const HEADER = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$/;

/** A group that the file has used, and has yet to declare. */
interface Pending {
  at: Place;
  parents: [Group, Place][];
}

export function readIni(graph: Graph, text: string, file: string): void {
  const pending = new Map<string, Pending>();
  let group = graph.group('ungrouped', { file });
  let kind = 'hosts';

  const enter = (name: string, at: Place): void => {
    if (!['hosts', 'vars', 'children'].includes(kind)) {
      throw errorAt(
        at,
        `the section type ${quoted(kind)} is not known`,
        `Write [${name}], [${name}:vars] or [${name}:children].`,
      );
    }
    if (kind === 'vars' && !graph.groups.has(name) && !pending.has(name)) pending.set(name, { at, parents: [] });
    group = graph.group(name, at);
    if (kind === 'vars') return;
    for (const [parent, place] of pending.get(name)?.parents ?? []) graph.addChild(parent, group, place);
    pending.delete(name);
  };

  const addChild = (line: string, at: Place): void => {
    const name = /^([^:\]\s]+)(?:\s+#.*)?$/.exec(line)?.[1];
    if (!name)
      throw errorAt(at, `expected a group name under [${group.name}:children]`, 'Write one name on each line.');
    if (!graph.groups.has(name) && !pending.has(name)) pending.set(name, { at, parents: [] });
    const waiting = pending.get(name);
    if (waiting) waiting.parents.push([group, at]);
    else graph.addChild(group, graph.group(name, at), at);
  };

  for (const [index, raw] of text.split('\n').entries()) {
    const line = raw.trim();
    if (line === '' || line.startsWith('#') || line.startsWith(';')) continue;
    const at = { file, line: index + 1 };
    if (line.length > LIMITS.iniLineLength) {
      throw errorAt(
        at,
        `the line is longer than ${LIMITS.iniLineLength} characters`,
        'Move the value to group_vars or host_vars.',
      );
    }
    const header = HEADER.exec(line);
    if (header?.[1]) {
      kind = header[2] ?? 'hosts';
      enter(header[1], at);
    } else if (line.startsWith('[') && line.endsWith(']')) {
      const fix =
        'Write a header without spaces, as [etcd] or [etcd:vars]. An IPv6 address takes brackets only with a port.';
      throw errorAt(at, `${quoted(line)} is not a section header`, fix);
    } else if (kind === 'hosts') readHostLine(graph, group, line, at);
    else if (kind === 'children') addChild(line, at);
    else readVarLine(graph, group, line, at);
  }

  for (const [name, { at }] of pending) {
    const fix = `Correct the name, or add a section [${name}] to this file or to one that is read before it.`;
    throw errorAt(at, `the group ${quoted(name)} is never declared`, fix);
  }
}

function readVarLine(graph: Graph, group: Group, line: string, at: Place): void {
  const equals = line.indexOf('=');
  if (equals < 1) {
    throw errorAt(
      at,
      `expected name=value under [${group.name}:vars]`,
      `Write name=value. Hosts go under [${group.name}].`,
    );
  }
  graph.setGroupVar(group, line.slice(0, equals).trim(), iniValue(line.slice(equals + 1).trim(), at));
}

function readHostLine(graph: Graph, group: Group, line: string, at: Place): void {
  const [pattern = '', ...words] = splitWords(line, at, { comments: true });
  if ((pattern.endsWith(':') && !pattern.endsWith('::')) || pattern === '---') {
    throw errorAt(
      at,
      `${quoted(pattern)} is not a host name`,
      'Put a port after the colon, and do not mix YAML with INI.',
    );
  }
  const settings = words.map((word, index) => {
    const equals = word.indexOf('=');
    if (equals < 1) {
      // The word is not shown: it may be half of a password.
      const fix = 'Quote a value that holds spaces, put no spaces around `=`, and start a comment with `#`.';
      throw errorAt(at, `word ${index + 2} of the host line is not name=value`, fix);
    }
    return [word.slice(0, equals), iniValue(word.slice(equals + 1), at)] as const;
  });
  for (const host of addHosts(graph, group, pattern, at)) {
    for (const [name, setting] of settings) host.vars.set(name, setting);
  }
}
