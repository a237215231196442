import { givesSnapshot } from '../model/checks/login.js';
import { rowOf } from '../model/cluster/cluster.js';
import { MAKE_STATE_DIR, STATE_DIR } from '../model/facts/intent.js';
import { stamp } from '../model/words.js';
import { must } from '../remote/commands.js';
import { writeStream } from '../remote/files.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { snapshotOf } from './support/snapshot-stream.js';

interface SaveSnapshot {
  host: string;
  /** How many of quorate's snapshots stay on the host. */
  keep: number;
}

const DIR = `${STATE_DIR}/snapshots`;

/** A script that keeps the newest of quorate's snapshots in the current directory, and touches nothing else there. */
export function pruneSnapshots(keep: number): string {
  return sh`ls | grep -E '^[0-9]{8}T[0-9.]+Z[.]db$' | sort -r | tail -n +${keep + 1} | xargs rm -f`;
}

export const saveSnapshot: StepKind<SaveSnapshot> = {
  kind: 'save-snapshot',
  sign: '+',
  simulate(_, facts) {
    facts.snapshotSaved = true;
  },

  describe({ host, keep }, before) {
    const { answer, machine } = rowOf(before, host);
    if (givesSnapshot(answer)) return `save a verified snapshot in ${DIR}, keeping the last ${keep}`;
    return `${machine.etcd?.running ? 'pause etcd to ' : ''}copy the database into ${DIR}, as etcd cannot be asked for a snapshot`;
  },

  async run({ host, keep }, live) {
    const row = rowOf(live.before, host);
    const shell = await live.fleet.shell(host);
    const path = `${DIR}/${stamp(new Date())}.db`;
    await must(shell, `make ${DIR}`, MAKE_STATE_DIR + sh` && mkdir -p -m 700 ${DIR}`);
    await writeStream(shell, path, snapshotOf(live, row), { mode: '600' });
    await must(shell, 'remove the oldest snapshots', sh`cd ${DIR} && ` + pruneSnapshots(keep));
  },
};
