import { isDeepStrictEqual } from 'node:util';
import { commentLines, hostLine, type IniVars, varLines } from '../../inventory/formats/write-ini.js';
import { VARIABLES } from '../../inventory/variables.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { usableName } from '../../model/cluster/member-name.js';
import type { Connection } from '../../model/connection.js';
import type { DesiredHost } from '../../model/facts/desired.js';
import { type Advice, type Member, present } from '../../model/facts/facts.js';
import { unknownAddresses } from '../../model/tls/strangers.js';
import { count } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { advertisedBy } from './addresses.js';
import { PERSONAL } from './visit.js';

/** A member whose host is not in the inventory, and why. */
export interface Missing extends Advice {
  member: Member;
}

export interface Findings {
  cluster: Cluster;
  connections: Map<string, Connection>;
  missing: Missing[];
  /** The names of the password variables that were given. */
  passwords: string[];
}

/** An INI inventory of what was found. It holds no password. */
export function inventoryText({ cluster, connections, missing, passwords }: Findings): string {
  const { desired } = cluster;
  const isFirst = ({ name }: DesiredHost): number => Number(name === desired.firstEtcdHost);
  const hosts = [...desired.hosts].sort((a, b) => isFirst(b) - isFirst(a));
  const varsOf = (host: DesiredHost): IniVars => ({
    ...connectionVars(present(connections.get(host.name), `connection to ${host.name}`)),
    ...host.vars,
  });
  const common = inCommon(hosts.map(varsOf));
  const group = (name: string): string[] =>
    hosts
      .filter(({ groups }) => groups.includes(name))
      .map((host) => {
        const own = Object.entries(varsOf(host)).filter(([variable]) => !(variable in common));
        const isRepeat = host.groups.includes('etcd') && name !== 'etcd';
        return hostLine(host.name, isRepeat ? {} : Object.fromEntries(own));
      });
  const clusterVars = Object.entries(desired.vars).filter(([name]) =>
    VARIABLES.some((variable) => variable.name === name && variable.scope === 'cluster'),
  );

  const sections = {
    etcd: [...group('etcd'), ...missing.flatMap(missingLines)],
    masters: group('masters'),
    etcd_clients: [...group('etcd_clients'), ...strangerLines(cluster)],
    'all:vars': [
      ...varLines({ ...common, ...Object.fromEntries(clusterVars) }),
      ...passwords.flatMap((name) => commentLines(`${name} is left out. Give it again, or keep it in Ansible Vault.`)),
    ],
  };
  const title = `etcd cluster ${cluster.id}, with ${count(cluster.members.length, 'member')}, as quorate discover found it.`;
  const doubt = cluster.listed
    ? ''
    : '\nNo member gave its list, so this one is from their disks, and may be out of date.';
  const blocks = Object.entries(sections).flatMap(([name, lines]) =>
    lines.length > 0 ? [[`[${name}]`, ...lines]] : [],
  );
  return [commentLines(title + doubt), ...blocks].map((lines) => `${lines.join('\n')}\n`).join('\n');
}

function connectionVars(connection: Connection): IniVars {
  const { name, address, port, user, privateKeyFile, sshArgs, transport, become } = connection;
  return {
    ansible_host: address === name ? undefined : address,
    ansible_port: port,
    ansible_user: user,
    ansible_ssh_private_key_file: privateKeyFile,
    ansible_ssh_common_args: sshArgs.length > 0 ? sh`${sshArgs}` : undefined,
    quorate_ssh_transport: transport,
    ansible_become: become,
  };
}

/** What all hosts share, and a host that is added later would share too. */
function inCommon([first = {}, ...others]: IniVars[]): IniVars {
  const shared = Object.entries(first).filter(
    ([name, value]) => !PERSONAL.includes(name) && others.every((vars) => isDeepStrictEqual(vars[name], value)),
  );
  return Object.fromEntries(shared);
}

function missingLines({ member, message, fix }: Missing): string[] {
  const [address] = advertisedBy(member);
  const name = usableName(member.name) ?? `member-${member.id}`;
  return commentLines(`Member ${member.id} is left out: ${message}
${fix}
Put its line back if it is to stay. Otherwise a plan removes it once it is dead.
${hostLine(name, { ansible_host: address === name ? undefined : address })}`);
}

function strangerLines(cluster: Cluster): string[] {
  const addresses = unknownAddresses(cluster);
  const programs = cluster.facts.hosts.flatMap(({ name, callers = [], unrecognisedClient }) => [
    ...callers.map(
      ({ program, unit }) =>
        `${name} runs ${program}${unit ? ` (${unit})` : ''}, which uses an etcd. Describe it in etcd_client_configs.`,
    ),
    ...(unrecognisedClient ? [`${name} has a client that cannot be read: ${unrecognisedClient}`] : []),
  ]);
  const heading = 'These are connected to a member, and were not contacted. An API server belongs under [masters].';
  return [...programs, ...(addresses.length > 0 ? [heading, ...addresses] : [])].flatMap(commentLines);
}
