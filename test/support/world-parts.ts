// What `quorate facts` finds on a host in the lab's openshift layout, with names in place of hashes.
import type { Certificate, Client, Installation, PkiFile, Settings } from '../../src/model/facts/facts.js';

export const NOW = '2026-01-01T00:00:00.000Z';
export const DATA_DIR = '/var/lib/etcd';
export const MASTER_DIR = '/etc/origin/master';

export function certificate(fingerprint: string, days: number, rest: Partial<Certificate>): Certificate {
  const commonName = rest.commonName ?? 'etcd-signer';
  return {
    ...{ fingerprint, keyId: `key of ${fingerprint}`, keyType: 'rsa', isCa: false, signedBy: ['ca'] },
    ...{ commonName, subject: `CN=${commonName}`, issuer: 'CN=etcd-signer', organizations: [] },
    ...{ notBefore: '2024-01-01T00:00:00.000Z', notAfter: new Date(Date.parse(NOW) + days * 86_400_000).toISOString() },
    ...{ dnsNames: [], ips: [], serverAuth: true, clientAuth: true },
    ...rest,
  };
}

export function certFile(fingerprint: string, owner: string): PkiFile {
  return { certs: [fingerprint], owner, mode: '600' };
}

export function keyFile(fingerprint: string, owner: string): PkiFile {
  return { certs: [], keyId: `key of ${fingerprint}`, owner, mode: '600' };
}

const UNIT = `[Unit]
Description=Etcd Server
After=network.target

[Service]
Type=notify
WorkingDirectory=/var/lib/etcd/
EnvironmentFile=-/etc/etcd/etcd.conf
User=etcd
ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd"
Restart=on-failure

[Install]
WantedBy=multi-user.target
`;

export function installation(name: string, ip: string, initialCluster: string, tls: boolean): Installation {
  const url = (port: number) => `${tls ? 'https' : 'http'}://${ip}:${port}`;
  const secured = (prefix: string, leaf: string) => ({
    [`${prefix}trusted-ca-file`]: '/etc/etcd/ca.crt',
    [`${prefix}cert-file`]: `/etc/etcd/${leaf}.crt`,
    [`${prefix}key-file`]: `/etc/etcd/${leaf}.key`,
    [`${prefix}client-cert-auth`]: 'true',
  });
  const settings: Settings = {
    name,
    'data-dir': `${DATA_DIR}/`,
    'listen-peer-urls': url(2380),
    'listen-client-urls': url(2379),
    'initial-advertise-peer-urls': url(2380),
    'advertise-client-urls': url(2379),
    'initial-cluster': initialCluster,
    'initial-cluster-state': 'new',
    ...(tls && { ...secured('', 'server'), ...secured('peer-', 'peer') }),
  };
  const env = Object.entries(settings).map(
    ([key, value]) => `ETCD_${key.toUpperCase().replaceAll('-', '_')}=${value}\n`,
  );
  const attributes = { owner: 'root:root', mode: '644' };
  return {
    ...{ platform: 'systemd', service: 'etcd.service', user: 'etcd', binary: '/usr/bin/etcd', needs: [] },
    ...{ enabled: true, running: true, startedAt: 10, settings },
    files: [
      { path: '/lib/systemd/system/etcd.service', syntax: 'unit', text: UNIT, digest: 'unit', ...attributes },
      { path: '/etc/etcd/etcd.conf', syntax: 'env', text: env.join(''), digest: `conf of ${name}`, ...attributes },
    ],
  };
}

export function master(endpoints: string[], tls: boolean): Client {
  const files = '  ca: master.etcd-ca.crt\n  certFile: master.etcd-client.crt\n  keyFile: master.etcd-client.key\n';
  return {
    ...{ platform: 'openshift-master', name: 'openshift-master', file: `${MASTER_DIR}/master-config.yaml` },
    ...{ digest: 'master-config', endpoints, shared: [], active: true, startedAt: 20 },
    excerpt: `etcdClientInfo:\n${tls ? files : ''}  urls:\n${endpoints.map((url) => `  - ${url}\n`).join('')}`,
    ...(tls && {
      caFile: `${MASTER_DIR}/master.etcd-ca.crt`,
      certFile: `${MASTER_DIR}/master.etcd-client.crt`,
      keyFile: `${MASTER_DIR}/master.etcd-client.key`,
    }),
    handle: { units: 'origin-master-api.service', health: 'https://127.0.0.1:8443/healthz/ready' },
  };
}
