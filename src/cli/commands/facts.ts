import { look } from '../../index.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { json } from '../render/plain.js';

export async function facts(flags: CommonFlags): Promise<number> {
  process.stdout.write(json((await look({ ...(await libraryOptions(flags)), watch: false })).facts));
  return EXIT.done;
}
