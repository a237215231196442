// Certificates, and the handshakes that they allow. A name stands for each fingerprint and key.
import { type Host, onOneNetwork, type Service, type World } from './world.js';

export const MASTER_FILES = {
  caFile: '/etc/origin/master/master.etcd-ca.crt',
  certFile: '/etc/origin/master/master.etcd-client.crt',
  keyFile: '/etc/origin/master/master.etcd-client.key',
};

function certificate(world: World, fields: object): string {
  const fingerprint = world.newId('f');
  world.certificates[fingerprint] = {
    fingerprint,
    keyId: `key of ${fingerprint}`,
    keyType: 'ec',
    notBefore: '2025-01-01T00:00:00.000Z',
    notAfter: '2035-01-01T00:00:00.000Z',
    organizations: [],
    dnsNames: [],
    ips: [],
    serverAuth: true,
    clientAuth: true,
    isCa: false,
    signedBy: [fingerprint],
    ...fields,
  };
  return fingerprint;
}

export function newCa(world: World, commonName: string): string {
  const subject = `CN=${commonName}`;
  return certificate(world, { commonName, subject, issuer: subject, isCa: true, pem: commonName });
}

export function putCertificates(host: Host, path: string, certs: string[]): void {
  host.pki[path] = { owner: 'root:root', mode: '644', certs };
}

export function putKey(host: Host, path: string, fingerprint: string): void {
  host.pki[path] = { owner: 'root:root', mode: '600', certs: [], keyId: `key of ${fingerprint}` };
}

export function issue(world: World, host: Host, ca: string, { cert, key, request }): void {
  const names = { subject: `CN=${request.commonName}`, issuer: world.certificates[ca].subject, signedBy: [ca] };
  const leaf = certificate(world, { ...request, ...names });
  putCertificates(host, cert, [leaf]);
  putKey(host, key, leaf);
}

export function certificatesIn(host: Host, path: string): string[] {
  return host.pki[path]?.certs ?? [];
}

/** etcd reads its own certificates anew at each handshake. */
function presented(world: World, { host, process }: Service, setting: string) {
  return world.certificates[certificatesIn(host, process.settings[setting])[0]];
}

function vouchedFor(leaf, trusts: string[], ip?: string): boolean {
  return leaf !== undefined && trusts.includes(leaf.signedBy[0]) && (!ip || leaf.ips.includes(ip));
}

/** Open connections would outlast a wrong certificate, until the next restart. Here only a new handshake counts. `a` dials. */
export function peersShakeHands(world: World, a: Service, b: Service): boolean {
  if (b.process.settings['listen-peer-urls'].startsWith('http:')) return true;
  return (
    vouchedFor(presented(world, a, 'peer-cert-file'), b.process.trusts, a.host.ip) &&
    vouchedFor(presented(world, b, 'peer-cert-file'), a.process.trusts, b.host.ip)
  );
}

/** quorate asks a member with the files of a member's host. */
export function acceptsFilesOf(world: World, server: Service, from: Service): boolean {
  if (server.process.settings['advertise-client-urls'].startsWith('http:')) return true;
  const onFile = certificatesIn(from.host, from.process.settings['trusted-ca-file']);
  return (
    vouchedFor(presented(world, server, 'cert-file'), onFile) &&
    vouchedFor(presented(world, from, 'peer-cert-file'), server.process.trusts)
  );
}

export function restartMaster(host: Host): void {
  const trusts = certificatesIn(host, MASTER_FILES.caFile);
  const [certificate] = certificatesIn(host, MASTER_FILES.certFile);
  host.master.loaded = { endpoints: host.master.endpoints, trusts, certificate };
  host.owed = {};
}

export function masterIsServed(world: World, host: Host): boolean {
  const { endpoints, trusts, certificate } = host.master.loaded;
  const serves = (service: Service) =>
    endpoints.includes(service.process.settings['advertise-client-urls']) &&
    onOneNetwork(host, service.host) &&
    vouchedFor(presented(world, service, 'cert-file'), trusts, service.host.ip) &&
    vouchedFor(world.certificates[certificate], service.process.trusts);
  return world.quorums.some(({ services }) => services.some(serves));
}
