import type { HostFile } from '../host.js';
import { type CertificateContext, pairFiles } from './layout.js';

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
