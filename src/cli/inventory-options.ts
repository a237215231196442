import type { InventoryOptions } from '../inventory/index.js';
import { promptSecret } from '../remote/prompt.js';
import type { CommonOptions } from './options.js';

export async function inventoryOptions(options: CommonOptions): Promise<InventoryOptions> {
  const { inventory = [], extraVars = [], vaultPasswordFile, user, become, privateKey } = options;
  const becomePassword = options.askBecomePass ? await promptSecret('BECOME password: ') : undefined;
  return { inventory, extraVars, vaultPasswordFile, user, become, privateKey, becomePassword };
}
