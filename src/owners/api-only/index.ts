import { leftUnwell, logOf, quorumFindings } from '../../model/checks/health.js';
import { type Cluster, type HostRow, hostRows, managedRows, type Row } from '../../model/cluster/cluster.js';
import { uneditableRows } from '../../model/cluster/uneditable.js';
import { present } from '../../model/facts/facts.js';
import { blocker, warning } from '../../model/plan.js';
import { leafAt, memberDaemon } from '../../model/tls/daemons.js';
import { daysLeft } from '../../model/tls/trust.js';
import { ANY_PROCESS } from '../../platforms/members/any-process.js';
import { renewDays } from '../../procedures/certificates/issue.js';
import type { Draft } from '../../procedures/draft.js';
import { outOfScope } from '../../procedures/join/scope.js';
import type { Owner } from '../owner.js';
import { inTheWay, manualFor } from './manuals.js';

/**
 * The owner of members whose layout quorate cannot edit, if the cluster has any. It plans no step: whatever the
 * verdicts ask for is refused, with the way in which that platform does it.
 */
export function apiOnly(cluster: Cluster): Owner | undefined {
  const rows = uneditableRows(cluster.rows);
  const first = rows.find((row) => row.member) ?? rows[0];
  if (!first) return undefined;
  const etcd = present(first.machine.etcd, `etcd on ${first.name}`);
  const editable = managedRows(cluster).some((row) => !rows.includes(row));
  const manual = editable && !first.member ? inTheWay(first.name) : manualFor(etcd);
  const owns =
    etcd.platform === ANY_PROCESS || editable
      ? `quorate cannot edit the etcd of ${first.name} (${etcd.uneditable?.reason})`
      : `${etcd.platform} owns these members`;
  const refuse = (draft: Draft, due: Row[], job: string, fix: string): void => {
    for (const row of due) {
      const message = `${owns}, so quorate does not ${job} ${row.name}${logOf(row)}`;
      draft.report(blocker('owned-elsewhere', row.host?.name ?? null, message, fix));
    }
  };
  const among = (draft: Draft, hosts: string[], ...verdicts: Row['verdict'][]): HostRow[] =>
    hostRows(draft.cluster, ...verdicts).filter(({ name }) => hosts.includes(name));

  return {
    name: etcd.platform,
    owns,
    instead: manual,
    backupCaveat: manual.backup,
    steps: [],

    repair(draft, scope) {
      if (outOfScope(draft.cluster, scope)) return;
      const due = among(draft, scope.hosts).filter((row) => row.host.wanted && hasLeafDue(draft.cluster, row));
      refuse(draft, among(draft, scope.hosts, 'stopped'), 'start', manual.start);
      refuse(draft, among(draft, scope.hosts, 'moved'), 'change the address of', manual.move);
      refuse(draft, due, 'renew the certificates of', manual.certificates);
    },

    join(draft, { hosts }) {
      refuse(draft, among(draft, hosts, 'new', 'joining'), 'join', manual.join);
      refuse(draft, among(draft, hosts, 'stale', 'wiped'), 'rebuild', manual.replace);
    },

    removeDead(draft) {
      const dead = draft.cluster.rows.filter((row) => row.dead && ['orphaned', 'retired'].includes(row.verdict));
      refuse(draft, dead, 'remove', manual.remove);
    },

    retire: (draft, { hosts }) => refuse(draft, among(draft, hosts, 'retired'), 'remove', manual.remove),

    replace(draft) {
      draft.report(blocker('owned-elsewhere', null, `${owns}, so quorate replaces no member`, manual.replace));
    },

    finish(draft) {
      const limit = warning(
        'owned-elsewhere',
        null,
        `${owns}, so quorate keeps neither certificates nor clients in step`,
        'Here, status, backup and defrag work. For any other job, its plan says how to do it by hand.',
      );
      draft.report(...quorumFindings(draft.cluster), ...leftUnwell(draft.cluster), limit);
    },

    // No job that leaves an intent is ever begun here.
    abandon() {},
  };
}

function hasLeafDue(cluster: Cluster, { machine }: HostRow): boolean {
  const leaves = memberDaemon(machine).leaves.map((leaf) => leafAt(cluster.facts, machine, leaf.cert));
  return leaves.some((leaf) => leaf && daysLeft(cluster.facts, leaf) < renewDays(cluster));
}
