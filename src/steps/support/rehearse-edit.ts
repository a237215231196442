import { rowOf } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { etcdOn } from '../../model/facts/facts.js';
import type { ConfigEdit } from '../../platforms/config/edit.js';
import { Unrecognised } from '../../platforms/platform.js';
import type { Live } from '../step.js';
import { readAsEdited } from './member-config.js';
import { rehearse } from './rehearse.js';

/** Starts a copy of a member from its files as an edit would leave them, and rejects if that fails. No file is edited. */
export async function rehearseEdit(live: Live, host: string, edit: ConfigEdit, fix: string): Promise<void> {
  const { before, fleet } = live;
  const { machine, up } = rowOf(before, host);
  const etcd = etcdOn(before.facts, host);
  const files = readAsEdited(await fleet.shell(host), etcd, machine, edit);
  const start = { host, etcd, files, hasData: !edit.changes['data-dir'], withPeers: up && before.quorum };
  const problem = await rehearse(live, start).catch((error) => {
    if (!(error instanceof Unrecognised)) throw error;
    // The real start is then the proof, and one that fails is rolled back.
    return void live.progress(`not rehearsed, as no harmless copy can be made of its files: ${error.message}`);
  });
  if (!problem) return;
  throw new QuorateError(
    `${host}: etcd would not start with that change, so its files were left as they are: ${problem}`,
    `No other member was touched. ${fix}`,
  );
}
