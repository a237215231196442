import type { Connection } from '../model/connection.js';
import type { Shell } from './shell.js';
import { resolveConfig } from './ssh/config.js';
import type { ShellOptions } from './ssh/ssh-shell.js';

const CONNECT_MS = 5000;

export type ConnectOptions = Partial<ShellOptions>;

/** Opens a root shell on a host. Rejects with a ConnectError. */
export async function connect(connection: Connection, options: ConnectOptions = {}): Promise<Shell> {
  const { onCommand, timeoutMs = CONNECT_MS } = options;
  // The SSH library loads while ssh reads its config.
  const [config, { openLink }, { SshShell }] = await Promise.all([
    resolveConfig(connection),
    import('./ssh/transport.js'),
    import('./ssh/ssh-shell.js'),
  ]);
  const shell = new SshShell(await openLink(connection, config, timeoutMs), config, connection, {
    onCommand,
    timeoutMs,
  });
  await shell.check();
  return shell;
}
