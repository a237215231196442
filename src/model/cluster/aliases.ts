import type { DesiredHost } from '../facts/desired.js';
import type { HostFacts } from '../facts/facts.js';
import { canonicalHost, isSpecific } from '../facts/urls.js';
import { unique } from '../words.js';

/** Every name and address that means this host. */
export function aliasesOf(host: DesiredHost, facts: HostFacts): string[] {
  const { etcd_ip, etcd_client_ip, etcd_hostname } = host.vars;
  const all = [host.name, facts.hostname, etcd_ip, etcd_client_ip, etcd_hostname, ...facts.knownAs];
  return unique([...all, ...facts.addresses.map((address) => address.ip)])
    .map(canonicalHost)
    .filter(isSpecific);
}

export function shortName(name: string): string {
  return /^[\d.]+$/.test(name) ? name : (name.split('.')[0] ?? name);
}
