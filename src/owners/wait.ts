import { setTimeout as sleep } from 'node:timers/promises';
import { QuorateError } from '../model/errors.js';
import { poll } from '../remote/poll.js';
import type { Live } from '../steps/step.js';

/** Each look starts a program. */
const ASK_EVERY_MS = 500;

/** Waits for a controller, which may take minutes and goes on by itself, so Ctrl-C need not wait with it. */
export async function waitForController(
  { interrupted }: Live,
  timeoutMs: number,
  problem: () => Promise<string | undefined>,
): Promise<string | undefined> {
  let cutShort = false;
  const complaint = await poll(timeoutMs, async () => {
    await sleep(ASK_EVERY_MS);
    cutShort = interrupted?.aborted ?? false;
    return cutShort ? undefined : problem();
  });
  if (cutShort) throw new QuorateError('Interrupted while waiting', 'To go on, run the same command again.');
  return complaint;
}
