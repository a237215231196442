// Stand-ins for k3s and RKE2: real etcd, with their files, CAs and ports, and no Kubernetes around it.
import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import { Cluster } from '../cluster.js';
import type { Host, HostFile } from '../host.js';
import type { Lab } from '../lab.js';
import { installBinaries } from './cluster.js';
import { DEFAULT_VERSION, type EtcdVersion, pairFiles, type Settings, unitFile } from './layout.js';

export interface RancherOptions {
  hosts: Host[];
  /** 3.4 or later. */
  version?: EtcdVersion;
  /** As `data-dir` in the product's config.yaml. */
  dataDir?: string;
  settings?: Settings;
}

/** k3s embeds etcd, so no process is called etcd, and none has its flags. */
export function installK3s(lab: Lab, options: RancherOptions): Promise<Cluster> {
  return install(lab, 'k3s', options, (bin, config) => [
    unitFile('/etc/systemd/system/k3s.service', 'Lightweight Kubernetes', ['ExecStart=/usr/local/bin/k3s server']),
    program(
      'k3s',
      `ln -sf etcd ${bin}/k3s-server; ETCD_CONFIG_FILE=${config} exec -a '/usr/local/bin/k3s server' ${bin}/k3s-server`,
    ),
  ]);
}

/** RKE2's etcd is a static pod. Here it is a process in a scope of its own, which outlives the unit as the pod does. */
export function installRke2(lab: Lab, options: RancherOptions): Promise<Cluster> {
  return install(lab, 'rke2', options, (bin, config) => [
    unitFile('/usr/local/lib/systemd/system/rke2-server.service', 'Rancher Kubernetes Engine v2 (server)', [
      'ExecStart=/usr/local/bin/rke2 server',
      'KillMode=process',
    ]),
    program(
      'rke2',
      `systemd-run --scope --collect --unit cri-containerd-etcd unshare --mount ${bin}/etcd --config-file=${config} &
exec sleep infinity`,
    ),
  ]);
}

function program(name: string, script: string): HostFile {
  return { path: `/usr/local/bin/${name}`, content: `#!/bin/bash\n${script}\n`, mode: 0o755 };
}

async function install(
  lab: Lab,
  product: 'k3s' | 'rke2',
  { hosts, version = DEFAULT_VERSION, dataDir, settings }: RancherOptions,
  service: (bin: string, config: string) => HostFile[],
): Promise<Cluster> {
  const root = dataDir ?? `/var/lib/rancher/${product}`;
  const [db, tls, bin] = [`${root}/server/db/etcd`, `${root}/server/tls/etcd`, `${root}/data/bin`];
  const [serverCa, peerCa] = await Promise.all(
    ['server', 'peer'].map((use) => lab.pki.newCa({ cn: `etcd-${use}-ca` })),
  );
  const names = new Map(hosts.map((host) => [host, `${host.name}-${randomBytes(4).toString('hex')}`]));
  const pair = (stem: string): [string, string] => [`${tls}/${stem}.crt`, `${tls}/${stem}.key`];
  const security = (leaf: string, ca: string) => ({
    'cert-file': `${tls}/${leaf}.crt`,
    'key-file': `${tls}/${leaf}.key`,
    'client-cert-auth': true,
    'trusted-ca-file': `${tls}/${ca}.crt`,
  });
  const start = async (host: Host) => {
    const both = (port: number) => `https://127.0.0.1:${port},https://${host.ip}:${port}`;
    const config = {
      name: names.get(host),
      'data-dir': db,
      'advertise-client-urls': `https://${host.ip}:2379`,
      'initial-advertise-peer-urls': `https://${host.ip}:2380`,
      'initial-cluster': hosts.map((each) => `${names.get(each)}=https://${each.ip}:2380`).join(),
      'initial-cluster-state': 'new',
      'listen-client-urls': both(2379),
      'listen-peer-urls': both(2380),
      'listen-client-http-urls': 'https://127.0.0.1:2382',
      'listen-metrics-urls': 'http://127.0.0.1:2381',
      'client-transport-security': security('server-client', 'server-ca'),
      'peer-transport-security': security('peer-server-client', 'peer-ca'),
      ...{ 'heartbeat-interval': 200, 'election-timeout': 1400, logger: 'zap', 'log-outputs': ['stderr'], ...settings },
    };
    const own = [host.name, 'localhost', '127.0.0.1', host.ip];
    await installBinaries(host, version, bin);
    await host.writeAll([
      ...pairFiles(pair('server-ca'), serverCa),
      ...pairFiles(pair('peer-ca'), peerCa),
      ...pairFiles(pair('server-client'), await lab.pki.issue(serverCa, { cn: 'etcd-server', names: own })),
      ...pairFiles(pair('peer-server-client'), await lab.pki.issue(peerCa, { cn: 'etcd-peer', names: own })),
      ...pairFiles(pair('client'), await lab.pki.issue(serverCa, { cn: 'etcd-client', usages: ['clientAuth'] })),
      { path: `${db}/config`, content: stringify(config, { lineWidth: 0 }), mode: 0o600 },
      { path: `${db}/name`, content: `${config.name}`, mode: 0o600 },
      { path: `/etc/rancher/${product}/config.yaml`, content: stringify({ token: 'lab-token', 'data-dir': dataDir }) },
      ...service(bin, `${db}/config`),
    ]);
    // The peer certificate, which the lab's etcdctl would show, is of a CA that the client port does not trust.
    const processes = host.etcdProcesses.bind(host);
    host.etcdProcesses = () =>
      processes().map((etcd) => {
        const [cert = '', key = ''] = pair('client').map((path) => `/proc/${etcd.pid}/root${path}`);
        return { ...etcd, tls: etcd.tls && { ca: etcd.tls.ca, cert, key } };
      });
    await host.sh(`chmod 700 ${db}; systemctl enable --quiet --now ${product === 'k3s' ? 'k3s' : 'rke2-server'}`);
  };
  await Promise.all(hosts.map(start));
  lab.cluster = new Cluster(lab, hosts);
  await lab.cluster.assertHealthy(hosts);
  return lab.cluster;
}
