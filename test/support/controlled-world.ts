// Clusters whose members a controller owns, made from the plain ones of world.ts.
import { interpret } from '../../src/model/cluster/cluster.js';
import { blankHost } from '../../src/model/facts/facts.js';
import { ipOf, movedIpOf, type Spec, world } from './world.js';

/** Each voter has an EtcdMember that names it. `records` replaces some by name, or with null takes them away. */
export function k0sWorld(spec: Spec = {}, records: Record<string, object | null> = {}, version = '1.36.1') {
  const { desired, facts, cluster } = world(spec);
  for (const { vars } of desired.hosts) vars.k0s_install_command = 'sh /root/join-k0s.sh';
  for (const { etcd } of facts.hosts) {
    if (etcd) Object.assign(etcd, { platform: 'k0s', service: 'k0scontroller.service', files: [], binary: undefined });
  }
  const voters = cluster.members.filter(({ learner }) => !learner);
  const all = { ...Object.fromEntries(voters.map(({ name, id }) => [name, { id, address: ipOf(name) }])), ...records };
  facts.controller = {
    ...{ platform: 'k0s', source: 'EtcdMember', mend: 'Restart k0scontroller there.', details: { version } },
    records: Object.entries(all).flatMap(([name, record]) => (record ? [{ name, ...record }] : [])),
  };
  return { desired, facts, cluster: interpret(desired, facts) };
}

/** As `oc` shows it: no disks and no certificates, and a Node and a pod for each host. */
export function openshiftWorld(spec: Spec = {}, details: object = {}) {
  const { desired, facts } = world(spec);
  const addressOf = (name: string) => (spec.faults?.[name] === 'moved' ? movedIpOf(name) : ipOf(name));
  facts.hosts = facts.hosts.map(({ name, reach }) => ({
    ...{ ...blankHost(name), hostname: name, knownAs: [addressOf(name)], reach },
    etcd: {
      ...{ platform: 'OpenShift 4', service: `etcd-${name}`, enabled: false, user: 'root', needs: [], files: [] },
      running: facts.answers.some(({ host }) => host === name),
      settings: { name, 'initial-advertise-peer-urls': `https://${addressOf(name)}:2380` },
    },
  }));
  Object.assign(facts, { certificates: {}, caKeys: [] });
  const names = facts.hosts.map(({ name }) => name);
  facts.controller = {
    ...{ platform: 'OpenShift 4', source: 'Node', mend: '', hostless: true, details: { pods: names, ...details } },
    records: names.map((name) => ({ name, address: addressOf(name) })),
  };
  return { desired, facts, cluster: interpret(desired, facts) };
}
