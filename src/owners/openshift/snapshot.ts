import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cluster } from '../../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../../model/errors.js';
import { stamp } from '../../model/words.js';
import { operatorStateDir } from '../../remote/operator.js';
import { downloadFrom } from '../../steps/download-snapshot.js';
import type { StepKind } from '../../steps/step.js';

/** Where earlier releases left their snapshots. cluster-restore.sh fails unless it can empty /var/lib/etcd. */
export const OLD_SNAPSHOT_DIR = '/var/lib/etcd/quorate-snapshots';

const SNAPSHOT_NAME = /^\d{8}T[\d.]+Z\.db$/;

function directoryOf({ id }: Cluster): string {
  return join('snapshots', id ?? '');
}

/** A pod can keep a file nowhere on its node but in etcd's own directory, so the snapshot is brought to the operator. */
export const snapshotToOperator: StepKind<{ host: string; keep: number }> = {
  kind: 'openshift-save-snapshot',
  sign: '+',
  describe: ({ keep }, before) =>
    `save a verified snapshot on this machine, in $XDG_STATE_HOME/quorate/${directoryOf(before)}, keeping the last ${keep}`,

  simulate(_, facts) {
    facts.snapshotSaved = true;
  },

  async run({ host, keep }, live) {
    const dir = join(operatorStateDir(), directoryOf(live.before));
    const fix = 'Set XDG_STATE_HOME to a directory that can be written and has room, then run again.';
    await mkdir(dir, { recursive: true, mode: 0o700 }).catch((cause) => {
      throw new QuorateError(`${dir} cannot be made: ${messageOf(cause)}`, fix, { cause });
    });
    await downloadFrom(live, host, join(dir, `${stamp(new Date())}.db`), fix);
    const newestFirst = (await readdir(dir))
      .filter((name) => SNAPSHOT_NAME.test(name))
      .sort()
      .reverse();
    await Promise.all(newestFirst.slice(keep).map((name) => rm(join(dir, name))));
  },
};
