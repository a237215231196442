import { sumOf, type Usage } from '../../database/prefix-tally.js';
import { readSnapshot, type SnapshotSummary } from '../../database/snapshot.js';
import { count, size } from '../../model/words.js';
import { EXIT } from '../exit.js';
import { json, plain } from '../render/plain.js';
import { table } from '../render/table.js';

const SHOWN_PREFIXES = 20;

export async function snapshot(file: string, flags: { json?: boolean }): Promise<number> {
  const summary = await readSnapshot(file);
  process.stdout.write(flags.json ? json(summary) : summaryText(summary));
  return EXIT.done;
}

function summaryText({ revision, keys, bytes, prefixes }: SnapshotSummary): string {
  const row = (name: string, usage: Usage): { cells: string[] } => ({
    cells: [name, String(usage.keys), size(usage.bytes), size(usage.historyBytes)],
  });
  const rows = prefixes.slice(0, SHOWN_PREFIXES).map((each) => row(plain(each.prefix) || '(none)', each));
  const rest = prefixes.slice(SHOWN_PREFIXES);
  if (rest.length > 0) rows.push(row(`(${rest.length} more)`, sumOf(rest)));
  const headline = `A sound snapshot · revision ${revision} · ${count(keys, 'key')} · ${size(bytes)}`;
  const lines = rows.length > 0 ? ['', ...table(['PREFIX', 'KEYS', 'SIZE', 'HISTORY'], rows)] : [];
  return `${[headline, ...lines].join('\n')}\n`;
}
