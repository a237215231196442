import { givesSnapshot } from '../model/checks/login.js';
import { rowOf } from '../model/cluster/cluster.js';
import type { HostFacts } from '../model/facts/facts.js';
import { MAKE_STATE_DIR, stateDirOf } from '../model/facts/intent.js';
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

export function snapshotDirOf(machine: HostFacts): string {
  return `${stateDirOf(machine)}/snapshots`;
}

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
    const dir = snapshotDirOf(machine);
    if (givesSnapshot(answer)) return `save a verified snapshot in ${dir}, keeping the last ${keep}`;
    return `${machine.etcd?.running ? 'pause etcd to ' : ''}copy the database into ${dir}, as etcd cannot be asked for a snapshot`;
  },

  async run({ host, keep }, live) {
    const row = rowOf(live.before, host);
    const shell = await live.fleet.shell(host);
    const dir = snapshotDirOf(row.machine);
    const path = `${dir}/${stamp(new Date())}.db`;
    await must(shell, `make ${dir}`, MAKE_STATE_DIR + sh` && mkdir -p -m 700 ${dir}`);
    await writeStream(shell, path, snapshotOf(live, row), { mode: '600' });
    await must(shell, 'remove the oldest snapshots', sh`cd ${dir} && ` + pruneSnapshots(keep));
  },
};
