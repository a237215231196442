// Just enough gRPC to talk to etcd with none of the libraries that quorate itself uses.
import { connect } from 'node:http2';

/** A protobuf field that holds text shorter than 128 bytes. */
export function textField(number, text) {
  const bytes = Buffer.from(text);
  return Buffer.concat([Buffer.from([(number << 3) | 2, bytes.length]), bytes]);
}

export function dial(url, tls) {
  // Each call on a broken session fails by itself.
  return connect(url, tls).on('error', () => {});
}

/** Resolves if etcd answers a call of its KV service with OK. */
export function call(session, method, message, timeoutMs) {
  return new Promise((resolve, reject) => {
    const stream = session.request(
      { ':method': 'POST', ':path': `/etcdserverpb.KV/${method}`, 'content-type': 'application/grpc', te: 'trailers' },
      { signal: AbortSignal.timeout(timeoutMs) },
    );
    const headers = {};
    for (const event of ['response', 'trailers']) stream.on(event, (received) => Object.assign(headers, received));
    stream.on('error', reject).resume();
    stream.on('close', () => {
      if (headers['grpc-status'] === '0') resolve();
      else reject(new Error(headers['grpc-message'] ?? 'connection closed'));
    });
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(message.length, 1);
    stream.end(Buffer.concat([prefix, message]));
  });
}
