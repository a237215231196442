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
/** The stand-in's `k0s_install_command`. */
export const K0S_INSTALL = 'touch /etc/k0s/k0stoken && k0s install && systemctl enable --now k0scontroller';

/**
 * Members under a stand-in for k0s, and a real API server on the last of them. `spares` have the programs and
 * certificates, as k0s's join would bring them, and no unit.
 */
export async function installK0s(lab: Lab, hosts: Host[], spares: Host[]) {
  const ca = await lab.pki.newCa({ cn: 'etcd-ca' });
  const program = `#!/bin/sh
case $1 in
  kubectl) shift; exec ${await artifactOnHost('kubernetes')}/usr/bin/kubectl "$@" ;;
  version) echo v1.36.1+k0s.0 ;;
  install) cp /etc/k0s/k0scontroller.service /etc/systemd/system/ ;;
  controller) exec /opt/lab/node /opt/lab/programs/k0s.mjs ;;
esac\n`;
  const prepare = async (host: Host) => {
    const config = {
      address: host.ip,
      founders: hosts.map(({ name, ip }) => `${name}=https://${ip}:2380`),
      joinAt: `https://${hosts.at(-1)?.ip}:2379`,
    };
    const leaf = (cn: string, ...names: string[]) => lab.pki.issue(ca, { cn, names: [host.ip, ...names] });
    await installBinaries(host, '3.5', '/var/lib/k0s/bin');
    await host.writeAll([
      ...pairFiles([`${PKI}/ca.crt`, `${PKI}/ca.key`], ca),
      ...pairFiles([`${PKI}/server.crt`, `${PKI}/server.key`], await leaf('etcd-server', '127.0.0.1', 'localhost')),
      ...pairFiles([`${PKI}/peer.crt`, `${PKI}/peer.key`], await leaf(host.ip)),
      { path: '/usr/local/bin/k0s', content: program, mode: 0o755 },
      { path: '/etc/k0s/k0s.json', content: JSON.stringify(config) },
      unitFile('/etc/k0s/k0scontroller.service', 'k0s (stand-in)', ['ExecStart=/usr/local/bin/k0s controller']),
    ]);
    await relay(host);
    if (hosts.includes(host)) await host.sh('k0s install; systemctl enable --quiet --now k0scontroller');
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
