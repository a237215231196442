import { homedir, hostname, userInfo } from 'node:os';
import { join } from 'node:path';

/** Who is running quorate, as other operators should see it. */
export function operator(): string {
  return `${userInfo().username}@${hostname()}`;
}

/** Where quorate keeps what it leaves on the operator's machine. No later run needs any of it. */
export function operatorStateDir(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'quorate');
}
