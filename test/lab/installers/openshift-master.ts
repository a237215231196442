import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import type { KeyPair } from '../pki.js';
import { checked, type Result, waitFor } from '../process.js';
import { pairFiles } from './layout.js';

const DIR = '/etc/origin/master';
const servingCas = new WeakMap<Lab, Promise<KeyPair>>();

/** Asks a host's stand-in master, from the operator's side. */
export class OpenShiftMaster {
  constructor(readonly host: Host) {}

  async ready(): Promise<boolean> {
    return (await this.get('/healthz/ready')).stdout === 'ok';
  }

  async waitReady(): Promise<void> {
    await waitFor(`the master on ${this.host.name}`, async () => checked('curl', await this.get('/healthz/ready')));
  }

  /** The etcd URLs that the running process loaded, whatever its config says now. */
  async loadedUrls(): Promise<string[]> {
    return JSON.parse(checked(`the master on ${this.host.name}`, await this.get('/lab/etcd-urls')));
  }

  private get(path: string): Promise<Result> {
    const { lab, name } = this.host;
    const ca = `${lab.shared}/master-${name}/ca-bundle.crt`;
    return lab.exec('curl', ['-sS', '--fail-with-body', '-m', '5', '--cacert', ca, `https://${name}:8443${path}`]);
  }
}

/**
 * A value for `master_install_command`. Run on any of these hosts, even after a reinstall, it leaves a master that
 * lists the cluster's first hosts and cannot start until it has certificates for etcd.
 */
export async function masterInstallCommand(
  hosts: Host | Host[],
  cluster = [hosts].flat()[0]?.lab.cluster,
): Promise<string> {
  if (!cluster) throw new Error('Install a cluster before its masters');
  const { lab } = cluster;
  const pending = servingCas.get(lab) ?? lab.pki.newCa({ cn: 'openshift-signer@1500000000' });
  servingCas.set(lab, pending);
  const ca = await pending;
  for (const host of [hosts].flat()) {
    const names = [host.name, ...host.ips, 'localhost', '127.0.0.1'];
    const { cert, key } = await lab.pki.issue(ca, { cn: host.name, names, usages: ['serverAuth'] });
    const files = { 'ca.crt': ca.cert, 'ca-bundle.crt': ca.cert, 'master.server.crt': cert, 'master.server.key': key };
    for (const [name, content] of Object.entries(files)) lab.file(`shared/master-${host.name}/${name}`, content);
  }
  const urls = cluster.hosts.map(({ name }) => `https://${name}:2379`);
  return `sh /opt/lab/programs/install-master.sh ${urls.join(' ')}`;
}

export async function installOpenShiftMaster(host: Host, cluster = host.lab.cluster): Promise<OpenShiftMaster> {
  if (!cluster?.ca) throw new Error('An OpenShift master needs a cluster with TLS');
  const [command, client] = await Promise.all([
    masterInstallCommand(host, cluster),
    host.lab.pki.issue(cluster.ca, { cn: host.name, names: [host.name, host.ip], usages: ['clientAuth'] }),
  ]);
  await host.writeAll([
    { path: `${DIR}/master.etcd-ca.crt`, content: cluster.ca.cert },
    ...pairFiles([`${DIR}/master.etcd-client.crt`, `${DIR}/master.etcd-client.key`], client),
  ]);
  await host.sh(command);
  const master = new OpenShiftMaster(host);
  await master.waitReady();
  return master;
}
