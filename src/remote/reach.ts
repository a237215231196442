import type { Reach } from '../model/facts/facts.js';
import { within } from './deadline.js';
import { ForwardError } from './errors.js';
import { sh } from './quote.js';
import type { Shell } from './shell.js';

const DIAL_MS = 3000;

/** Whether the host can open a TCP connection to an address and port. */
export async function reach(
  shell: Shell,
  { host, port }: { host: string; port: number },
  timeoutMs = DIAL_MS,
): Promise<Reach> {
  try {
    const opening = shell.forward(host, port, true).then((tunnel) => tunnel.destroy());
    const late = (): Error =>
      new ForwardError('timeout', `${shell.host}: no answer from ${host}`, 'Check the firewall.');
    await within(timeoutMs, opening, late);
    return 'open';
  } catch (error) {
    const kind = error instanceof ForwardError ? error.kind : 'disconnected';
    if (kind === 'prohibited') return reachWithBash(shell, host, port, timeoutMs).catch(() => 'unknown');
    if (kind === 'refused') return 'refused';
    return kind === 'timeout' || kind === 'unreachable' ? 'blocked' : 'unknown';
  }
}

/**
 * Dials from the host itself where sshd forbids forwarding, since what this machine reaches says nothing about the host.
 * A host without bash gives `unknown`.
 */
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
