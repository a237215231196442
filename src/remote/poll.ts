import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/errors.js';

const SHORTEST_MS = 40;
const LONGEST_MS = 400;
/** Each pause is this share of all the pauses before it. */
const PAUSE_SHARE = 1 / 8;

/** Thrown by a probe to end the wait at once. */
export class GiveUp extends Error {}

/**
 * Calls `findProblem` until it finds none or the time is up. Resolves with the last problem, or with nothing on success.
 * An error that it throws counts as a problem.
 */
export async function poll(
  timeoutMs: number,
  findProblem: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const began = performance.now();
  for (let slept = 0; ; ) {
    let problem: string | undefined;
    try {
      problem = await findProblem();
    } catch (error) {
      if (error instanceof GiveUp) return error.message;
      problem = messageOf(error);
    }
    if (problem === undefined || performance.now() - began > timeoutMs) return problem;
    // The pause grows with the wait, so that a quick change is seen at once and a slow start is not burdened.
    const pause = Math.min(Math.max(slept * PAUSE_SHARE, SHORTEST_MS), LONGEST_MS);
    slept += pause;
    await sleep(pause);
  }
}
