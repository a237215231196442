import { chmodSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { artifact } from '../cache.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import type { KeyPair } from '../pki.js';
import { type InstalledCluster, installCluster } from './cluster.js';
import { installKubeApiserver } from './kube-apiserver.js';
import { KubeObjects } from './kube-objects.js';
import { pairFiles } from './layout.js';

export const OVERRIDE = 'useUnsupportedUnsafeNonHANonProductionUnstableEtcd';
export const CONFIG = '/apis/operator.openshift.io/v1/etcds/cluster';
export const CSRS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
const NAMESPACE = '/api/v1/namespaces/openshift-etcd';
export const SECRETS = `${NAMESPACE}/secrets`;
const USES = ['peer', 'serving', 'serving-metrics'];

/** A stand-in for OpenShift 4's etcd operator and kubelets, around real members and a real API server. */
export class EtcdOperator {
  private revision = 1;

  private constructor(
    readonly cluster: InstalledCluster,
    readonly objects: KubeObjects,
  ) {}

  /** The API server is on the last host. No host runs sshd. */
  static async install(lab: Lab, hosts: Host[], overrides: object): Promise<EtcdOperator> {
    const cluster = await installCluster(lab, { hosts });
    const objects = new KubeObjects(await installKubeApiserver(hosts.at(-1) as Host));
    const operator = new EtcdOperator(cluster, objects);
    const path = await objects.define('operator.openshift.io', 'v1', 'Etcd');
    const config = { metadata: { name: 'cluster' }, spec: { unsupportedConfigOverrides: overrides } };
    await objects.send('POST', path, { apiVersion: 'operator.openshift.io/v1', kind: 'Etcd', ...config });
    await objects.send('POST', '/api/v1/namespaces', { metadata: { name: 'openshift-etcd' } });
    await objects.send('POST', `${NAMESPACE}/serviceaccounts`, { metadata: { name: 'default' } });
    const populate = async (host: Host) => {
      await objects.send('POST', '/api/v1/nodes', { metadata: { name: host.name } });
      const spec = { nodeName: host.name, containers: [{ name: 'etcdctl', image: 'etcd' }] };
      await objects.send('POST', `${NAMESPACE}/pods`, { metadata: { name: `etcd-${host.name}` }, spec });
      await operator.issueSecrets(host, []);
      await operator.register(host);
    };
    await Promise.all(hosts.map(populate));
    await operator.reportRevision();
    return operator;
  }

  /** What a kubelet does at boot. It also writes the `oc` that enters the hosts as they now are. */
  async register(host: Host): Promise<void> {
    const { lab, hosts } = this.cluster;
    await host.sh('systemctl stop ssh');
    const addresses = [
      { type: 'InternalIP', address: host.ip },
      { type: 'Hostname', address: host.name },
    ];
    await this.objects.send('PATCH', `/api/v1/nodes/${host.name}/status`, { status: { addresses } });
    const kubectl = `${await artifact('kubernetes')}/usr/bin/kubectl`;
    const oc = `#!/bin/sh
config=$1 namespace=$2
shift 2
[ "$1" != adm ] || shift
[ "$1" = exec ] || exec ${kubectl} "$config" "$namespace" "$@"
case $2 in
${hosts.map(({ name, pid }) => `  etcd-${name}) pid=${pid} ;;`).join('\n')}
esac
[ "$2" != etcd-${host.name} ] || [ -e ${lab.dir}/approved ] || { echo 'error dialing backend: tls' >&2; exit 1; }
shift 5
export ETCDCTL_ENDPOINTS=${hosts.map(({ ip }) => `https://${ip}:2379`)}
export ETCDCTL_CACERT=/etc/etcd/ca.crt ETCDCTL_CERT=/etc/etcd/peer.crt ETCDCTL_KEY=/etc/etcd/peer.key
nsenter --target "$pid" --all "$@" || { code=$?; echo "command terminated with exit code $code" >&2; exit $code; }
`;
    chmodSync(lab.file('bin/oc', oc), 0o755);
  }

  /** Makes the nodes those of 4.17, which has Kubernetes 1.30. */
  async upgrade(): Promise<void> {
    const status = { nodeInfo: { kubeletVersion: 'v1.30.4' } };
    for (const { name } of this.cluster.hosts)
      await this.objects.send('PATCH', `/api/v1/nodes/${name}/status`, { status });
  }

  /** Begins a revision that these hosts have yet to get. With none, it ends the rollout. */
  async reportRevision(...behind: Host[]): Promise<void> {
    if (behind.length > 0) this.revision++;
    const nodeStatuses = this.cluster.hosts.map((host) => ({
      nodeName: host.name,
      currentRevision: this.revision - Number(behind.includes(host)),
    }));
    await this.objects.send('PATCH', `${CONFIG}/status`, {
      status: { latestAvailableRevision: this.revision, nodeStatuses },
    });
  }

  /**
   * As from 4.17: the signer makes missing secrets unless a revision rolls out. Under the override, the loss of a member
   * begins a revision, which ends only once that node's member runs. It is started when it is listed.
   */
  async rollOut(host: Host, csr: string, signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await sleep(400)) {
      const { spec, status: rollout } = await this.objects.send('GET', CONFIG);
      const overridden = spec.unsupportedConfigOverrides?.[OVERRIDE] === true;
      const calm = rollout.nodeStatuses.every(({ currentRevision }) => currentRevision === this.revision);
      if (calm && overridden) await this.reportRevision(host);
      else if (calm) await this.issueSecrets(host, await this.secretNames());
      if (!overridden || !(await this.secretNames()).includes(`etcd-peer-${host.name}`)) continue;
      const members = await this.cluster.members({ on: this.cluster.hosts.at(-1) });
      const { status } = await this.objects.send('GET', `${CSRS}/${csr}`);
      if (!status.conditions || !members.some(({ peerURLs }) => peerURLs[0] === `https://${host.ip}:2380`)) continue;
      this.cluster.lab.file('approved', '');
      await this.start(
        host,
        members.map(({ name, peerURLs }) => `${name || host.name}=${peerURLs[0]}`),
      );
      return this.reportRevision();
    }
  }

  async secretNames(): Promise<string[]> {
    return (await this.objects.send('GET', SECRETS)).items.map((each) => each.metadata.name);
  }

  async issueSecrets(host: Host, present: string[]): Promise<void> {
    const { lab, ca } = this.cluster;
    for (const name of USES.map((use) => `etcd-${use}-${host.name}`).filter((each) => !present.includes(each))) {
      const { cert, key } = await lab.pki.issue(ca as KeyPair, { cn: name, names: [host.ip, '127.0.0.1'] });
      const stringData = { 'tls.crt': cert, 'tls.key': key };
      await this.objects.send('POST', SECRETS, { metadata: { name }, type: 'kubernetes.io/tls', stringData });
    }
  }

  private async start(host: Host, initialCluster: string[]): Promise<void> {
    for (const [use, stem] of Object.entries({ peer: 'peer', serving: 'server' })) {
      const { data } = await this.objects.send('GET', `${SECRETS}/etcd-${use}-${host.name}`);
      const pair = { cert: atob(data['tls.crt']), key: atob(data['tls.key']) };
      await host.writeAll(pairFiles([`/etc/etcd/${stem}.crt`, `/etc/etcd/${stem}.key`], pair, 'etcd'));
    }
    await host.sh(`systemctl stop etcd; mv /var/lib/etcd/member /var/lib/etcd-backup
      sed -i -e '/^ETCD_.*_URLS=/s|//[0-9.]*:|//${host.ip}:|' -e '/^ETCD_INITIAL_CLUSTER\\(_STATE\\)*=/d' /etc/etcd/etcd.conf
      printf '%s\\n' ETCD_INITIAL_CLUSTER=${initialCluster} ETCD_INITIAL_CLUSTER_STATE=existing >>/etc/etcd/etcd.conf
      systemctl reset-failed etcd; systemctl start --no-block etcd`);
  }
}
