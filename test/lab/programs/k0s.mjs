// A stand-in for `k0s controller`: it supervises etcd, joins if there is no database, and reconciles EtcdMember objects.
import { execFile, spawn } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { createServer } from 'node:net';
import { hostname } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs, promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';

const ROOT = '/var/lib/k0s';
const PKI = `${ROOT}/pki/etcd`;
const LOOPBACK = 'https://127.0.0.1:2379';
const API_READY = '/run/k0s-api-ready';
const API_START_MS = 2500;
const name = hostname();
const objectName = name.toLowerCase();
const { founders, joinAt } = JSON.parse(readFileSync('/etc/k0s/k0s.json', 'utf8'));
const address = parse(readFileSync('/etc/k0s/k0s.yaml', 'utf8')).spec.storage.etcd.peerAddress;
const peerUrl = `https://${address}:2380`;
const { values: options } = parseArgs({ strict: false, options: { 'token-file': { type: 'string' } } });
/** Before 1.35.5, k0s adds a voter, and looks a member up by its object's name. */
const isOld = () => readFileSync(`${ROOT}/version`, 'utf8').startsWith('v1.35.4');

rmSync(API_READY, { force: true });
console.log('k0s: starting');
process.on('SIGTERM', () => {
  rmSync(API_READY, { force: true });
  process.exit();
});

async function etcdctl(endpoints, ...args) {
  const tls = [`--cacert=${PKI}/ca.crt`, `--cert=${PKI}/peer.crt`, `--key=${PKI}/peer.key`];
  return (await promisify(execFile)(`${ROOT}/bin/etcdctl`, [`--endpoints=${endpoints}`, ...tls, ...args])).stdout;
}

async function members() {
  const lines = (await etcdctl(joinAt, 'member', 'list')).trim().split('\n');
  return lines.map((line) => line.split(', ')).map(([id, , name, url, , learner]) => ({ id, name, url, learner }));
}

function api(method, path, body) {
  const { clusters, users } = JSON.parse(readFileSync(`${ROOT}/pki/admin.conf`, 'utf8'));
  const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
  const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
  const headers = { authorization: `Bearer ${users[0].user.token}`, 'content-type': type };
  const url = `${server}/apis/etcd.k0sproject.io/v1beta1/etcdmembers${path}`;
  return new Promise((resolve, reject) => {
    const answered = (reply) =>
      text(reply).then(
        (said) => (reply.statusCode < 300 || reply.statusCode === 409 ? resolve(said) : reject(said)),
        reject,
      );
    request(url, { method, headers, ca: atob(ca) }, answered)
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

async function until(work) {
  for (;;) {
    try {
      return await work();
    } catch {
      await sleep(500);
    }
  }
}

const joined = (status) => [{ type: 'Joined', status }];
const joins = !existsSync(`${ROOT}/etcd/member/snap/db`) && options['token-file'] !== undefined;
if (joins) {
  const token = gunzipSync(Buffer.from(readFileSync(options['token-file'], 'utf8'), 'base64'));
  const [id] = parse(token.toString()).users[0].user.token.split('.');
  if (!(await until(() => etcdctl(joinAt, 'get', `/tokens/${id}`)))) throw new Error('failed to join controller: 401');
  await until(() => etcdctl(joinAt, 'member', 'add', name, `--learner=${!isOld()}`, `--peer-urls=${peerUrl}`));
}
const initial = joins ? (await until(members)).map((member) => `${member.name || name}=${member.url}`) : founders;
const secured = (prefix, leaf) => [
  `--${prefix}client-cert-auth=true`,
  `--${prefix}trusted-ca-file=${PKI}/ca.crt`,
  `--${prefix}cert-file=${PKI}/${leaf}.crt`,
  `--${prefix}key-file=${PKI}/${leaf}.key`,
];
const flags = [
  ...[`--name=${name}`, `--data-dir=${ROOT}/etcd`, '--election-timeout=1400', '--heartbeat-interval=200'],
  ...[`--listen-client-urls=${LOOPBACK}`, `--advertise-client-urls=${LOOPBACK}`],
  ...[`--listen-peer-urls=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`],
  ...[`--initial-cluster=${initial}`, `--initial-cluster-state=${joins ? 'existing' : 'new'}`],
  ...secured('', 'server'),
  ...secured('peer-', 'peer'),
];
const supervise = () =>
  spawn(`${ROOT}/bin/etcd`, flags, { stdio: 'inherit' }).on('exit', () => setTimeout(supervise, 5000));
supervise();
createServer((socket) => socket.destroy()).listen(9443);
void until(() => etcdctl(LOOPBACK, 'get', 'health')).then(async () => {
  await sleep(API_START_MS);
  writeFileSync(API_READY, '');
  console.log('k0s: API ready');
});

await until(async () => {
  const { id, learner } = (await members()).find((member) => member.url === peerUrl);
  if (learner === 'true') await etcdctl(joinAt, 'member', 'promote', id);
  await api('POST', '', {
    apiVersion: 'etcd.k0sproject.io/v1beta1',
    kind: 'EtcdMember',
    metadata: { name: objectName },
  });
  await api('PATCH', `/${objectName}`, { spec: { leave: null } });
  await api('PATCH', `/${objectName}/status`, {
    status: { memberID: id, peerAddress: address, conditions: joined('True') },
  });
});

for (;;) {
  await sleep(700);
  await until(async () => {
    for (const { metadata, spec, status } of JSON.parse(await api('GET', '')).items) {
      if (!spec?.leave || status?.conditions[0].status !== 'True' || metadata.name === objectName) continue;
      const isIt = (member) => (isOld() ? member.name === metadata.name : member.id === status.memberID);
      if ((await members()).some(isIt)) await etcdctl(LOOPBACK, 'member', 'remove', status.memberID);
      const change = { reconcileStatus: 'Success', conditions: joined('False') };
      await api('PATCH', `/${metadata.name}/status`, {
        metadata: { resourceVersion: metadata.resourceVersion },
        status: change,
      });
    }
  });
}
