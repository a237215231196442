// A stand-in for an OpenShift 3 master: openshift-master.mjs api|controllers CONFIG.
// Like the real one, it reads its config and certificates once, and exits if any is missing.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { call, dial, textField } from './grpc.mjs';

const [role, path] = process.argv.slice(2);
const { etcdClientInfo: etcd, servingInfo } = parse(readFileSync(path, 'utf8'));
const read = (file) => (file ? readFileSync(resolve(dirname(path), file)) : undefined);
const tls = { ca: read(etcd.ca), cert: read(etcd.certFile), key: read(etcd.keyFile) };

async function reach(url) {
  const session = dial(url, tls);
  try {
    await call(session, 'Range', textField(1, '/openshift.io/health'), 2000);
    return session;
  } catch (error) {
    session.destroy();
    throw new Error(`${url}: ${error.message}`);
  }
}

// A new handshake every time, since an open connection would hide a certificate that is no longer trusted.
async function readiness() {
  try {
    await Promise.any(etcd.urls.map(async (url) => (await reach(url)).destroy()));
    return [200, 'ok'];
  } catch ({ errors }) {
    return [500, `etcd is not reachable: ${errors.map((error) => error.message).join('; ')}`];
  }
}

// The real master is always among etcd's connected clients.
async function stayConnected(url) {
  const session = await reach(url).catch(() => undefined);
  const again = () => setTimeout(stayConnected, 2000, url);
  if (session) session.on('close', again);
  else again();
}

async function answer(url) {
  if (url === '/healthz/ready' || url === '/healthz') return readiness();
  return url === '/lab/etcd-urls' ? [200, JSON.stringify(etcd.urls)] : [404, 'not found'];
}

if (role === 'api') {
  const [, address, port] = /^\[?(.*?)\]?:(\d+)$/.exec(servingInfo.bindAddress);
  createServer({ cert: read(servingInfo.certFile), key: read(servingInfo.keyFile) }, async (request, response) => {
    const [status, body] = await answer(request.url);
    response.writeHead(status).end(body);
  }).listen(Number(port), address);
  for (const url of etcd.urls) void stayConnected(url);
} else {
  setInterval(() => {}, 3_600_000);
}
