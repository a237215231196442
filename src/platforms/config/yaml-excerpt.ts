import { Document, isMap, isNode, isScalar, isSeq, LineCounter, type Node, parseDocument } from 'yaml';
import { mask } from '../mask.js';

/** The lines of these values and of the keys above them, each on its own line number. The rest may hold secrets. */
export function yamlExcerpt(text: string, paths: string[][]): string {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { uniqueKeys: false, lineCounter });
  const kept = new Set<number>();
  const keep = (node: Node): void => {
    const [from = 0, to = 0] = node.range ?? [];
    const last = lineCounter.linePos(Math.max(from, to - 1)).line;
    for (let line = lineCounter.linePos(from).line; line <= last; line++) kept.add(line - 1);
  };
  let ownLines = true;
  for (const path of paths) {
    let node: unknown = document.contents;
    for (const name of path) {
      ownLines &&= isMap(node) && !node.flow;
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === name) : undefined;
      if (isNode(pair?.key)) keep(pair.key);
      node = pair?.value;
    }
    for (const each of isSeq(node) && !node.flow ? node.items : [node]) if (isNode(each)) keep(each);
  }
  if (!ownLines) return picked(document, paths);
  const lines = text.split('\n').map((line, i) => (kept.has(i) ? line.replace(/(^|\s+)#.*/, '') : ''));
  return mask(`${lines.join('\n').trimEnd()}\n`);
}

/** In JSON and the like, a line is shared with other values. */
function picked(document: Document, paths: string[][]): string {
  const excerpt = new Document({});
  for (const path of paths) {
    const value = path.reduce((data, name) => data?.[name], document.toJS());
    if (value !== undefined) excerpt.setIn(path, value);
  }
  return mask(excerpt.toString({ lineWidth: 0 }));
}
