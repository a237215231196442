import type { Host, HostFile } from '../host.js';
import type { KeyPair, LeafSpec } from '../pki.js';

/** `3.5` is 3.5.16. `3.5-late` is one of the releases that want a login for more of their calls. */
export type EtcdVersion = '3.2' | '3.3' | '3.4' | '3.5' | '3.5-late' | '3.6' | '3.7';

export const DEFAULT_VERSION: EtcdVersion = '3.6';

/** By etcd's flag name. */
export type Settings = Record<string, string | number | boolean>;

export interface CertificateContext {
  hosts: Host[];
  ca: KeyPair;
  issue(spec: LeafSpec): Promise<KeyPair>;
  /** The host's name and addresses. */
  namesOf(host: Host): string[];
}

/** How one installer puts etcd on a host. */
export interface Layout {
  unit: string;
  binDir: string;
  /** Runs etcd and owns `dirs`. */
  user: 'root' | 'etcd';
  dirs: string[];
  dataDir: string;
  token: string;
  loopback: boolean;
  tlsByDefault: boolean;
  caName: string;
  ports?: { client: number; peer: number };
  memberName?(host: Host, index: number): string;
  tlsSettings(host: Host): Settings;
  /** The files of each host, in the order of `hosts`. */
  certificates(context: CertificateContext): Promise<HostFile[][]>;
  config(settings: Settings, host: Host, version: EtcdVersion): HostFile[];
}

export function tlsSettings(ca: string, server: [string, string], peer = server): Settings {
  return {
    'trusted-ca-file': ca,
    'cert-file': server[0],
    'key-file': server[1],
    'client-cert-auth': true,
    'peer-trusted-ca-file': ca,
    'peer-cert-file': peer[0],
    'peer-key-file': peer[1],
    'peer-client-cert-auth': true,
  };
}

export function pairFiles([cert, key]: [string, string], pair: KeyPair, owner?: string): HostFile[] {
  return [
    { path: cert, content: pair.cert, mode: 0o644, owner },
    { path: key, content: pair.key, mode: 0o600, owner },
  ];
}

export function envLines(settings: Settings, quote = ''): string {
  const variable = (flag: string) => `ETCD_${flag.toUpperCase().replaceAll('-', '_')}`;
  return Object.entries(settings)
    .map(([flag, value]) => `${variable(flag)}=${quote}${value}${quote}\n`)
    .join('');
}

export function unitFile(path: string, description: string, service: string[]): HostFile {
  const sections = [
    ['[Unit]', `Description=${description}`, 'After=network.target'],
    ['[Service]', ...service],
    ['[Install]', 'WantedBy=multi-user.target'],
  ];
  return { path, content: sections.map((lines) => `${lines.join('\n')}\n`).join('\n') };
}
