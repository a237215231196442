// `--limit`, in Ansible's language of host patterns.

import { messageOf, QuorateError } from '../model/errors.js';
import { expandHome, readText } from './files.js';
import { type Graph, hostsOf } from './graph.js';
import { quoted } from './values.js';

const LONGEST_TERM = 1000;
const SUBSCRIPT = /^(.+)\[(?:(-?\d+)|(\d+):(\d*))\]$/;
const USAGE = "Name hosts or groups of the inventory, as in --limit etcd-1,etcd-2 or --limit 'etcd,!etcd-3'.";

/** The hosts that a pattern picks. Ansible only warns of a term that matches nothing, but here that could be the host to spare. */
export function hostsWithin(pattern: string, graph: Graph): string[] {
  const terms = termsOf(pattern, graph);
  if (terms.length === 0) throw new QuorateError('--limit names no host', USAGE);
  const matches = (term: string): Set<string> => {
    const names = hostsMatching(term.replace(/^[!&]/, ''), graph);
    if (names.length === 0) throw new QuorateError(`--limit: ${quoted(term)} matches no host or group`, USAGE);
    return new Set(names);
  };
  const plain = terms.filter((term) => !/^[!&]/.test(term));
  let hosts = [...new Set(plain.length > 0 ? plain.flatMap((term) => [...matches(term)]) : graph.hosts.keys())];
  for (const term of terms.filter((each) => /^[!&]/.test(each))) {
    const matched = matches(term);
    hosts = hosts.filter((host) => matched.has(host) === term.startsWith('&'));
  }
  return hosts;
}

function termsOf(pattern: string, graph: Graph): string[] {
  const split = (part: string): string[] => {
    if (part.startsWith('@')) return readText(expandHome(part.slice(1))).split('\n');
    // An IPv6 address and a regular expression may hold colons of their own.
    const whole = graph.hosts.has(part.replace(/^[!&]/, '')) || /^[!&]?~/.test(part);
    return whole ? [part] : part.split(/[:\s](?!\d*\])/);
  };
  return pattern
    .split(',')
    .flatMap((part) => split(part.trim()))
    .map((term) => term.trim())
    .filter((term) => term !== '');
}

function hostsMatching(term: string, graph: Graph): string[] {
  if (term.length > LONGEST_TERM)
    throw new QuorateError(`--limit has a term of over ${LONGEST_TERM} characters`, USAGE);
  const [, name, index, from, to] = (!term.startsWith('~') && SUBSCRIPT.exec(term)) || [];
  if (name === undefined) return hostsNamed(term, graph);
  const hosts = hostsNamed(name, graph);
  // Both ends of a slice are included.
  if (index === undefined) return hosts.slice(Number(from), to ? Number(to) + 1 : undefined);
  const host = hosts.at(Number(index));
  return host === undefined ? [] : [host];
}

function hostsNamed(term: string, { hosts, groups }: Graph): string[] {
  const group = groups.get(term);
  if (group) return hostsOf(group).map(({ name }) => name);
  if (hosts.has(term)) return [term];
  const expression = expressionOf(term);
  const inGroups = [...groups.values()].filter(({ name }) => expression.test(name)).flatMap(hostsOf);
  return [
    ...new Set([...inGroups.map(({ name }) => name), ...[...hosts.keys()].filter((name) => expression.test(name))]),
  ];
}

/** A term is a regular expression after `~`, and otherwise has the shell's wildcards. */
function expressionOf(term: string): RegExp {
  const wildcards = term
    .replace(/[.+^${}()|\\]/g, '\\$&')
    .replace(/\*+/g, '.*')
    .replaceAll('?', '.')
    .replaceAll('[!', '[^');
  try {
    return new RegExp(term.startsWith('~') ? `^(?:${term.slice(1)})` : `^${wildcards}$`);
  } catch (cause) {
    throw new QuorateError(`--limit: ${quoted(term)} is not a pattern: ${messageOf(cause)}`, USAGE, { cause });
  }
}
