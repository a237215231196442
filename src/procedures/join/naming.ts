import { isPigstys } from '../../model/checks/next-run.js';
import type { Blueprint } from '../../model/cluster/blueprint.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { type Finding, warning } from '../../model/plan.js';
import { kubesprayFiles } from '../../model/tls/kubespray.js';

/** A joiner's name that follows from neither the inventory nor its host would be another at the installer's next run. */
export function nameNotInInventory(cluster: Cluster, row: HostRow, blueprint: Blueprint): Finding[] {
  const { name } = blueprint;
  if (row.host.vars.etcd_member_name || [row.name, row.machine.hostname].some((each) => each?.startsWith(name)))
    return [];
  const message = `Its member name will be ${name}, which the inventory does not say`;
  return [warning('member-name-unrecorded', row.name, message, howToRecord(cluster, row.name, blueprint))];
}

function howToRecord(cluster: Cluster, host: string, { name, template }: Blueprint): string {
  const sequence = /-(\d+)$/.exec(name)?.[1];
  if (sequence && isPigstys(cluster))
    return `Add this under etcd in pigsty.yml, as Pigsty's next run needs it too: ${host}: { etcd_seq: ${sequence} }`;
  const isKubesprays = cluster.desired.installer?.name === 'kubespray' || kubesprayFiles(template.machine);
  const why = isKubesprays ? "as kubespray's next run needs it too" : 'so that it keeps that name';
  return `Add this to its line in the inventory, ${why}: ${host} etcd_member_name=${name}`;
}
