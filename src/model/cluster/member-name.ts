import { isIPv4 } from 'node:net';
import { hostOf } from '../facts/urls.js';
import { renamed } from '../words.js';
import { shortName } from './aliases.js';
import type { Cluster, HostRow } from './cluster.js';

/** No cluster has more members than this. */
const HIGHEST_COUNT = 9;

/** Names from hosts and from etcd go into config files, so only plain ones are taken. */
export function usableName(name: string | undefined): string | undefined {
  return name && /^\w[\w.-]*$/.test(name) && name !== 'localhost' ? name : undefined;
}

/** One address for another, in each way that a name or a path may spell it: 10.0.0.1, 10-0-0-1 or 10_0_0_1. */
export function addressLabels(theirs: string, ours: string): Record<string, string> {
  if (!isIPv4(theirs) || !isIPv4(ours)) return {};
  return Object.fromEntries(['.', '-', '_'].map((mark) => [theirs.replaceAll('.', mark), ours.replaceAll('.', mark)]));
}

/** A joiner's name: the one given, the one that it had, or one by the rule that the template's follows. */
export function memberName(
  cluster: Cluster,
  row: HostRow,
  template: HostRow,
  addresses: Record<string, string>,
): string {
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
  // Such as etcd-10.0.0.1, or etcd-node1. A host's name counts only if it tells the hosts apart.
  const hosts = spellings(template).map((spelling, i) => [spelling, spellings(row)[i] ?? spelling]);
  const telling = hosts.filter(([spelling]) => /\d/.test(spelling ?? '') || theirs.endsWith(`-${spelling}`)).reverse();
  const derived = usableName(renamed(theirs, { ...Object.fromEntries(telling), ...addresses }));
  if (derived && derived !== theirs && !others.includes(derived)) return derived;
  const prefix = /^([\w.-]*?)\d+$/.exec(theirs)?.[1];
  if (!prefix) return row.name;
  const octet = Object.values(addresses)[0]?.split('.').at(-1);
  if (octet && namedByLastOctet(cluster, prefix) && !others.includes(prefix + octet)) return prefix + octet;
  const reserved = [...others, ...cluster.desired.hosts.map((host) => host.vars.etcd_member_name)];
  let n = 1;
  while (reserved.includes(`${prefix}${n}`)) n++;
  return `${prefix}${n}`;
}

/** Members at .1, .2 and .3 that are numbered alike are more likely just counted. */
function namedByLastOctet({ members }: Cluster, prefix: string): boolean {
  const started = members.filter(({ name }) => name !== '');
  const octets = started.map(({ peerUrls }) => hostOf(peerUrls[0] ?? '').split('.')[3]);
  return started.every(({ name }, i) => name === prefix + octets[i] && Number(octets[i]) > HIGHEST_COUNT);
}
