import { listInventory } from '../../inventory/index.js';
import { EXIT } from '../exit.js';
import { inventoryOptions } from '../inventory-options.js';
import type { CommonOptions } from '../options.js';

export async function inventory(options: CommonOptions): Promise<number> {
  process.stdout.write(`${await listInventory(await inventoryOptions(options))}\n`);
  return EXIT.done;
}
