import type { Reach } from '../model/facts.js';
import { within } from './deadline.js';
import { ForwardError } from './errors.js';
import { sh } from './quote.js';
import type { Shell } from './shell.js';

/** What a TCP connection from the host meets. */
export async function reach(
  shell: Shell,
  { host, port }: { host: string; port: number },
  timeoutMs = 3000,
): Promise<Reach> {
  try {
    const opening = shell.forward(host, port, true).then((tunnel) => tunnel.destroy());
    await within(timeoutMs, opening, () => new ForwardError('timeout', '', ''));
    return 'open';
  } catch (error) {
    const kind = error instanceof ForwardError ? error.kind : 'disconnected';
    if (kind === 'prohibited') return reachWithBash(shell, host, port, timeoutMs).catch(() => 'unknown');
    if (kind === 'refused') return 'refused';
    return kind === 'timeout' || kind === 'unreachable' ? 'blocked' : 'unknown';
  }
}

const TIMED_OUT = 124;

/** Where sshd forbids forwarding. What this machine reaches says nothing of the host, and one without bash gives `unknown`. */
async function reachWithBash(shell: Shell, host: string, port: number, ms: number): Promise<Reach> {
  const dial = 'exec 3<>"/dev/tcp/$0/$1"';
  const { code, stderr } = await shell.run(sh`LC_ALL=C timeout ${ms / 1000} bash -c ${dial} ${host} ${port}`);
  if (code === 0) return 'open';
  if (/refused/.test(stderr)) return 'refused';
  return code === TIMED_OUT || /No route|unreachable|timed out/.test(stderr) ? 'blocked' : 'unknown';
}
