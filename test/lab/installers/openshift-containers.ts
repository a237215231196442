import { artifactOnHost } from '../cache.js';
import { Cluster } from '../cluster.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import { ETCD_TAG, REGISTRY, rootfsScript } from './kubelet.js';
import { envLines, unitFile } from './layout.js';
import { openshift } from './openshift.js';
import { memberSettings } from './settings.js';

// OpenShift 3's etcd.conf and certificates, with etcd in a container that sources that file.

export const POD_DIR = '/etc/origin/node/pods';
export const BUNDLE = '/var/lib/containers/atomic/etcd.0';
const SCRIPT = ['set -o allexport', 'source /etc/etcd/etcd.conf', 'exec etcd'];

async function configure(lab: Lab, host: Host): Promise<void> {
  const ca = await lab.pki.newCa({ cn: openshift.caName });
  const [files = []] = await openshift.certificates({
    hosts: [host],
    ca,
    issue: (spec) => lab.pki.issue(ca, spec),
    namesOf: ({ name, ips }) => [name, ...ips],
  });
  const settings = memberSettings(openshift, host, { hosts: [host], tls: true });
  await host.writeAll([
    ...files.map(({ owner: _, ...file }) => file),
    { path: '/etc/etcd/etcd.conf', content: envLines(settings) },
  ]);
  await host.sh('mkdir -p -m 700 /var/lib/etcd');
}

async function healthy(lab: Lab, host: Host): Promise<Cluster> {
  const cluster = new Cluster(lab, [host]);
  await cluster.assertHealthy([host], { timeoutMs: 120_000 });
  return cluster;
}

/** One member as 3.11's static pod. The host needs `installKubelet(host, POD_DIR)` first. */
export async function installOpenShiftPod(lab: Lab, host: Host): Promise<Cluster> {
  await configure(lab, host);
  const manifest = `apiVersion: v1
kind: Pod
metadata:
  name: master-etcd
  namespace: kube-system
spec:
  hostNetwork: true
  containers:
  - name: etcd
    image: ${REGISTRY}/etcd:${ETCD_TAG}
    workingDir: /var/lib/etcd
    command: ["/bin/sh", "-c"]
    args:
    - |
      ${['#!/bin/sh', ...SCRIPT].join('\n      ')}
    livenessProbe:
      initialDelaySeconds: 45
      tcpSocket: {host: ${host.ip}, port: 2379}
    volumeMounts:
    - {name: master-config, mountPath: /etc/etcd/, readOnly: true}
    - {name: master-data, mountPath: /var/lib/etcd/}
  volumes:
  - {name: master-config, hostPath: {path: /etc/etcd/}}
  - {name: master-data, hostPath: {path: /var/lib/etcd}}
`;
  await host.write('/root/etcd.yaml', manifest, { mode: 0o600 });
  await host.sh(`mv /root/etcd.yaml ${POD_DIR}/`);
  return healthy(lab, host);
}

/** What installing the system container's image leaves. Flavour `containers`. */
export async function installBundle(host: Host): Promise<void> {
  const bind = (path: string) => ({ destination: path, type: 'bind', source: path, options: ['rbind'] });
  const config = {
    ociVersion: '1.0.2',
    root: { path: 'rootfs' },
    process: { args: ['bash', '-c', SCRIPT.join('; ')], env: ['PATH=/bin'], cwd: '/', user: { uid: 0, gid: 0 } },
    mounts: [{ destination: '/proc', type: 'proc', source: 'proc' }, bind('/etc/etcd'), bind('/var/lib/etcd')],
    linux: { cgroupsPath: '/etcd-container', namespaces: [{ type: 'pid' }, { type: 'mount' }] },
  };
  await host.sh(rootfsScript(`${BUNDLE}/rootfs`, [`${await artifactOnHost('etcd-3.5')}/usr/bin/etcd`, '/bin/bash']));
  await host.write(`${BUNDLE}/config.json`, JSON.stringify(config));
}

/** One member as 3.9's system container, under the real runc. */
export async function installOpenShiftRunc(lab: Lab, host: Host): Promise<Cluster> {
  await Promise.all([configure(lab, host), installBundle(host)]);
  await host.writeAll([
    unitFile('/etc/systemd/system/etcd.service', 'Etcd Server', [
      ...[
        'ExecStart=/usr/sbin/runc run etcd',
        'ExecStop=/usr/sbin/runc kill etcd',
        'ExecStopPost=-/usr/sbin/runc delete -f etcd',
      ],
      ...[`WorkingDirectory=${BUNDLE}`, 'Restart=on-failure'],
    ]),
  ]);
  await host.sh('systemctl enable --quiet --now etcd');
  return healthy(lab, host);
}
