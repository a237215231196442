import { Duplex } from 'node:stream';
import { connect } from 'node:tls';
import { within } from './deadline.js';
import { parseEndpoint } from './endpoint.js';
import type { Shell } from './shell.js';

const WAIT_MS = 3000;
const HANDSHAKE_RECORD = 22;
const CERTIFICATE_REQUEST = 13;
const SERVER_HELLO_DONE = 14;

/**
 * The subjects, as DER in base64, of the CAs that a running server has loaded for its clients. It lists them when it asks
 * for a certificate. Node does not pass that list on, so it is read off the wire, where TLS 1.2 has it in the clear.
 * Nothing, if the server takes no TLS 1.2 or asks for no certificate. No credentials are sent, and no request.
 */
export async function requestedCas(shell: Shell, url: string): Promise<string[] | undefined> {
  const { address, port } = parseEndpoint(url);
  const tunnel = await shell.forward(address, port).catch(() => undefined);
  if (!tunnel) return undefined;
  const heard = new Promise<string[] | undefined>((resolve) => {
    let bytes = Buffer.alloc(0);
    tunnel.on('data', (chunk: Buffer) => {
      bytes = Buffer.concat([bytes, chunk]);
      const flight = handshakeMessages(bytes);
      const request = flight.get(CERTIFICATE_REQUEST);
      if (request || flight.has(SERVER_HELLO_DONE)) resolve(request && namesIn(request));
    });
    for (const event of ['error', 'close', 'end']) tunnel.on(event, () => resolve(undefined));
  });
  // Node's TLS only writes the hello: it is never shown the answer.
  const outbound = new Duplex({ read() {}, write: (chunk, _, done) => tunnel.write(chunk, done) });
  const socket = connect({ socket: outbound, maxVersion: 'TLSv1.2' }).on('error', () => {});
  try {
    return await within(WAIT_MS, heard, () => new Error('no answer')).catch(() => undefined);
  } finally {
    socket.destroy();
    tunnel.destroy();
  }
}

/** The messages that have arrived whole, by type. */
function handshakeMessages(bytes: Buffer): Map<number, Buffer> {
  // A record has its type, two bytes of version and two of length. A message has its type and three bytes of length.
  const records = itemsIn(bytes, 3, 2).filter(({ type }) => type === HANDSHAKE_RECORD);
  const messages = itemsIn(Buffer.concat(records.map(({ body }) => body)), 1, 3);
  return new Map(messages.map(({ type, body }) => [type, body]));
}

/** The list of names comes after those of the kinds of certificate and of the signature algorithms. */
function namesIn(request: Buffer): string[] | undefined {
  const [, names] = itemsIn(request.subarray(1 + (request[0] ?? 0)), 0, 2);
  return names && itemsIn(names.body, 0, 2).map(({ body }) => body.toString('base64'));
}

/** Splits items that each have `lead` bytes, then their length in `width` bytes, then their body. A cut one is left out. */
function itemsIn(bytes: Buffer, lead: number, width: number): { type: number; body: Buffer }[] {
  const items: { type: number; body: Buffer }[] = [];
  for (let at = 0; at + lead + width <= bytes.length; ) {
    const start = at + lead + width;
    const end = start + bytes.readUIntBE(at + lead, width);
    if (end > bytes.length) break;
    items.push({ type: bytes.readUInt8(at), body: bytes.subarray(start, end) });
    at = end;
  }
  return items;
}
