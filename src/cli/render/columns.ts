import { stripVTControlCharacters } from 'node:util';

export function width(text: string): number {
  return stripVTControlCharacters(text).length;
}

/** Rows as lines, with the cells aligned. The last cell of a row does not widen its column. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => cell.replace(/\s*\n\s*/g, ' ')));
  const widths: number[] = [];
  for (const row of cells)
    for (const [i, cell] of row.slice(0, -1).entries()) widths[i] = Math.max(widths[i] ?? 0, width(cell));
  const padded = (cell: string, i: number): string => cell + ' '.repeat(Math.max(0, (widths[i] ?? 0) - width(cell)));
  return cells.map((row) => row.map(padded).join('  ').trimEnd());
}
