import { artifact } from './cache.js';
import { LabUnavailable, labUnavailable } from './machine.js';
import { run } from './process.js';

/** Runs Debian's promtool, and throws with what it said unless it succeeds. */
export async function promtool(args: string[], input?: string): Promise<string> {
  const reason = labUnavailable();
  if (reason) throw new LabUnavailable(reason);
  return run(`${await artifact('promtool')}/usr/bin/promtool`, args, { input });
}
