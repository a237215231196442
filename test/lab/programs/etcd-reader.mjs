// etcd-reader.mjs NAME CONFIG: a stand-in for vip-manager and confd. Like them, it reads its config and its certificates
// once. It then keeps /run/NAME.json up to date with the endpoints that serve it a new connection.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, dial, textField } from './grpc.mjs';

const [name, path] = process.argv.slice(2);
const config = readFileSync(path, 'utf8');
const file = (setting) => {
  const [, named] = new RegExp(`^(?:${setting}) ?[:=] "?([^"\\s]+)`, 'm').exec(config) ?? [];
  return named && readFileSync(named);
};
const tls = {
  ca: file('etcd-ca-file|client_cakeys'),
  cert: file('etcd-cert-file|client_cert'),
  key: file('etcd-key-file|client_key'),
};

for (;;) {
  const since = Date.now();
  const served = [];
  for (const url of config.match(/https?:[^"\s]+/g)) {
    const session = dial(url, tls);
    await call(session, 'Range', textField(1, 'leader'), 2000).then(
      () => served.push(url),
      () => {},
    );
    session.destroy();
  }
  writeFileSync(`/run/${name}.new`, JSON.stringify({ since, served }));
  renameSync(`/run/${name}.new`, `/run/${name}.json`);
  await sleep(1000);
}
