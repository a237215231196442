import type { HostFile } from '../host.js';
import { type CertificateContext, type Layout, pairFiles, tlsSettings } from './layout.js';

export const MEMBER: [string, string] = ['/etc/etcd/pki/member.crt', '/etc/etcd/pki/member.key'];

/** A home-made PKI: one certificate a host for both ports, and the CA key on the first host. */
export function certificatePerHost({ hosts, ca, issue, namesOf }: CertificateContext): Promise<HostFile[][]> {
  return Promise.all(
    hosts.map(async (host, index) => [
      ...pairFiles(['/etc/etcd/pki/ca.crt', '/etc/etcd/pki/ca.key'], ca).slice(0, index === 0 ? 2 : 1),
      ...pairFiles(MEMBER, await issue({ cn: host.name, names: [...namesOf(host), 'localhost', '127.0.0.1'] }), 'etcd'),
    ]),
  );
}

/** What hand-made installs have in common: a release archive, a user `etcd`, and that PKI. */
export const homeMade: Omit<Layout, 'config'> = {
  unit: 'etcd',
  binDir: '/usr/local/bin',
  user: 'etcd',
  dirs: ['/var/lib/etcd'],
  dataDir: '/var/lib/etcd',
  token: 'etcd-cluster',
  loopback: true,
  tlsByDefault: true,
  caName: 'etcd-ca',
  tlsSettings: () => tlsSettings('/etc/etcd/pki/ca.crt', MEMBER),
  certificates: certificatePerHost,
};
