// etcd-reader.mjs NAME CONFIG: a stand-in for vip-manager and confd. Like them, it reads its config and its certificates
// once. It then keeps /run/NAME.json up to date with the endpoints that serve it a new connection.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, dial, textField } from './grpc.mjs';

const [name, path] = process.argv.slice(2);
const config = readFileSync(path, 'utf8');
const file = (ending) => readFileSync(new RegExp(`/[\\w/.-]+/${ending}`).exec(config)[0]);
const tls = { ca: file('ca.crt'), cert: file('server.crt'), key: file('server.key') };

for (;;) {
  const since = Date.now();
  const served = [];
  for (const url of config.match(/https:[^"\s]+/g)) {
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
