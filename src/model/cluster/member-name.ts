import { shortName } from './aliases.js';
import type { Cluster, HostRow } from './cluster.js';

/** Names from hosts and from etcd go into config files, so only plain ones are taken. */
export function usableName(name: string | undefined): string | undefined {
  return name && /^\w[\w.-]*$/.test(name) && name !== 'localhost' ? name : undefined;
}

/** A joiner's name: the one given, the one that it had, or one by the rule that the template's follows. */
export function memberName(cluster: Cluster, row: HostRow, template: HostRow): string {
  const others = cluster.members.filter((member) => member !== row.member).map((member) => member.name);
  const settings = row.machine.etcd?.settings;
  const configured = settings?.['initial-cluster']?.includes(',') ? usableName(settings.name) : undefined;
  const had = [usableName(row.member?.name), configured].find((name) => name && !others.includes(name));
  const kept = row.host.vars.etcd_member_name ?? had;
  if (kept) return kept;

  const spellings = ({ name, machine }: HostRow): string[] => {
    const hostname = usableName(machine.hostname) ?? name;
    return [name, hostname, shortName(hostname), shortName(name)];
  };
  const theirs = template.member?.name ?? '';
  const alike = spellings(row)[spellings(template).indexOf(theirs)];
  if (alike) return alike;
  const prefix = /^([\w.-]*?)\d+$/.exec(theirs)?.[1];
  if (!prefix) return row.name;
  const reserved = [...others, ...cluster.desired.hosts.map((host) => host.vars.etcd_member_name)];
  let n = 1;
  while (reserved.includes(`${prefix}${n}`)) n++;
  return `${prefix}${n}`;
}
