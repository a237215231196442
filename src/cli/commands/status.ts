import { look } from '../../index.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { StatusFlags } from '../options.js';
import { json } from '../render/plain.js';
import { statusText } from '../render/status-text.js';

export async function status(flags: StatusFlags): Promise<number> {
  const { status: report, consistency } = await look({ ...(await libraryOptions(flags)), deep: flags.deep });
  process.stdout.write(flags.json ? json({ ...report, consistency }) : statusText(report, consistency));
  return report.needsAttention || consistency?.agree === false ? EXIT.attention : EXIT.done;
}
