import type { Reach } from '../model/facts.js';
import { within } from './deadline.js';
import { ForwardError } from './errors.js';
import type { Shell } from './shell.js';

/** What a TCP connection from the host meets. */
export async function reach(
  shell: Shell,
  { host, port }: { host: string; port: number },
  timeoutMs = 3000,
): Promise<Reach> {
  try {
    const opening = shell.forward(host, port).then((tunnel) => tunnel.destroy());
    await within(timeoutMs, opening, () => new ForwardError('timeout', '', ''));
    return 'open';
  } catch (error) {
    const kind = error instanceof ForwardError ? error.kind : 'disconnected';
    if (kind === 'refused') return 'refused';
    return kind === 'timeout' || kind === 'unreachable' ? 'blocked' : 'unknown';
  }
}
