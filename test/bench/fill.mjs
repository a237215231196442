// fill.mjs URL CA CERT KEY MEGABYTES: puts that many keys of a megabyte each.
import { readFileSync } from 'node:fs';
import { call, dial, textField } from '../lab/programs/grpc.mjs';

const [url, ...rest] = process.argv.slice(2);
const [ca, cert, key] = rest.slice(0, 3).map((path) => readFileSync(path, 'utf8'));
const session = dial(url, { ca, cert, key });
// Field 2, with 2^20 as a varint for its length.
const value = Buffer.concat([Buffer.from([0x12, 0x80, 0x80, 0x40]), Buffer.alloc(2 ** 20, 'x')]);
for (let i = 0; i * 2 ** 20 < Number(rest[3]) * 1e6; i++) {
  await call(session, 'Put', Buffer.concat([textField(1, `/fill/${i}`), value]), 30_000);
}
session.close();
