// Just enough gRPC to talk to etcd with none of the libraries that quorate itself uses.
import { connect } from 'node:http2';

/** A protobuf field that holds text shorter than 128 bytes. */
export function textField(number, text) {
  const bytes = Buffer.from(text);
  return Buffer.concat([Buffer.from([(number << 3) | 2, bytes.length]), bytes]);
}

export function dial(url, tls) {
  // Each call on a broken session fails by itself.
  // These programs stand in for Go ones, which trust an intermediate CA without its root.
  return connect(url, { ...tls, allowPartialTrustChain: true }).on('error', () => {});
}

/** The token for later calls. It is the reply's second field, after a header, and its length takes one or two bytes. */
export async function logIn(session, user, password, timeoutMs) {
  const reply = await request(
    session,
    'Auth/Authenticate',
    Buffer.concat([textField(1, user), textField(2, password)]),
    timeoutMs,
  );
  const lengthAt = 2 + reply[1] + 1;
  return reply.subarray(lengthAt + (reply[lengthAt] < 0x80 ? 1 : 2)).toString();
}

/** Resolves if etcd answers a call of its KV service with OK. */
export function call(session, method, message, timeoutMs, token) {
  return request(session, `KV/${method}`, message, timeoutMs, token);
}

function request(session, method, message, timeoutMs, token) {
  return new Promise((resolve, reject) => {
    const stream = session.request(
      {
        ':method': 'POST',
        ':path': `/etcdserverpb.${method}`,
        'content-type': 'application/grpc',
        te: 'trailers',
        ...(token && { token }),
      },
      { signal: AbortSignal.timeout(timeoutMs) },
    );
    const headers = {};
    for (const event of ['response', 'trailers']) stream.on(event, (received) => Object.assign(headers, received));
    const chunks = [];
    stream.on('error', reject).on('data', (chunk) => chunks.push(chunk));
    stream.on('close', () => {
      if (headers['grpc-status'] === '0') resolve(Buffer.concat(chunks).subarray(5));
      else reject(new Error(headers['grpc-message'] ?? 'connection closed'));
    });
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(message.length, 1);
    stream.end(Buffer.concat([prefix, message]));
  });
}
