// The worlds of world.ts, with the certificates where kubespray or kubeasz puts them.
import { interpret } from '../../src/model/cluster/cluster.js';
import { type Spec, world } from './world.js';
import { certFile, certificate, keyFile, MASTER_DIR } from './world-parts.js';

export const KUBESPRAY_DIR = '/etc/ssl/etcd/ssl';
export const KUBEASZ_DIR = '/etc/kubernetes/ssl';

/** `leafOf` gives the stems of a member's own certificate, and of its API server's. */
function relaid(spec: Spec, dir: string, leafOf: (host: string) => { member: string; client: string }) {
  const { desired, facts } = world(spec);
  const put = (machine, stem: string, id: string) =>
    Object.assign(machine.pki, {
      [`${dir}/${stem}.pem`]: certFile(id, 'root:root'),
      [`${dir}/${stem}-key.pem`]: keyFile(id, 'root:root'),
    });
  const issued = (id: string, rest = {}) => {
    facts.certificates[id] ??= certificate(id, 700, { commonName: id, ...rest });
    return id;
  };
  for (const machine of facts.hosts.filter(({ etcd, clients }) => etcd || clients.length > 0)) {
    const { member, client } = leafOf(machine.name);
    const moved = (text: string) =>
      text
        .replace(/\/etc\/etcd\/(server|peer)\.crt/g, `${dir}/${member}.pem`)
        .replace(/\/etc\/etcd\/(server|peer)\.key/g, `${dir}/${member}-key.pem`)
        .replace(new RegExp(`/etc/etcd/ca.crt|(${MASTER_DIR}/)?master.etcd-ca.crt`, 'g'), `${dir}/ca.pem`)
        .replace(new RegExp(`(${MASTER_DIR}/)?master.etcd-client.crt`, 'g'), `${dir}/${client}.pem`)
        .replace(new RegExp(`(${MASTER_DIR}/)?master.etcd-client.key`, 'g'), `${dir}/${client}-key.pem`);
    const [own] = machine.pki['/etc/etcd/peer.crt']?.certs ?? [];
    Object.assign(machine, JSON.parse(moved(JSON.stringify({ etcd: machine.etcd, clients: machine.clients }))));
    machine.pki = { [`${dir}/ca.pem`]: certFile('ca', 'root:root') };
    if (own) put(machine, member, own);
    if (machine.clients.length > 0) put(machine, client, issued(client));
  }
  for (const key of facts.caKeys) {
    key.path = `${dir}/ca-key.pem`;
    facts.hosts.find(({ name }) => name === key.host).pki[key.path] = keyFile('ca', 'root:root');
  }
  return { desired, facts, put, issued };
}

/** Every API server uses the first master's certificate, as kubeadm's one config has it. */
export function kubesprayWorld(
  { workers = [], ...spec }: Spec & { workers?: string[] },
  tweak = (_facts, _desired) => {},
) {
  const members = Array.from({ length: spec.members ?? 3 }, (_, i) => `etcd-${i + 1}`);
  const { desired, facts, put, issued } = relaid({ caKeyOn: members, ...spec }, KUBESPRAY_DIR, (host) => ({
    member: `member-${host}`,
    client: `node-${spec.masters?.[0]}`,
  }));
  for (const machine of facts.hosts.filter(({ etcd }) => etcd)) {
    for (const name of members) {
      const original = `/etc/etcd/peer on ${name}`;
      put(machine, `member-${name}`, facts.certificates[original] ? original : issued(`member-${name}`));
      put(machine, `admin-${name}`, issued(`admin-${name}`));
    }
    for (const name of [...(spec.masters ?? []), ...workers]) put(machine, `node-${name}`, issued(`node-${name}`));
    machine.helpers = ['/usr/bin/etcdctl.sh'];
  }
  tweak(facts, desired);
  return interpret(desired, facts);
}

/** Every member is a node too, with a kubelet's certificate from the same CA beside etcd's. */
export function kubeaszWorld(spec: Spec, { dir = KUBEASZ_DIR, calicoOnEtcd = false } = {}) {
  const { desired, facts, put, issued } = relaid({ caKeyOn: spec.masters, ...spec }, dir, () => ({
    member: 'etcd',
    client: 'kubernetes',
  }));
  for (const machine of facts.hosts.filter(({ etcd }) => etcd))
    put(machine, 'kubelet', issued(`kubelet ${machine.name}`));
  for (const client of facts.hosts.flatMap(({ clients }) => clients))
    client.shared = [client.caFile, client.certFile, client.keyFile];
  desired.installer = { name: 'kubeasz', caDirs: [], nodes: ['worker-1'], calicoOnEtcd };
  return interpret(desired, facts);
}
