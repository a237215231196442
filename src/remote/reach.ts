import type { Reach } from '../model/facts/facts.js';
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

/** Where sshd forbids forwarding. What this machine reaches says nothing of the host, and one without bash gives `unknown`. */
async function reachWithBash(shell: Shell, host: string, port: number, ms: number): Promise<Reach> {
  return dialled((await shell.run(dialScript(host, port, ms))).stdout.toString());
}

export function dialScript(host: string, port: number, ms: number): string {
  return sh`LC_ALL=C timeout ${ms / 1000} bash -c ': <"/dev/tcp/$0/$1"' ${host} ${port} 2>&1; printf 'exit %s' $?`;
}

/** What the output of `dialScript` means. `timeout` exits 124. */
export function dialled(output: string): Reach {
  if (output.endsWith('exit 0')) return 'open';
  if (output.includes('Connection refused')) return 'refused';
  return /No route|unreachable|timed out|exit 124$/.test(output) ? 'blocked' : 'unknown';
}
