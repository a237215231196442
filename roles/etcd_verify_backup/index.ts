import { type Cluster, type HostRow, hostRows } from '../../src/model/cluster/cluster.js';
import { QuorateError } from '../../src/model/errors.js';
import { STATE_DIR } from '../../src/model/facts/intent.js';
import { blocker, type Finding } from '../../src/model/plan.js';
import { size } from '../../src/model/words.js';
import { tryRestore } from '../../src/steps/try-restore.js';
import type { Role } from '../role.js';

/** The upload and the restored database. */
const COPIES = 2;
/** Two files of WAL for the trial, and room for the member that shares the disk to go on writing. */
const SPARE_BYTES = 400e6;

/** Restores `-e snapshot=FILE` on trial, on one host. It needs no quorum, so it can come before a real restore. */
export const etcdVerifyBackup: Role = {
  name: 'etcd_verify_backup',
  phase: 'Try the backup',
  once: () => true,
  tolerant: true,
  readOnly: true,

  plan(draft, { hosts }) {
    const { cluster } = draft;
    const snapshot = cluster.facts.operator?.snapshot;
    if (!snapshot) throw new QuorateError('verify-backup needs a snapshot to try', 'Pass -e snapshot=FILE.');
    if (snapshot.problem) {
      const message = `${snapshot.path} cannot be restored: ${snapshot.problem}`;
      draft.report(blocker('snapshot-refused', null, message, 'Copy it again, or take a new backup.'));
      return;
    }
    const needed = COPIES * snapshot.bytes + SPARE_BYTES;
    const candidates = hostsWithEtcd(cluster).filter(({ name }) => hosts.includes(name));
    const row = candidates.find((each) => freeOn(each) >= needed);
    if (row) draft.add(tryRestore, { host: row.name, snapshot }, 'the playbook asks for a trial restore');
    else draft.report(whyNowhere(cluster, candidates[0], needed));
  },
};

/** Those whose members serve nobody come first, and the leader's last. */
function hostsWithEtcd(cluster: Cluster): HostRow[] {
  if (cluster.facts.controller?.hostless) return [];
  const { member } = cluster.desired.vars;
  const cost = ({ up, leader }: HostRow): number => Number(up) + Number(leader);
  return hostRows(cluster)
    .filter(({ host, foreign, machine: { etcd } }) => host.wanted && !foreign && (etcd?.running || etcd?.binary))
    .filter(({ name }) => member === undefined || name === member)
    .sort((a, b) => cost(a) - cost(b));
}

function freeOn({ machine }: HostRow): number {
  return machine.disks[STATE_DIR]?.freeBytes ?? Number.POSITIVE_INFINITY;
}

function whyNowhere({ facts, desired }: Cluster, cramped: HostRow | undefined, needed: number): Finding {
  if (cramped) {
    const message = `${STATE_DIR} has ${size(freeOn(cramped))} free, and a trial restore needs ${size(needed)}`;
    return blocker('disk-full', cramped.name, message, `Free disk space on ${cramped.name}.`);
  }
  if (facts.controller?.hostless) {
    const message = `quorate has no shell on the nodes of ${facts.controller.platform}, so it cannot try a restore there`;
    return blocker('owned-elsewhere', null, message, 'Check the file alone: quorate snapshot FILE');
  }
  const { member } = desired.vars;
  const message = member ? `${member} is no host with etcd that can be reached` : 'No host with etcd can be reached';
  return blocker('no-source', null, message, 'See why: quorate status');
}
