import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/errors.js';

const INTERVAL_MS = 40;

/** Thrown by a probe to end the wait at once. */
export class GiveUp extends Error {}

/** Asks until `illness` finds nothing or the time is up, and gives its last complaint. An error is a complaint. */
export async function poll(timeoutMs: number, illness: () => Promise<string | undefined>): Promise<string | undefined> {
  const began = performance.now();
  for (;;) {
    let complaint: string | undefined;
    try {
      complaint = await illness();
    } catch (error) {
      if (error instanceof GiveUp) return error.message;
      complaint = messageOf(error);
    }
    const elapsed = performance.now() - began;
    if (complaint === undefined || elapsed > timeoutMs) return complaint;
    await sleep(elapsed < 8000 ? INTERVAL_MS : 10 * INTERVAL_MS);
  }
}
