// many-keys.mjs URL CA CERT KEY PREFIX THOUSANDS: puts that many thousand keys of 80 bytes each, a hundred at a time.
import { readFileSync } from 'node:fs';
import { call, dial, textField } from './grpc.mjs';

const [url, caFile, certFile, keyFile, prefix, thousands] = process.argv.slice(2);
const [ca, cert, key] = [caFile, certFile, keyFile].map((path) => readFileSync(path, 'utf8'));
const session = dial(url, { ca, cert, key });
// A put is the second field of an operation, and an operation the second of a transaction.
const put = (name) => textField(2, textField(2, Buffer.concat([textField(1, name), textField(2, 'x'.repeat(80))])));
for (let first = 0; first < Number(thousands) * 1000; first += 100) {
  const puts = Array.from({ length: 100 }, (_, i) => put(`${prefix}${first + i}`));
  await call(session, 'Txn', Buffer.concat(puts), 30_000);
}
session.close();
