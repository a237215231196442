import { isIPv6, SocketAddress } from 'node:net';
import type { Connection } from '../model/connection.js';
import { splitWords } from './formats/words.js';
import type { Host } from './graph.js';
import type { Reading } from './read-variable.js';
import { errorAt, type Place, where } from './values.js';

/** Collects how to reach each host, and refuses two names for one machine, unless each is for a member of its own. */
export class Connections {
  readonly byName = new Map<string, Connection>();
  private readonly endpoints = new Map<string, { name: string; at: Place; member?: unknown }[]>();

  add(host: Host, vars: Map<string, Reading>): void {
    const words = (name: string): string[] => {
      const reading = vars.get(name);
      return reading ? splitWords(String(reading.value), reading.at) : [];
    };
    const optional = Object.entries({
      port: 'ansible_port',
      user: 'ansible_user',
      privateKeyFile: 'ansible_private_key_file',
      transport: 'quorate_ssh_transport',
      password: 'ansible_password',
      become: 'ansible_become',
      becomePassword: 'ansible_become_password',
    }).flatMap(([field, name]) => (vars.has(name) ? [[field, vars.get(name)?.value]] : []));
    const later = [...words('ansible_ssh_common_args'), ...words('ansible_ssh_extra_args')];
    const connection: Connection = {
      name: host.name,
      address: String(vars.get('ansible_host')?.value ?? host.name),
      sshArgs: [...keepingKnownHosts(words('ansible_ssh_args'), later), ...later],
      ...Object.fromEntries(optional),
    };
    this.claim(connection, vars.get('ansible_host')?.at ?? host.at, vars.get('etcd_member_name')?.value);
    this.byName.set(host.name, connection);
  }

  private claim({ name, address, port = 22 }: Connection, at: Place, member: unknown): void {
    const ipv6 = isIPv6(address) && !address.includes('%');
    const canonical = ipv6 ? new SocketAddress({ address, family: 'ipv6' }).address : address.toLowerCase();
    const endpoint = `${canonical.replace(/\.$/, '')} port ${port}`;
    const others = this.endpoints.get(endpoint) ?? [];
    const other = others.find((each) => member === undefined || each.member === undefined || each.member === member);
    if (other) {
      const message = `${name} and ${other.name} (${where(other.at)}) are both ${endpoint}`;
      throw errorAt(at, message, 'Use one name for a machine in all of its groups, or correct ansible_host.');
    }
    this.endpoints.set(endpoint, [...others, { name, at, member }]);
  }
}

/**
 * Installers such as kubespray ship `UserKnownHostsFile=/dev/null` in ssh_args, beside Ansible's `host_key_checking = False`.
 * quorate does check host keys, and with that option no host could ever be known. So it is left out, unless the
 * arguments themselves say how to treat an unknown key.
 */
function keepingKnownHosts(args: string[], later: string[]): string[] {
  if ([...args, ...later].some((word) => /^(-o)?StrictHostKeyChecking/i.test(word))) return args;
  const forgets = (word = ''): boolean => /^(-o)?UserKnownHostsFile[= ]\/dev\/null$/i.test(word);
  return args.filter((word, at) => !forgets(word) && !(word === '-o' && forgets(args[at + 1])));
}
