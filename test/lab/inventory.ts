import type { Host } from './host.js';
import type { SshFiles } from './ssh.js';

/** `undefined` leaves out a variable that the lab would set. */
export type Vars = Record<string, string | number | boolean | undefined>;

export interface InventorySpec {
  vars?: Vars;
  /** By host name. */
  hostVars?: Record<string, Vars>;
  /** Any other key is a group. A string is a host line, written as it is. */
  [group: string]: (Host | string)[] | Vars | Record<string, Vars> | undefined;
}

function assignments(vars: Vars): string[] {
  return Object.entries(vars).flatMap(([name, value]) => {
    if (value === undefined) return [];
    if (typeof value === 'boolean') return [`${name}=${value ? 'True' : 'False'}`];
    return [`${name}=${/^[\w./:@,-]+$/.test(`${value}`) ? value : JSON.stringify(value)}`];
  });
}

export function renderInventory({ vars, hostVars = {}, ...groups }: InventorySpec, ssh: SshFiles): string {
  const line = (host: Host | string) =>
    typeof host === 'string'
      ? host
      : [host.name, ...assignments({ ansible_host: host.ip, ...hostVars[host.name] })].join(' ');
  const sections = Object.entries(groups).map(([group, hosts = []]) => [`[${group}]`, ...(hosts as Host[]).map(line)]);
  const connection = {
    ansible_user: 'root',
    ansible_ssh_private_key_file: ssh.key,
    ansible_ssh_common_args: `-F ${ssh.config}`,
    // Lets any test, story or benchmark be run over the other transport.
    quorate_ssh_transport: process.env.QUORATE_LAB_TRANSPORT,
  };
  sections.push(['[all:vars]', ...assignments({ ...connection, ...vars })]);
  return sections.map((lines) => `${lines.join('\n')}\n`).join('\n');
}
