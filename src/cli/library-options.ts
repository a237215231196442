import type { LookOptions } from '../executor/session.js';
import type { InventoryOptions } from '../inventory/inventory.js';
import { promptSecret } from '../remote/prompt.js';
import type { CommonFlags } from './options.js';

/** The library's options for the flags that all commands share. */
export async function libraryOptions(flags: CommonFlags): Promise<LookOptions & InventoryOptions> {
  const { inventory = [], extraVars = [], vaultPasswordFile, user, become, privateKey, facts, verbose = 0 } = flags;
  const becomePassword = flags.askBecomePass ? await promptSecret('BECOME password: ') : undefined;
  const onLog = verbose >= EVERY_COMMAND ? (line: string) => void process.stderr.write(`${line}\n`) : undefined;
  return {
    inventory,
    extraVars,
    vaultPasswordFile,
    user,
    become,
    privateKey,
    sshCommonArgs: flags.sshCommonArgs,
    becomePassword,
    facts,
    onLog,
    limit: flags.limit,
    cluster: flags.cluster?.[0],
  };
}

/** `-vvv` */
const EVERY_COMMAND = 3;
