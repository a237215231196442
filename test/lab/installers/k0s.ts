import { readFileSync } from 'node:fs';
import { artifactOnHost } from '../cache.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import { waitFor } from '../process.js';
import { InstalledCluster, installBinaries } from './cluster.js';
import { installKubeApiserver } from './kube-apiserver.js';
import { KubeObjects } from './kube-objects.js';
import { pairFiles, unitFile } from './layout.js';

const PKI = '/var/lib/k0s/pki/etcd';
/** The `k0s_install_command` of the manual. */
export const K0S_INSTALL = 'k0s install controller --force --token-file /etc/k0s/k0stoken && k0s start';

/**
 * Members under a stand-in for k0s, and a real API server on the last of them. `spares` have the programs and
 * certificates, as k0s's join would bring them, and no unit. Hosts are left as k0sctl leaves them, with the peer address
 * pinned and the token void. `flags` are more install flags, by host name.
 */
export async function installK0s(lab: Lab, hosts: Host[], spares: Host[], flags: Record<string, string> = {}) {
  const ca = await lab.pki.newCa({ cn: 'etcd-ca' });
  const kubectl = `${await artifactOnHost('kubernetes')}/usr/bin/kubectl`;
  const prepare = async (host: Host) => {
    const config = {
      founders: hosts.map(({ name, ip }) => `${name}=https://${ip}:2380`),
      joinAt: `https://${hosts.at(-1)?.ip}:2379`,
    };
    const leaf = (cn: string, ...names: string[]) => lab.pki.issue(ca, { cn, names: [host.ip, ...names] });
    await installBinaries(host, '3.5', '/var/lib/k0s/bin');
    await host.writeAll([
      ...pairFiles([`${PKI}/ca.crt`, `${PKI}/ca.key`], ca),
      ...pairFiles([`${PKI}/server.crt`, `${PKI}/server.key`], await leaf('etcd-server', '127.0.0.1', 'localhost')),
      ...pairFiles([`${PKI}/peer.crt`, `${PKI}/peer.key`], await leaf(host.ip)),
      { path: '/usr/local/bin/k0s', content: '#!/bin/sh\nexec bash /opt/lab/programs/k0s-cli.sh "$@"\n', mode: 0o755 },
      { path: '/var/lib/k0s/version', content: 'v1.36.1+k0s.0\n' },
      { path: '/etc/k0s/k0s.json', content: JSON.stringify(config) },
      { path: '/etc/k0s/k0s.yaml', content: `spec:\n  storage:\n    etcd:\n      peerAddress: ${host.ip}\n` },
      { path: '/etc/k0s/k0stoken', content: '# overwritten by k0sctl after join\n' },
    ]);
    await host.sh(`ln -s ${kubectl} /var/lib/k0s/bin/`);
    await relay(host);
    if (hosts.includes(host))
      await host.sh(`k0s install controller --config=/etc/k0s/k0s.yaml ${flags[host.name] ?? ''}; k0s start`);
  };
  await Promise.all([...hosts, ...spares].map(prepare));
  const cluster = new InstalledCluster(lab, { hosts, layout: 'openshift', version: '3.5' }, ca);
  await waitFor('every member to run', () => cluster.running().length === hosts.length, { timeoutMs: 120_000 });

  const apiserver = await installKubeApiserver(hosts.at(-1) as Host, cluster);
  const objects = new KubeObjects(apiserver);
  const path = await objects.define('etcd.k0sproject.io', 'v1beta1', 'EtcdMember');
  const kubeconfig = readFileSync(apiserver.kubeconfig, 'utf8');
  await Promise.all([...hosts, ...spares].map((host) => host.write('/var/lib/k0s/pki/admin.conf', kubeconfig)));
  const published = async () =>
    (await objects.send('GET', path)).items.filter((item: { status?: object }) => item.status).length === hosts.length;
  await waitFor('an EtcdMember for each controller', published, { timeoutMs: 60_000, intervalMs: 300 });
  await Promise.all(hosts.map((host) => waitFor('its API server', () => host.exists('/run/k0s-api-ready'))));
  return { cluster, objects, path };
}

/** Members serve and advertise loopback alone. The lab's etcdctl and writer get a way in that no member mentions. */
async function relay(host: Host): Promise<void> {
  const socket = `[Socket]\nListenStream=${host.ip}:2379\n`;
  await host.writeAll([
    { path: '/etc/systemd/system/relay.socket', content: socket },
    unitFile('/etc/systemd/system/relay.service', 'relay', [
      'ExecStart=/lib/systemd/systemd-socket-proxyd 127.0.0.1:2379',
    ]),
  ]);
  await host.sh('systemctl start relay.socket');
  const processes = host.etcdProcesses.bind(host);
  host.etcdProcesses = () => processes().map((etcd) => ({ ...etcd, url: `https://${host.ip}:2379` }));
}
