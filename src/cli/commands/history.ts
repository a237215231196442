import { history as readHistory } from '../../index.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { historyText } from '../render/history-text.js';
import { json } from '../render/plain.js';

export async function history(flags: CommonFlags & { json?: boolean }): Promise<number> {
  const found = await readHistory(await libraryOptions(flags));
  process.stdout.write(flags.json ? json(found) : historyText(found, { verbose: Boolean(flags.verbose) }));
  return EXIT.done;
}
