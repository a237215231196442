import { withinReach } from '../../src/model/checks/health.js';
import { hostRows } from '../../src/model/cluster/cluster.js';
import { dataOf, isPackageDefault, rebuildOf } from '../../src/model/cluster/membership.js';
import { blocker } from '../../src/model/plan.js';
import { record } from '../../src/procedures/intents.js';
import { fenceAll } from '../../src/procedures/rebuild/fence.js';
import { stageFreshMember } from '../../src/procedures/rebuild/fresh-member.js';
import type { Role } from '../role.js';

/** Begins a new TLS cluster with its first member. The others join it as they would any cluster. */
export const etcdBootstrap: Role = {
  name: 'etcd_bootstrap',
  once: () => true,
  tolerant: true,

  plan(draft) {
    const { facts } = draft.cluster;
    if (rebuildOf(facts)) return;
    // A host that cannot be seen may be a member of the very cluster that this would replace.
    const refusals = hostRows(draft.cluster).flatMap(({ name, site, verdict, detail }) => {
      const data = isPackageDefault(facts, site) ? undefined : dataOf(facts, site);
      if (site.unreachable) return withinReach(site);
      if (data)
        return [
          blocker(
            name,
            `It holds cluster ${data.clusterId}`,
            'To grow or repair that cluster: quorate apply. To begin anew, stop etcd there and move its data away.',
          ),
        ];
      return verdict === 'unknown' ? [blocker(name, `It ${detail}`, 'Mend that, and plan again.')] : [];
    });
    if (draft.report(...refusals)) return;
    fenceAll(draft, "it holds a package's empty one-member cluster");
    const wanted = hostRows(draft.cluster).filter((row) => row.host.wanted);
    const host = stageFreshMember(draft, wanted);
    if (!host) return;
    record(draft, { kind: 'rebuild', job: 'bootstrap', host }, [host], 'so that a later run finishes the cluster');
  },
};
