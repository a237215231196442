// A member that is kept from running shows little in its own metrics, as it is not running to count anything.
// So it is watched from outside, in two ways.

import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';
import { openPort, type Port } from '../../remote/without-login.js';
import { sum } from '../figures.js';

/** How long etcd kept requests waiting that need neither its disk nor its peers. */
export interface Stalls {
  watchedMs: number;
  stalledMs: number;
  longestMs: number;
}

/** What a loop on the host saw, as shares of the time that it ran. */
export interface Pauses {
  /** etcd was stopped by a signal, or its cgroup was frozen. */
  process: number;
  /** The loop itself did not run, so nothing on the host did. */
  host: number;
}

const PROBE_INTERVAL_MS = 40;
/** A shorter wait is no stall. */
export const STALL_MS = 50;
/** etcd has no such page, and says so without taking a lock. Even `/version` reads from the database. */
const PROBE = 'HEAD /quorate-doctor HTTP/1.1\r\nHost: etcd\r\n\r\n';

/**
 * Each request goes out beside a byte that `cat` on the host sends back. Only the difference counts, so a slow link to
 * the host, or a busy machine at this end, is not blamed on etcd. Nothing, if etcd never answered.
 */
export async function timeStalls(shell: Shell, port: Port, end: AbortSignal): Promise<Stalls | undefined> {
  const waits: number[] = [];
  let began: number | undefined;
  let close: (() => void) | undefined;
  const echo = await shell.start('cat');
  echo.done.catch(() => {});
  const roundTrip = async (to: NodeJS.WritableStream, from: Readable, text: string): Promise<number> => {
    to.write(text);
    await once(from, 'data', { signal: end }).catch(() => {});
    return performance.now();
  };
  try {
    const opened = await openPort(shell, port);
    close = opened.close;
    const socket = (await opened.socket).on('error', () => {});
    while (!end.aborted) {
      const [answered, echoed] = await Promise.all([
        roundTrip(socket, socket, PROBE),
        roundTrip(echo.stdin, echo.stdout, '\n'),
      ]);
      // A connection that has closed says nothing of how fast etcd is.
      if (!socket.readable) break;
      // The first answer has had to wait for the TLS handshake too.
      if (began !== undefined) waits.push(answered - echoed);
      else if (!end.aborted) began = answered;
      await sleep(PROBE_INTERVAL_MS, undefined, { signal: end }).catch(() => {});
    }
  } finally {
    close?.();
    echo.stdin.end();
  }
  if (began === undefined) return undefined;
  const stalls = waits.filter((ms) => ms >= STALL_MS);
  return { watchedMs: performance.now() - began, stalledMs: sum(stalls), longestMs: Math.max(0, ...stalls) };
}

/** No round number, so that it does not keep step with whatever pauses etcd. */
const TICK_SECONDS = 0.07;
/** A turn of the loop that takes longer than this was held up. */
const HELD_UP_SECONDS = 0.3;
/** For the loop to start, and for its output to arrive. */
const SLACK_MS = 2000;

export async function watchPauses(shell: Shell, pid: string | undefined, ms: number): Promise<Pauses | undefined> {
  // /proc/uptime counts in hundredths of a second, and is not moved when the clock is set.
  const script = sh`p=/proc/${pid ?? 'none'}
freeze=/sys/fs/cgroup$(sed -n 's/^0:://p' "$p/cgroup")/cgroup.freeze
end=
while read -r now rest </proc/uptime; do
  stat= frozen=
  read -r stat <"$p/stat"; read -r frozen <"$freeze"
  stat=\${stat##*) }
  echo "$now \${stat%% *} $frozen"
  now=\${now%.*}\${now#*.}
  [ "$now" -lt "\${end:=$((now + ${Math.floor(ms / 10)}))}" ] && sleep ${TICK_SECONDS} || break
done 2>/dev/null`;
  return pausesIn((await shell.run(script, { reuseShell: true, timeoutMs: ms + SLACK_MS })).stdout.toString());
}

export function pausesIn(text: string): Pauses | undefined {
  const ticks = [...text.matchAll(/^([\d.]+) (\S*) (\d?)$/gm)].map(([, at, state, frozen]) => ({
    at: Number(at),
    paused: state === 'T' || frozen === '1',
  }));
  const turns = ticks.slice(1).map(({ at }, i) => at - (ticks[i]?.at ?? at));
  if (sum(turns) <= 0) return undefined;
  return {
    process: ticks.filter(({ paused }) => paused).length / ticks.length,
    host: sum(turns.filter((turn) => turn > HELD_UP_SECONDS).map((turn) => turn - TICK_SECONDS)) / sum(turns),
  };
}
