// What an installer leaves on hosts, before quorate has ever seen them.
import { EMPTY_LOG, settle, start, write } from './etcd.js';
import { settingsOfRelease } from './releases.js';
import { issue, MASTER_FILES, newCa, putCertificates, putKey, restartMaster } from './tls.js';
import { DATA_DIR, type Host, type Owner, type World } from './world.js';

export const BINARY = '/usr/bin/etcd';

const peerUrl = (host: Host) => `https://${host.ip}:2380`;
const clientUrl = (host: Host) => `https://${host.ip}:2379`;

function settingsOf(host: Host, founders: Host[], token: string): Record<string, string> {
  return {
    name: host.name,
    'data-dir': DATA_DIR,
    'listen-peer-urls': peerUrl(host),
    'listen-client-urls': clientUrl(host),
    'initial-advertise-peer-urls': peerUrl(host),
    'advertise-client-urls': clientUrl(host),
    'initial-cluster': founders.map((each) => `${each.name}=${peerUrl(each)}`).join(),
    'initial-cluster-state': 'new',
    'initial-cluster-token': token,
    'trusted-ca-file': '/etc/etcd/ca.crt',
    'cert-file': '/etc/etcd/server.crt',
    'key-file': '/etc/etcd/server.key',
    'client-cert-auth': 'true',
    'peer-trusted-ca-file': '/etc/etcd/ca.crt',
    'peer-cert-file': '/etc/etcd/peer.crt',
    'peer-key-file': '/etc/etcd/peer.key',
    'peer-client-cert-auth': 'true',
  };
}

/** A running cluster with a write and a backup. The first `keyHolders` hosts have the key of its CA. */
export function installCluster(
  world: World,
  owner: Owner,
  hosts: Host[],
  keyHolders: number,
  masters: Host[] = [],
  plain = false,
) {
  const spoken = (url: string) => (plain ? url.replaceAll('https:', 'http:') : url);
  const [clusterId, era] = [world.newId('c'), world.newEra(owner)];
  const ca = newCa(world, `etcd-signer-${world.eras.length}`);
  const members = hosts.map((host) => ({
    id: world.newId('a'),
    name: host.name,
    peerUrls: [spoken(peerUrl(host))],
    clientUrls: [spoken(clientUrl(host))],
    learner: false,
  }));
  const log = { ...EMPTY_LOG, entries: world.newEntry(), index: 1, members };
  hosts.forEach((host, i) => {
    host.programs[BINARY] = world.version;
    if (!plain) putCertificates(host, '/etc/etcd/ca.crt', [ca]);
    const request = { commonName: host.name, dnsNames: [host.name], ips: [host.ip] };
    for (const stem of plain ? [] : ['/etc/etcd/server', '/etc/etcd/peer']) {
      issue(world, host, ca, { cert: `${stem}.crt`, key: `${stem}.key`, request });
    }
    if (i < keyHolders) {
      putCertificates(host, '/etc/etcd/ca/ca.crt', [ca]);
      putKey(host, '/etc/etcd/ca/ca.key', ca);
    }
    const own = Object.entries(settingsOf(host, hosts, clusterId))
      .filter(([name]) => !plain || !/-(file|auth)$/.test(name))
      .map(([name, value]) => [name, spoken(value)]);
    const settings = { ...Object.fromEntries(own), ...settingsOfRelease(world.version) };
    const unit = { binary: BINARY, envFile: '/etc/etcd/etcd.conf', settings };
    host.etcd = { host, unit, enabled: true, data: { clusterId, memberId: members[i].id, era, log } };
    start(world, host.etcd);
  });
  world.foundings.set(clusterId, { ...hosts[0].etcd.data });
  for (const host of masters) {
    const { caFile, certFile: cert, keyFile: key } = MASTER_FILES;
    putCertificates(host, caFile, [ca]);
    issue(world, host, ca, { cert, key, request: { commonName: host.name, serverAuth: false } });
    host.master = { endpoints: hosts.map(clientUrl), loaded: undefined };
    restartMaster(host);
  }
  settle(world);
  write(world);
  world.backups[owner] = { owner, log: hosts[0].etcd.data.log };
}
