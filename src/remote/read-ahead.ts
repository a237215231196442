import type { Row } from '../model/cluster/cluster.js';
import { databaseOf } from '../model/facts/settings.js';
import { LONG_MS } from './deadline.js';
import type { Fleet } from './fleet.js';
import { sh } from './quote.js';

const WORTHWHILE_BYTES = 1e6;

/**
 * Brings a member's database into its host's page cache. To hash or defragment it, etcd stops applying writes, and
 * would fetch each missing page on its own. If the read fails, that pause is only longer.
 */
export async function readAhead(fleet: Fleet, { machine, answer }: Row): Promise<void> {
  if (fleet.etcdThrough || !machine?.etcd || (answer?.dbBytes ?? 0) < WORTHWHILE_BYTES) return;
  const shell = await fleet.shell(machine.name);
  await shell.run(sh`cat -- ${databaseOf(machine.etcd.settings)} >/dev/null`, { reuseShell: true, timeoutMs: LONG_MS });
}
