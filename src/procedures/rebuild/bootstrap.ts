import { withinReach } from '../../model/checks/health.js';
import { damagedNotes } from '../../model/checks/verdicts.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { hostRows } from '../../model/cluster/cluster.js';
import { dataOf, isPackageDefault } from '../../model/cluster/data.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import { hostFacts } from '../../model/facts/facts.js';
import type { Finding } from '../../model/plan.js';
import { blocker } from '../../model/plan.js';
import type { Draft } from '../draft.js';
import { fenceAll } from './fence.js';
import { stageFreshMember } from './fresh-member.js';
import { rebuildInTheWay, rebuildUnderWay, recordRebuild } from './state.js';

/** Prepares the first member of a new TLS cluster. The others join it as they would any cluster. */
export function beginBootstrap(draft: Draft): void {
  if (rebuildUnderWay(draft.cluster)?.intent.job === 'bootstrap') return;
  if (draft.report(...rebuildInTheWay(draft.cluster)) || draft.report(...objectionsToBootstrap(draft.cluster))) return;
  fenceAll(draft, "it holds a package's empty one-member cluster");
  const wanted = hostRows(draft.cluster).filter((row) => row.host.wanted);
  const host = stageFreshMember(draft, wanted, true);
  if (host) recordRebuild(draft, { job: 'bootstrap', host }, 'so that a later run finishes the cluster');
}

/** A host that cannot be seen may be a member of the very cluster that this would replace. */
export function objectionsToBootstrap(cluster: Cluster): Finding[] {
  const { facts } = cluster;
  const findings = hostRows(cluster).flatMap(({ name, machine, verdict, detail, fix: mend }) => {
    const data = isPackageDefault(facts, machine) ? undefined : dataOf(facts, machine);
    if (machine.unreachable) return withinReach(machine);
    const fix = 'To grow or repair that cluster: quorate apply. To begin anew, stop etcd there and move its data away.';
    if (data) return [blocker('cluster-exists', name, `It holds cluster ${data.clusterId}`, fix)];
    return verdict === 'unknown'
      ? [blocker('verdict', name, `It ${detail}`, mend ?? 'Mend that, and plan again.')]
      : [];
  });
  const leaving = cluster.desired.hosts.filter((host) => isEtcdHost(host) && !host.wanted);
  const hidden = leaving.flatMap(({ name }) => {
    const fix = `Bring ${name} back. If it is gone for good, take it out of the inventory.`;
    const message = 'It cannot be reached, and may hold the cluster that a new one would replace';
    return hostFacts(facts, name).unreachable ? [blocker('host-unreachable', name, message, fix)] : [];
  });
  return [...damagedNotes(cluster), ...findings, ...hidden];
}
