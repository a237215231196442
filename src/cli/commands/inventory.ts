import { listInventory } from '../../inventory/index.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';

export async function inventory(options: CommonFlags): Promise<number> {
  process.stdout.write(`${await listInventory(await libraryOptions(options))}\n`);
  return EXIT.done;
}
