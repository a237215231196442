import { get } from 'node:http';
import { connect } from 'node:tls';
import { messageOf } from '../model/errors.js';
import { parseUrl } from '../model/urls.js';
import { within } from '../remote/deadline.js';
import type { Shell } from '../remote/shell.js';

/** Why a health URL, asked from the host itself, does not say yes. */
export async function httpIllness(shell: Shell, url: string): Promise<string | undefined> {
  const { scheme, host, port } = parseUrl(url);
  try {
    const tunnel = await shell.forward(host, port);
    // Nothing secret is sent, and SSH has already proved which host this is.
    const socket = scheme === 'https' ? connect({ socket: tunnel, rejectUnauthorized: false }) : tunnel;
    const asked = new Promise<number | undefined>((resolve, reject) => {
      get(url.replace(/^https/, 'http'), { createConnection: () => socket }, (reply) => resolve(reply.statusCode)).on(
        'error',
        reject,
      );
    });
    const status = await within(3000, asked, () => new Error('no answer in 3 s')).finally(() => {
      socket.destroy();
      tunnel.destroy();
    });
    // An API server that refuses anonymous callers opens its port only once it has reached etcd.
    return [200, 401, 403].includes(status ?? 0) ? undefined : `${url} answers with status ${status}`;
  } catch (error) {
    return `${url}: ${messageOf(error)}`;
  }
}
