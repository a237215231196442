import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { messageOf } from '../model/errors.js';
import { parseUrl } from '../model/urls.js';
import { within } from '../remote/deadline.js';
import type { Shell } from '../remote/shell.js';

export interface Reply {
  status: number;
  /** By the host's clock. */
  date: number;
  body: string;
}

/** Asks from the host itself. */
export async function httpGet(shell: Shell, url: string): Promise<Reply> {
  const { scheme, host, port } = parseUrl(url);
  const tunnel = await shell.forward(host, port);
  // Nothing secret is sent, and SSH has already proved which host this is.
  const socket = scheme === 'https' ? connect({ socket: tunnel, rejectUnauthorized: false }) : tunnel;
  const asked = new Promise<IncomingMessage>((resolve, reject) => {
    get(url.replace(/^https/, 'http'), { createConnection: () => socket }, resolve).on('error', reject);
  }).then(async (reply) => ({
    status: reply.statusCode ?? 0,
    date: Date.parse(reply.headers.date ?? ''),
    body: await text(reply),
  }));
  return within(3000, asked, () => new Error('no answer in 3 s')).finally(() => {
    socket.destroy();
    tunnel.destroy();
  });
}

/** Why a health URL does not say yes. */
export async function httpIllness(shell: Shell, url: string): Promise<string | undefined> {
  try {
    const { status } = await httpGet(shell, url);
    // An API server that refuses anonymous callers opens its port only once it has reached etcd.
    return [200, 401, 403].includes(status) ? undefined : `${url} answers with status ${status}`;
  } catch (error) {
    return `${url}: ${messageOf(error)}`;
  }
}
