import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/errors.js';

const SHORTEST_MS = 40;
const LONGEST_MS = 400;

/** Thrown by a probe to end the wait at once. */
export class GiveUp extends Error {}

/** Asks until `illness` finds nothing or the time is up, and gives its last complaint. An error is a complaint. */
export async function poll(timeoutMs: number, illness: () => Promise<string | undefined>): Promise<string | undefined> {
  const began = performance.now();
  for (let slept = 0; ; ) {
    let complaint: string | undefined;
    try {
      complaint = await illness();
    } catch (error) {
      if (error instanceof GiveUp) return error.message;
      complaint = messageOf(error);
    }
    if (complaint === undefined || performance.now() - began > timeoutMs) return complaint;
    // What is slow to start is not helped by being asked often.
    const pause = Math.min(Math.max(slept / 8, SHORTEST_MS), LONGEST_MS);
    slept += pause;
    await sleep(pause);
  }
}
