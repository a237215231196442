// Desired and Facts of a cluster with faults, with no lab:
//   const { cluster } = world({ members: 3, masters: ['etcd-2'], faults: { 'etcd-1': 'wiped', 'etcd-4': 'new' } });
//   const plan = planFor(cluster, 'converge');
// Host etcd-N is at 192.0.2.(10+N). To go beyond the faults here, change `facts` and call `interpret` again.
import { type Cluster, interpret } from '../../src/model/cluster/cluster.js';
import type { ClusterVars, Desired, DesiredHost, HostVars } from '../../src/model/facts/desired.js';
import { type Answer, blankHost, type Facts, type HostFacts, type Member } from '../../src/model/facts/facts.js';
import { makePlan } from '../../src/planner/plan.js';
import { loadPlaybook } from '../../src/planner/playbook.js';
import { certFile, certificate, DATA_DIR, installation, keyFile, MASTER_DIR, master, NOW } from './world-parts.js';

/** Of a host beyond the members. `joining` is a learner that runs, and `added` one that has never started. */
export const OUTSIDERS = ['new', 'stale', 'foreign', 'joining', 'added'] as const;
/** Of a member. `wiped` has lost its data, and `reinstalled` its whole disk. With `no-ssh`, etcd still runs. */
export const AILMENTS = ['stopped', 'powered-off', 'no-ssh', 'wiped', 'reinstalled', 'moved', 'unresponsive'] as const;
/** Of the inventory. A `broken` host is not wanted; a `broken-wanted` one is in [etcd] too. */
export const LISTINGS = ['retired', 'broken', 'broken-wanted', 'commented-out', 'maintenance'] as const;
/** Of a host's certificates. */
export const AGES = ['expired', 'expiring'] as const;
export type Fault = (typeof OUTSIDERS | typeof AILMENTS | typeof LISTINGS | typeof AGES)[number];

export interface Spec {
  /** The voters are etcd-1 to etcd-N. */
  members?: number;
  version?: string;
  tls?: boolean;
  /** Members' hosts, or others such as master-1. */
  masters?: string[];
  /** Empty for a lost key. */
  caKeyOn?: string[];
  /** Negative for a CA that has expired, and all certificates with it. */
  caDays?: number;
  /** The default is the first voter that answers. */
  leader?: string;
  faults?: Record<string, Fault | Fault[]>;
  vars?: ClusterVars;
  hostVars?: Record<string, HostVars>;
}

export const CLUSTER_ID = 'f0be7a9595f9ce77';
const numberOf = (name: string) => Number(/\d+$/.exec(name)?.[0]) + (name.startsWith('etcd-') ? 10 : 40);
export const ipOf = (name: string) => `192.0.2.${numberOf(name)}`;
export const movedIpOf = (name: string) => `192.0.2.${numberOf(name) + 100}`;
export const idOf = (name: string) => `e33638d3b94e90${numberOf(name)}`;

export function world(spec: Spec = {}): { desired: Desired; facts: Facts; cluster: Cluster } {
  const { members = 3, version = '3.5.16', tls = true, masters = [], caKeyOn = ['etcd-1'], caDays = 1800 } = spec;
  const is = (name: string, ...some: Fault[]) =>
    [spec.faults?.[name]].flat().some((each) => some.includes(each as Fault));
  const founders = Array.from({ length: members }, (_, i) => `etcd-${i + 1}`);
  const etcdHosts = [...new Set([...founders, ...Object.keys(spec.faults ?? {})])].filter((name) =>
    /^etcd-/.test(name),
  );
  const names = [...new Set([...etcdHosts, ...masters])].sort();
  const listed = etcdHosts.filter((name) => founders.includes(name) || is(name, 'joining', 'added'));
  const url = (host: string, port: number) => `${tls ? 'https' : 'http'}://${host}:${port}`;
  const addressOf = (name: string) => (is(name, 'moved') ? movedIpOf(name) : ipOf(name));
  const installed = (name: string) => etcdHosts.includes(name) && !is(name, 'new', 'added', 'reinstalled');
  const runs = (name: string) => installed(name) && !is(name, 'stopped', 'powered-off', 'wiped', 'moved', 'stale');
  const expired = (name: string) => tls && (caDays < 0 || is(name, 'expired'));
  const answers = (name: string) => runs(name) && !is(name, 'unresponsive') && !expired(name);
  const inReach = (name: string) => !is(name, 'powered-off', 'no-ssh', 'maintenance', 'commented-out');

  const facts: Facts = { formatVersion: 1, now: NOW, hosts: [], answers: [], certificates: {}, caKeys: [] };
  if (tls) facts.certificates.ca = certificate('ca', caDays, { isCa: true, pem: 'the CA' });

  const giveLeaf = (machine: HostFacts, stem: string, owner: string, usages: object) => {
    const id = `${stem} on ${machine.name}`;
    const days = Math.min(caDays, is(machine.name, 'expired') ? -1 : is(machine.name, 'expiring') ? 10 : 700);
    const subject = { commonName: machine.name, dnsNames: [machine.name], ips: [ipOf(machine.name)] };
    facts.certificates[id] = certificate(id, days, { ...subject, ...usages });
    Object.assign(machine.pki, { [`${stem}.crt`]: certFile(id, owner), [`${stem}.key`]: keyFile(id, owner) });
  };

  const install = (machine: HostFacts) => {
    const { name } = machine;
    const peers = (is(name, 'foreign') ? [name] : founders).map((each) => `${each}=${url(ipOf(each), 2380)}`).join();
    machine.etcd = { ...installation(name, ipOf(name), peers, tls), running: runs(name) };
    machine.programs['/usr/bin/etcd'] = version;
    if (runs(name)) machine.listening.push(...[2379, 2380].map((port) => ({ address: ipOf(name), port })));
    if (runs(name) && expired(name)) machine.etcd.silence = { kind: 'tls', message: 'its certificate has expired' };
    else if (runs(name) && !answers(name)) machine.etcd.silence = { kind: 'unreachable', message: 'no answer in time' };
    const data = { used: true, memberId: idOf(name), clusterId: is(name, 'foreign') ? 'cdf818194e3a8c32' : CLUSTER_ID };
    if (!is(name, 'wiped')) machine.disks[DATA_DIR] = { freeBytes: 8e10, dbBytes: 2e7, ...data };
    if (!tls) return;
    machine.pki['/etc/etcd/ca.crt'] = certFile('ca', 'etcd:etcd');
    giveLeaf(machine, '/etc/etcd/server', 'etcd:etcd', { clientAuth: false });
    giveLeaf(machine, '/etc/etcd/peer', 'etcd:etcd', {});
  };

  const siteOf = (name: string): HostFacts => {
    const machine: HostFacts = { ...blankHost(name), knownAs: [addressOf(name)] };
    if (!inReach(name)) {
      const [kind, message] = is(name, 'maintenance')
        ? ['maintenance', 'etcd_maintenance is set']
        : ['network', 'no SSH'];
      return { ...machine, unreachable: { kind, message: `${name}: ${message}`, fix: `Bring ${name} back.` } };
    }
    Object.assign(machine, { hostname: name, arch: 'x86_64', clockSkew: 0, reachedAt: addressOf(name) });
    machine.addresses = [{ ip: addressOf(name), prefix: 24 }];
    machine.listening = [{ address: '0.0.0.0', port: 22 }];
    for (const dir of ['/var/lib/quorate', DATA_DIR]) machine.disks[dir] = { freeBytes: 8e10, used: false };
    if (installed(name)) install(machine);
    if (is(name, 'reinstalled')) return machine;
    if (tls && caKeyOn.includes(name)) {
      machine.pki['/etc/etcd/ca/ca.crt'] = certFile('ca', 'root:root');
      machine.pki['/etc/etcd/ca/ca.key'] = keyFile('ca', 'root:root');
      facts.caKeys.push({ ca: 'ca', host: name, path: '/etc/etcd/ca/ca.key' });
    }
    if (!masters.includes(name)) return machine;
    const endpoints = founders.map((each) => url(each, 2379));
    machine.clients = [master(endpoints, tls)];
    machine.resolves = Object.fromEntries(etcdHosts.map((each) => [each, [addressOf(each)]]));
    if (tls) machine.pki[`${MASTER_DIR}/master.etcd-ca.crt`] = certFile('ca', 'root:root');
    if (tls) giveLeaf(machine, `${MASTER_DIR}/master.etcd-client`, 'root:root', { serverAuth: false });
    return machine;
  };

  const memberOf = (name: string): Member => ({
    ...{ id: idOf(name), name: is(name, 'added') ? '' : name, peerUrls: [url(ipOf(name), 2380)] },
    clientUrls: is(name, 'added') ? [] : [url(ipOf(name), 2379)],
    learner: is(name, 'joining', 'added') && !/^3\.[23]\./.test(version),
  });
  const voters = listed.filter((name) => !memberOf(name).learner);
  const quorum = voters.filter(answers).length * 2 > voters.length;
  const leader = [spec.leader ?? '', ...voters].find((name) => voters.includes(name) && answers(name)) ?? '';
  const answerOf = (name: string): Answer => ({
    ...{ host: inReach(name) ? name : null, clusterId: CLUSTER_ID, memberId: idOf(name), version, alarms: [] },
    ...{ raftTerm: 2, raftIndex: 900, revision: 800, dbBytes: 2e7, dbBytesInUse: 1e7 },
    leaderId: quorum ? idOf(leader) : undefined,
    readable: quorum && voters.includes(name),
    members: voters.includes(name) ? listed.map(memberOf) : undefined,
    ...(is(name, 'foreign') && { clusterId: 'cdf818194e3a8c32', readable: true, members: [memberOf(name)] }),
  });

  const hostOf = (name: string): DesiredHost => {
    const [retired, broken] = [is(name, 'retired'), is(name, 'broken', 'broken-wanted')];
    const wanted = etcdHosts.includes(name) && !is(name, 'retired', 'broken');
    const established = wanted && founders.includes(name);
    const flags = { wanted, established, retired, broken, master: masters.includes(name) && !retired };
    const groups = { all: true, broken_etcd: broken, etcd: established, masters: flags.master };
    return {
      ...{ name, ...flags, newMaster: false, client: false },
      groups: Object.entries({ ...groups, new_etcd: wanted && !established, retired_etcd: retired }).flatMap(
        ([group, holds]) => (holds ? [group] : []),
      ),
      vars: { ...(is(name, 'maintenance') && { etcd_maintenance: true }), ...spec.hostVars?.[name] },
    };
  };

  const mentioned = names.filter((name) => !is(name, 'commented-out'));
  facts.hosts = mentioned.map(siteOf);
  // A member without SSH is asked from one that has it, and only such a one is a witness of a death.
  const witnesses = listed.filter((name) => answers(name) && inReach(name));
  const askable = (name: string) => inReach(name) || (listed.includes(name) && witnesses.length > 0);
  facts.answers = etcdHosts.filter((name) => answers(name) && askable(name)).map(answerOf);
  for (const machine of facts.hosts.filter(({ name }) => inReach(name) && etcdHosts.includes(name))) {
    const witness = witnesses.includes(machine.name);
    for (const name of etcdHosts.filter((each) => witnesses.includes(each) !== witness)) {
      const gone = is(name, 'powered-off', 'moved');
      machine.reach[`${ipOf(name)}:2380`] = gone ? 'blocked' : runs(name) ? 'open' : 'refused';
    }
  }
  const desired = { hosts: mentioned.map(hostOf), vars: spec.vars ?? {} };
  const plain: Facts = JSON.parse(JSON.stringify(facts));
  return { desired, facts: plain, cluster: interpret(desired, plain) };
}

export function planFor(cluster: Cluster, playbook = 'converge') {
  return makePlan(cluster, loadPlaybook(playbook));
}

/** An INI inventory that loads as `desired`, for `quorate plan --facts`. Only plain values are written. */
export function inventoryText({ hosts, vars }: Desired): string {
  const pairs = (values: object) => Object.entries(values).map(([name, value]) => `${name}=${value}`);
  const groups = [...new Set(hosts.flatMap((host) => host.groups))].filter((group) => group !== 'all');
  const lines = (group: string) =>
    hosts.filter((host) => host.groups.includes(group)).map((host) => [host.name, ...pairs(host.vars)].join(' '));
  return [...groups.flatMap((group) => [`[${group}]`, ...lines(group)]), '[all:vars]', ...pairs(vars), ''].join('\n');
}
