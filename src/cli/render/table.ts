import { colours } from './colours.js';
import { columns, width } from './columns.js';
import { pageWidth, wrap } from './wrap.js';

const MARGIN = '  ';
const UNDER_ROW = '      ';

export interface TableRow {
  cells: string[];
  /** Free text, after the cells if it fits there, and otherwise under them. */
  note?: string;
}

/** A table that fits the page. Columns for which there is no room, as with long host names, go under each row. */
export function table(header: string[], rows: TableRow[]): string[] {
  const grid = (shown: number): string[] =>
    columns([header, ...rows.map(({ cells }) => cells)].map((cells) => [...cells.slice(0, shown), '']));
  const widest = (shown: number): number => Math.max(...grid(shown).map((line) => width(MARGIN + line)));
  let shown = header.length;
  while (shown > 1 && widest(shown) > pageWidth()) shown--;

  const [top = '', ...lines] = grid(shown);
  const edge = widest(shown);
  const body = rows.flatMap(({ cells, note = '' }, i) => {
    const line = MARGIN + lines[i];
    const folded = cells.flatMap((cell, n) =>
      n < shown || cell === '-' ? [] : [`${header[n]?.toLowerCase()} ${cell}`],
    );
    const rest = [folded.join(', '), note].filter(Boolean).map((text) => text.replace(/\s*\n\s*/g, ' '));
    if (rest.length === 0) return [line];
    const beside = `${line}${' '.repeat(edge - width(line))}  ${rest.join('; ')}`;
    return width(beside) <= pageWidth()
      ? [beside]
      : [line, ...rest.flatMap((text) => wrap(text, UNDER_ROW, UNDER_ROW))];
  });
  return [MARGIN + colours.dim(top), ...body];
}
