import { hostRows } from '../../src/model/cluster.js';
import { QuorateError } from '../../src/model/errors.js';
import { blocker } from '../../src/model/plan.js';
import { verdictsThatStop } from '../../src/model/preflight/verdicts.js';
import type { Role } from '../role.js';
import { clearHost, removeFromCluster } from '../shared/removal.js';

/** Removes the member of `-e member=HOST` and sets its data aside, so that `etcd_join` brings it back. */
export const etcdReplace: Role = {
  name: 'etcd_replace',
  once: () => true,
  tolerant: true,

  plan(draft) {
    const { cluster } = draft;
    const wanted = hostRows(cluster).filter((row) => row.host.wanted);
    const { member: name } = cluster.desired.vars;
    const row = wanted.find((each) => each.name === name);
    if (!row) {
      const fix = `Pass -e member=HOST, with one of ${wanted.map((each) => each.name).join(', ')}.`;
      throw new QuorateError(
        name ? `${name} is not in [etcd] or [new_etcd]` : 'replace needs to know which member',
        fix,
      );
    }
    const { site, member, verdict } = row;
    const twin = cluster.rows.find((other) => other !== row && member && other.member === member);
    const refused = draft.report(
      ...verdictsThatStop(cluster, row.name),
      ...(site.unreachable ? [blocker(row.name, site.unreachable.message, site.unreachable.fix)] : []),
      ...(twin
        ? [
            blocker(
              row.name,
              `${twin.name} may be the same member`,
              `Move the data of the host that is not, and plan again.`,
            ),
          ]
        : []),
      ...(verdict === 'foreign' && site.etcd?.running
        ? [blocker(row.name, `It ${row.detail}, and runs it`, 'Take it out of that cluster and stop it first.')]
        : []),
    );
    // A join that is under way is the replacement.
    if (refused || verdict === 'joining') return;
    const reason = 'the playbook asks to replace it';
    if (removeFromCluster(draft, row, reason)) clearHost(draft, row.name, reason);
  },
};
