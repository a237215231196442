import { doctor as examine } from '../../index.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { doctorText } from '../render/doctor-text.js';
import { json } from '../render/plain.js';

export async function doctor(flags: CommonFlags & { json?: boolean; window?: number }): Promise<number> {
  const diagnosis = await examine({ ...(await libraryOptions(flags)), window: flags.window });
  process.stdout.write(flags.json ? json(diagnosis) : doctorText(diagnosis));
  return diagnosis.findings.some(({ severity }) => severity !== 'info') ? EXIT.attention : EXIT.done;
}
