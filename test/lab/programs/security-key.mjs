// node security-key.mjs SOCKET PUBLIC_KEY_FILE
// An SSH agent that holds one sk-ssh-ed25519 key, and signs as a FIDO token would after a touch (OpenSSH's PROTOCOL.u2f).
import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';

const [socketPath, publicKeyFile] = process.argv.slice(2);
const TYPE = 'sk-ssh-ed25519@openssh.com';
const APPLICATION = 'ssh:';
const [FAILURE, LIST, LISTED, SIGN, SIGNED] = [5, 11, 12, 13, 14];
const USER_PRESENT = 1;

const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const string = (data) => joined(uint32(Buffer.byteLength(data)), data);
const sha256 = (data) => createHash('sha256').update(data).digest();

const { publicKey, privateKey } = generateKeyPairSync('ed25519');
const point = Buffer.from(publicKey.export({ format: 'jwk' }).x, 'base64url');
const blob = joined(string(TYPE), string(point), string(APPLICATION));
let counter = 0;

function answer(request) {
  if (request[0] === LIST) return joined([LISTED], uint32(1), string(blob), string('token'));
  if (request[0] !== SIGN) return joined([FAILURE]);
  const afterKey = request.subarray(5 + request.readUInt32BE(1));
  const data = afterKey.subarray(4, 4 + afterKey.readUInt32BE());
  const presence = joined([USER_PRESENT], uint32(++counter));
  const signature = sign(null, joined(sha256(APPLICATION), presence, sha256(data)), privateKey);
  return joined([SIGNED], string(joined(string(TYPE), string(signature), presence)));
}

createServer((socket) => {
  let pending = Buffer.alloc(0);
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    pending = joined(pending, chunk);
    if (pending.length < 4 || pending.length < 4 + pending.readUInt32BE()) return;
    socket.write(string(answer(pending.subarray(4))));
    pending = Buffer.alloc(0);
  });
}).listen(socketPath, () => writeFileSync(publicKeyFile, `${TYPE} ${blob.toString('base64')} token\n`));
