import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { messageOf } from '../model/errors.js';
import { parseUrl } from '../model/facts/urls.js';
import { within } from '../remote/deadline.js';
import { getOver } from '../remote/http.js';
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
  const asked = getOver(socket, url).then(({ status, headers, body }) => ({
    status,
    date: Date.parse(headers.date ?? ''),
    body,
  }));
  return within(3000, asked, () => new Error('no answer in 3 s')).finally(() => {
    socket.destroy();
    tunnel.destroy();
  });
}

/**
 * An API server that refuses anonymous callers has at least reached etcd. But any refuses them until it has loaded its
 * roles, when it is not ready yet, so a refusal counts as health only once it has lasted this long.
 */
const REFUSAL_MS: Record<number, number> = { 401: 10_000, 403: 30_000 };

/** Why a health URL does not say yes. */
export async function httpProblem(shell: Shell, url: string): Promise<string | undefined> {
  try {
    const began = Date.now();
    for (;;) {
      const { status } = await httpGet(shell, url);
      const patience = REFUSAL_MS[status];
      if (patience === undefined) return status === 200 ? undefined : `${url} answers with status ${status}`;
      if (Date.now() - began >= patience) return undefined;
      await sleep(250);
    }
  } catch (error) {
    return `${url}: ${messageOf(error)}`;
  }
}
