import { get, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';

export interface HttpReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

/** One GET over a connection that is already open, and has TLS if it needs it. The caller closes it. */
export async function getOver(socket: Duplex, url: string): Promise<HttpReply> {
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    get(url.replace(/^https/, 'http'), { createConnection: () => socket }, resolve).on('error', reject);
  });
  return { status: reply.statusCode ?? 0, headers: reply.headers, body: await text(reply) };
}
