// dns.mjs ADDRESS HOSTS_FILE NAME...: a name server with A records from the file, and etcd's SRV records for the names.
import { createSocket } from 'node:dgram';
import { readFileSync } from 'node:fs';

const [address, hostsFile, ...members] = process.argv.slice(2);
const TYPE = { a: 1, srv: 33 };
const HEADER_BYTES = 12;
const AUTHORITATIVE_ANSWER = 0x8580;
const CLASS_IN = 1;
/** A pointer to the name in the question. */
const ASKED_NAME = 0xc000 + HEADER_BYTES;
const PEER_PORT = 2380;

const shorts = (...numbers) => Buffer.from(numbers.flatMap((number) => [number >> 8, number & 0xff]));
const encodeName = (name) =>
  Buffer.from([...name.split('.').flatMap((label) => [label.length, ...Buffer.from(label)]), 0]);

function recordsFor(name, type) {
  if (type === TYPE.srv && name.startsWith('_etcd-server-ssl._tcp.')) {
    return members.map((member) => Buffer.concat([shorts(0, 0, PEER_PORT), encodeName(member)]));
  }
  if (type !== TYPE.a) return [];
  const entries = readFileSync(hostsFile, 'utf8')
    .split('\n')
    .map((line) => line.split(' '));
  return entries.filter(([, known]) => known === name).map(([ip]) => Buffer.from(ip.split('.').map(Number)));
}

const socket = createSocket('udp4', (query, from) => {
  const labels = [];
  let at = HEADER_BYTES;
  for (; query[at]; at += query[at] + 1) labels.push(query.toString('ascii', at + 1, at + 1 + query[at]));
  const type = query.readUInt16BE(at + 1);
  const question = query.subarray(HEADER_BYTES, at + 5);
  const records = recordsFor(labels.join('.').toLowerCase(), type);
  const header = shorts(query.readUInt16BE(0), AUTHORITATIVE_ANSWER, 1, records.length, 0, 0);
  // The two zeros are the time to live.
  const answers = records.flatMap((data) => [shorts(ASKED_NAME, type, CLASS_IN, 0, 0, data.length), data]);
  socket.send(Buffer.concat([header, question, ...answers]), from.port, from.address);
});
socket.bind(53, address, () => console.log('listening'));
