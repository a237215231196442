import type { Graph, Group, Host } from '../graph.js';
import { LIMITS } from '../limits.js';
import { errorAt, type Place, quoted } from '../values.js';

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const MAX_LENGTH = 1000;
const WITH_PORT = /^(?:\[(.+)\]|((?:[^:[\]]|\[[^\]]*\])+)):(\d+)$/;

interface Range {
  count: number;
  item(index: number): string;
}

/** Adds the hosts that a name such as `etcd[01:03].example.com:2222` stands for. */
export function addHosts(graph: Graph, group: Group, pattern: string, at: Place): Host[] {
  if (pattern === '' || pattern.length > MAX_LENGTH) {
    throw errorAt(at, `a host name is empty or longer than ${MAX_LENGTH} characters`, 'Write one host on each line.');
  }
  const match = WITH_PORT.exec(pattern);
  const name = match?.[1] ?? match?.[2] ?? pattern;
  const port = match ? Number(match[3]) : undefined;
  return (name.includes('[') ? expand(graph, name, at) : [name]).map((each) => graph.addHost(group, each, at, port));
}

function expand(graph: Graph, pattern: string, at: Place): string[] {
  const parts = pattern.split(/\[([^\]]*)\]/).map((part, index): Range => {
    if (index % 2 === 1) return parseRange(part, at);
    if (part.includes('[')) throw errorAt(at, `${quoted(pattern)} has no closing \`]\``, 'Close the bracket.');
    return { count: 1, item: () => part };
  });
  const count = parts.reduce((product, part) => product * part.count, 1);
  graph.rangeNames += count;
  if (!(count <= LIMITS.hosts && graph.rangeNames <= LIMITS.rangeNames)) {
    const message = `ranges expand past the limit of ${LIMITS.hosts} names each and ${LIMITS.rangeNames} in all`;
    throw errorAt(at, message, `Check the ends of ${quoted(pattern)}.`);
  }
  return parts.reduce(
    (names, part) => names.flatMap((name) => Array.from({ length: part.count }, (_, index) => name + part.item(index))),
    [''],
  );
}

function parseRange(text: string, at: Place): Range {
  const bad = (problem: string, fix: string): Error => errorAt(at, `${quoted(`[${text}]`)} ${problem}`, fix);
  const match = /^(?:(\d*):(\d+)|([a-zA-Z]):([a-zA-Z]))(?::(0*[1-9]\d*))?$/.exec(text);
  if (!match) {
    const fix = 'Write a range as [1:3], [a:c] or [1:9:2], and a section header alone on its line.';
    throw bad('is not a range', fix);
  }
  const [, from = '', to = '', fromLetter, toLetter = '', stride = '1'] = match;
  const width = /^0\d/.test(from) ? from.length : 0;
  if (width > 0 && to.length !== width) throw bad('has ends of different widths', 'Pad both alike, as in [01:10].');
  const first = fromLetter ? LETTERS.indexOf(fromLetter) : Number(from);
  const last = fromLetter ? LETTERS.indexOf(toLetter) : Number(to);
  if (first > last) throw bad('runs backwards, so it names no host', 'Put the lower end first.');
  const step = Number(stride);
  return {
    count: Math.floor((last - first) / step) + 1,
    item: (index) =>
      fromLetter ? LETTERS.charAt(first + index * step) : String(first + index * step).padStart(width, '0'),
  };
}
