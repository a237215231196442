import { X509Certificate } from 'node:crypto';
import { expect } from 'chai';
import type { ClusterOptions } from '../lab/index.js';
import { artifact, type Host, installCluster, installOpenShiftMaster, type KeyPair, type Lab } from '../lab/index.js';

export const PORTS = [2379, 2380];

/** Three hosts that are both master and etcd, as openshift-ansible leaves them. The first has the only CA key. */
export async function threeMasters(lab: Lab, options: Omit<ClusterOptions, 'hosts'> = {}) {
  const hosts = await lab.addHosts('master-1', 'master-2', 'master-3');
  const cluster = await installCluster(lab, { hosts, ...options });
  const masters = await Promise.all(hosts.map((host) => installOpenShiftMaster(host)));
  return { hosts, cluster, masters, ca: cluster.ca as KeyPair };
}

/** The certificate that a port shows at a new handshake. */
export async function served(lab: Lab, host: Host, port: number) {
  const { stdout } = await lab.exec('openssl', ['s_client', '-connect', `${host.ip}:${port}`], { input: '' });
  return new X509Certificate(stdout.slice(stdout.indexOf('-----BEGIN')));
}

/** For each host and port, whether a new connection with a certificate from `ca` is served. */
export async function acceptsCa(lab: Lab, hosts: Host[], ca: KeyPair) {
  // With no names in it, the peer port skips its check of the caller's address.
  const { cert, key } = await lab.pki.issue(ca, { cn: 'probe' });
  const flags = [
    '-sSk',
    '--http1.1',
    '-m',
    '20',
    '--cert',
    lab.file('probe.crt', cert),
    '--key',
    lab.file('probe.key', key),
  ];
  const urls = hosts.flatMap((host) => PORTS.map((port) => `https://${host.ip}:${port}/version`));
  const results = await Promise.all(urls.map((url) => lab.exec('curl', [...flags, url])));
  return results.map(({ stdout }) => stdout.includes('etcdserver'));
}

/** The CA that quorate made, from a host that must hold its key. */
export async function storedCa(host: Host): Promise<KeyPair> {
  const newest = (suffix: string) => host.sh(`cat "$(ls /var/lib/quorate/ca/quorate-*.${suffix} | tail -n 1)"`);
  return { cert: await newest('crt'), key: await newest('key') };
}

/** On both ports of each member the new CA is shown and accepted, and the old one is refused. */
export async function expectCaReplaced(lab: Lab, hosts: Host[], old: KeyPair) {
  const [ca, ...copies] = (await Promise.all(hosts.map(storedCa))) as [KeyPair, ...KeyPair[]];
  for (const copy of copies) expect(copy).to.deep.equal(ca);
  expect(await acceptsCa(lab, hosts, ca), 'the new CA').to.not.include(false);
  expect(await acceptsCa(lab, hosts, old), 'the old CA').to.not.include(true);
  for (const leaf of await servedByAll(lab, hosts))
    expect(leaf.verify(new X509Certificate(ca.cert).publicKey), leaf.subject).to.equal(true);
}

export function servedByAll(lab: Lab, hosts: Host[]) {
  return Promise.all(hosts.flatMap((host) => PORTS.map((port) => served(lab, host, port))));
}

/** `now` is another certificate than `was`, with its subject and at least its names and usages. */
export function expectRenewed(was: X509Certificate, now: X509Certificate) {
  expect(now.fingerprint256).to.not.equal(was.fingerprint256);
  expect(now.subject).to.equal(was.subject);
  expect(now.subjectAltName?.split(', ')).to.include.members(was.subjectAltName?.split(', ') ?? []);
  expect(now.keyUsage).to.include.members(was.keyUsage);
}

export function etcdPids(hosts: Host[]) {
  return hosts.flatMap((host) => host.etcdProcesses().map(({ pid }) => pid));
}

export function kinds(plan: { steps: { kind: string }[] }) {
  return plan.steps.map((step) => step.kind);
}

/** The host holds one snapshot, which etcdutl verifies and restores. Gives its name. */
export async function expectRestorable(lab: Lab, host: Host) {
  const name = (await host.sh('ls -A /var/lib/quorate/snapshots')).trim();
  expect(name).to.match(/^\S+\.db$/);
  const restore = ['snapshot', 'restore', `${host.disk}/var/lib/quorate/snapshots/${name}`, '--data-dir', 'restored'];
  const { code, stderr } = await lab.exec(`${await artifact('etcd-3.6')}/usr/bin/etcdutl`, restore);
  expect(code, stderr).to.equal(0);
  return name;
}
