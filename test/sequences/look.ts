// The `Facts` that discovery would gather. It sees only hosts of the inventory that have SSH, and what they can reach.
import { entryOf, peerUrlOf, quorumOf } from './etcd.js';
import type { Inventory } from './inventory.js';
import { minor } from './releases.js';
import { patroniOn } from './rolling.js';
import { acceptsFilesOf, MASTER_FILES } from './tls.js';
import { dataDirOf, type Host, hasSsh, ipIn, onOneNetwork, type Service, STATE_DIR, type World } from './world.js';

const FREE_BYTES = 8e10;
const DB_BYTES = 2e7;

export function look(world: World, inventory: Inventory, vars, checks: { host: string; command: string }[]) {
  const reached = inventory.hosts().filter(hasSsh);
  const live = reached.map((host) => host.etcd).filter((service) => answers(world, service, service));
  const hosts = inventory.hosts().map((host) => (hasSsh(host) ? survey(world, host, live) : unreachable(host)));
  const siteOf = (host: Host) => hosts.find((site) => site.name === host.name);
  for (const { host, command } of checks) {
    const site = hosts.find(({ name }) => name === host);
    if (!site.unreachable) site.checks[command] = succeeds(world.host(host), command);
  }
  for (const host of reached.filter(({ etcd }) => etcd.unit)) {
    const dir = inventory.hostVars.get(host.name)?.etcd_data_dir;
    const destination = { dir, disk: { freeBytes: FREE_BYTES, used: false }, neededBytes: DB_BYTES, same: false };
    if (dir && dir !== host.etcd.unit.settings['data-dir']) Object.assign(siteOf(host), { destination });
  }
  for (const [from, url] of probes(inventory, live, vars)) {
    siteOf(from).reach[addressIn(url)] = reach(world, from, url);
  }
  return {
    formatVersion: 1,
    now: world.now(),
    hosts,
    answers: [
      ...live.map((service) => answerOf(world, service, service.host.name)),
      ...askedFromAfar(world, inventory, live).map((service) => answerOf(world, service, null)),
    ],
    ...clusterVersionIn(world, live),
    ...certificatesOn(world, reached),
    operator: operatorFiles(world, inventory, vars),
  };
}

function answers(world: World, service: Service, from: Service): boolean {
  return service.process?.hadQuorum === true && acceptsFilesOf(world, service, from);
}

function answerOf(world: World, service: Service, host: string | null) {
  const { clusterId, memberId, log } = service.data;
  const quorum = quorumOf(world, service);
  const learner = entryOf(service, log)?.learner;
  const readable = quorum !== undefined && !learner;
  return {
    host,
    clusterId,
    memberId,
    version: service.process.version,
    ...(quorum && { leaderId: quorum.leader.data.memberId }),
    raftTerm: 2,
    raftIndex: log.index,
    revision: log.index + 1,
    dbBytes: DB_BYTES,
    dbBytesInUse: DB_BYTES / 2,
    readable,
    ...(!learner && { members: log.members }),
    alarms: readable ? log.alarms : [],
    ...(log.downgrading && { downgradeTo: `3.${log.clusterMinor}.0` }),
  };
}

/** It is asked only where some program is older than every member that answers. */
function clusterVersionIn(world: World, live: Service[]) {
  const serving = live.find((service) => quorumOf(world, service));
  const oldest = Math.min(...live.map(({ process }) => minor(process.version)));
  const behind = world.hosts.some(({ programs }) => Object.values(programs).some((each) => minor(each) < oldest));
  return serving?.data.log.clusterMinor && behind ? { clusterVersion: `3.${serving.data.log.clusterMinor}` } : {};
}

/** A listed member that cannot be asked on its own host is asked from the first member that answers. */
function askedFromAfar(world: World, inventory: Inventory, live: Service[]): Service[] {
  return world.services().filter((service) => {
    if (!service.process || (service === service.host.etcd && inventory.reaches(service.host))) return false;
    const fellows = live.filter(({ data }) => data.clusterId === service.data.clusterId);
    const lister = fellows.find((each) => quorumOf(world, each)) ?? fellows[0];
    const listedAt = lister && entryOf(service, lister.data.log)?.clientUrls.join();
    if (listedAt !== service.process.settings['advertise-client-urls']) return false;
    return onOneNetwork(fellows[0].host, service.host) && answers(world, service, fellows[0]);
  });
}

/** Members that answer try the peer ports of those that do not, and of joiners, who try theirs. */
function* probes(inventory: Inventory, live: Service[], vars): Generator<[Host, string]> {
  const joiners = inventory.wanted().filter((host) => hasSsh(host) && !live.includes(host.etcd));
  for (const { host, data } of live) {
    const fellows = live.filter((each) => each.data.clusterId === data.clusterId);
    for (const { id, peerUrls } of new Set(fellows.flatMap((each) => each.data.log.members))) {
      const [url] = peerUrls;
      if (!fellows.some((each) => each.data.memberId === id && peerUrlOf(each) === url)) yield [host, url];
    }
    for (const joiner of joiners) {
      yield [host, `https://${joiner.ip}:2380`];
      yield [joiner, peerUrlOf(host.etcd)];
    }
    for (const other of vars.etcd_temporary_voter ? fellows : []) {
      if (other.host !== host) yield [host, `https://${other.host.ip}:12380`];
    }
  }
}

function addressIn(url: string): string {
  return url.slice(url.indexOf('//') + 2);
}

export function reach(world: World, from: Host, url: string): string {
  const target = world.hosts.find((host) => host.ip === ipIn(url));
  if (!target || !onOneNetwork(from, target)) return 'blocked';
  return [target.etcd, target.temporary].some((each) => each.process && addressIn(peerUrlOf(each)) === addressIn(url))
    ? 'open'
    : 'refused';
}

function unreachable({ name, ip }: Host) {
  const fix = 'Check that the host is up, and ansible_host and ansible_port.';
  return {
    name,
    unreachable: { kind: 'network', message: `${name}: no answer on the SSH port`, fix },
    knownAs: [ip],
    addresses: [],
    listening: [],
    disks: {},
    programs: {},
    pki: {},
    clients: [],
    owed: {},
    intents: [],
    reach: {},
    resolves: {},
    connected: [],
    checks: {},
  };
}

function survey(world: World, host: Host, live: Service[]) {
  const { etcd, temporary, ip } = host;
  const silent = !live.includes(etcd);
  const ports = [...(etcd.process ? [2379, 2380] : []), ...(temporary.process ? [12379, 12380] : [])];
  return {
    name: host.name,
    knownAs: [ip],
    hostname: host.name,
    arch: 'x86_64',
    clockSkew: 0,
    reachedAt: ip,
    addresses: [{ ip, prefix: 24 }],
    listening: [{ address: '0.0.0.0', port: 22 }, ...ports.map((port) => ({ address: ip, port }))],
    etcd: etcd.unit && installation(world, etcd, silent),
    disks: { [STATE_DIR]: { freeBytes: FREE_BYTES, used: false }, [dataDirOf(etcd)]: disk(host, silent) },
    appliedIndex: silent ? etcd.data?.log.index : undefined,
    programs: { ...host.programs },
    pki: { ...host.pki },
    clients: host.master ? [{ ...client(host), ...patroniOn(world, host) }] : [],
    owed: { ...host.owed },
    rolled: host.rolled,
    ...(etcd.data?.replaysV2 && { stores: { v2Keys: [], v2Requests: 'own', strayMembers: [] } }),
    intents: Object.keys(host.intents)
      .sort()
      .map((path) => host.intents[path]),
    ...(temporary.unit && { temporaryUnit: true }),
    reach: {},
    resolves: {},
    connected: [],
    checks: {},
  };
}

function disk({ etcd: { data }, unpacked }: Host, silent: boolean) {
  const empty = { freeBytes: FREE_BYTES, used: false, unpacked: unpacked !== undefined };
  if (!data) return empty;
  const { memberId, clusterId, log } = data;
  const stored = { members: log.members, removed: log.removed };
  return { ...empty, used: true, memberId, clusterId, dbBytes: DB_BYTES, ...(silent && { stored }) };
}

function installation(world: World, service: Service, silent: boolean) {
  const { unit, process, enabled } = service;
  const silence = process && acceptsFilesOf(world, service, service) ? 'unreachable' : 'tls';
  return {
    platform: 'systemd',
    service: 'etcd.service',
    user: 'etcd',
    binary: unit.binary,
    needs: [],
    enabled,
    running: process !== undefined,
    settings: unit.settings,
    files: filesOf(unit),
    ...(process && { startedAt: 10 }),
    ...(process && process.settings !== unit.settings && { liveSettings: process.settings }),
    ...(process && silent && { silence: { kind: silence, message: 'it does not answer' } }),
  };
}

const rendered = new WeakMap();

function filesOf(unit) {
  if (!rendered.has(unit)) {
    const service = `[Service]\nType=notify\nUser=etcd\nEnvironmentFile=${unit.envFile}\nExecStart=${unit.binary}\n`;
    const variable = ([name, value]) => `ETCD_${name.toUpperCase().replaceAll('-', '_')}=${value}\n`;
    const file = (path, syntax, text) => ({ path, syntax, text, digest: path, owner: 'root:root', mode: '644' });
    rendered.set(unit, [
      file('/etc/systemd/system/etcd.service', 'unit', service),
      file(unit.envFile, 'env', Object.entries(unit.settings).map(variable).join('')),
    ]);
  }
  return rendered.get(unit);
}

function client({ master: { endpoints } }: Host) {
  const files = '  ca: master.etcd-ca.crt\n  certFile: master.etcd-client.crt\n  keyFile: master.etcd-client.key\n';
  return {
    platform: 'openshift-master',
    name: 'openshift-master',
    file: '/etc/origin/master/master-config.yaml',
    digest: 'master-config',
    excerpt: `etcdClientInfo:\n${files}  urls:\n${endpoints.map((url) => `  - ${url}\n`).join('')}`,
    endpoints,
    ...MASTER_FILES,
    shared: [],
    active: true,
    startedAt: 20,
    handle: { units: 'origin-master-api.service', health: 'https://127.0.0.1:8443/healthz/ready' },
  };
}

/** A certificate is known to be signed by a CA, and a key to be a CA's, only if that CA's certificate was seen too. */
function certificatesOn(world: World, hosts: Host[]) {
  const certificates = {};
  for (const { pki, owed } of hosts) {
    const held = Object.values(owed).flatMap((files) => Object.values(files).flat());
    for (const id of held) certificates[id] = world.certificates[id];
    for (const { certs } of Object.values(pki)) for (const id of certs) certificates[id] = world.certificates[id];
  }
  for (const [id, each] of Object.entries(certificates)) {
    if (!certificates[each.signedBy[0]]) certificates[id] = { ...each, signedBy: [] };
  }
  const caKeys = [];
  for (const { name, pki } of hosts) {
    for (const [path, { keyId }] of Object.entries(pki)) {
      const ca = keyId?.slice('key of '.length);
      if (certificates[ca]?.isCa) caKeys.push({ ca, host: name, path });
    }
  }
  return { certificates, caKeys };
}

/** Playbooks ask whether etcd's restore tool is there, and whether it can bump the revision. */
function succeeds(host: Host, command: string): boolean {
  const [version] = Object.values(host.programs);
  return version !== undefined && !(command.includes('bump-revision') && version.startsWith('3.3'));
}

function operatorFiles(world: World, { owner }: Inventory, { snapshot, etcd_archive: archive }) {
  const sha256 = world.backups[owner]?.log.entries.toString(16);
  const entries = { etcd: 'etcd', etcdctl: 'etcdctl', etcdutl: 'etcdutl' };
  const version = /\d+\.\d+\.\d+/.exec(archive)?.[0];
  return {
    ...(snapshot && { snapshot: { path: snapshot, bytes: DB_BYTES, sha256 } }),
    ...(archive && { archive: { path: archive, version, arch: 'x86_64', entries, sha256: version } }),
  };
}
