import type { Host } from '../host.js';
import type { Layout, Settings } from './layout.js';

export interface Addressing {
  /** What stands in a member's URLs: by default its first IP. With a name, etcd listens on 0.0.0.0. */
  peerAddress?: (host: Host) => string | undefined;
  clientAddress?: (host: Host) => string | undefined;
}

// Not etcd's defaults, so that a test sees whether they were cloned, and quicker to elect than the installers' own.
const TUNING = { 'heartbeat-interval': 200, 'election-timeout': 1400, 'quota-backend-bytes': 4294967296 };

export function memberSettings(
  layout: Layout,
  host: Host,
  options: Addressing & { hosts: Host[]; tls: boolean },
): Settings {
  const { hosts, tls, peerAddress, clientAddress } = options;
  const { client, peer } = layout.ports ?? { client: 2379, peer: 2380 };
  const url = (address: string, port: number) =>
    `${tls ? 'https' : 'http'}://${address.includes(':') ? `[${address}]` : address}:${port}`;
  const listen = (address: string) => (host.ips.includes(address) ? address : '0.0.0.0');
  const nameOf = (member: Host) => layout.memberName?.(member, hosts.indexOf(member)) ?? member.name;
  const peerOf = (member: Host) => peerAddress?.(member) ?? member.ip;
  const clientAt = clientAddress?.(host) ?? host.ip;
  const loopback = layout.loopback && listen(clientAt) === clientAt ? ['127.0.0.1'] : [];
  return {
    name: nameOf(host),
    'data-dir': layout.dataDir,
    'listen-peer-urls': url(listen(peerOf(host)), peer),
    'listen-client-urls': [listen(clientAt), ...loopback].map((address) => url(address, client)).join(),
    'initial-advertise-peer-urls': url(peerOf(host), peer),
    'advertise-client-urls': url(clientAt, client),
    'initial-cluster': hosts.map((member) => `${nameOf(member)}=${url(peerOf(member), peer)}`).join(),
    'initial-cluster-state': 'new',
    'initial-cluster-token': layout.token,
    ...TUNING,
    ...(tls ? layout.tlsSettings(host) : {}),
  };
}
