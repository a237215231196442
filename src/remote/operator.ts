import { hostname, userInfo } from 'node:os';

/** Who is running quorate, as other operators should see it. */
export function operator(): string {
  return `${userInfo().username}@${hostname()}`;
}
