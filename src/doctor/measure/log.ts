import type { HostFacts, Installation } from '../../model/facts/facts.js';
import { logFilesOf } from '../../model/facts/paths.js';
import { memberPlatform } from '../../platforms/index.js';
import { logTail } from '../../platforms/mask.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';

export const LOG_MINUTES = 15;
/** Of a log that is a file. */
const FILE_BYTES = 16_000_000;
const MOST_LINES = 2000;
const LINE_CHARS = 1000;

/** What a member has logged lately. */
export interface LogSigns {
  /** The raft terms in which it became leader. */
  termsWon: number[];
  /** The terms that began because a leader handed over, as it does on request or when it is stopped. */
  termsHandedOver: number[];
  /** Syncs of its WAL that took over a second. */
  slowSyncs: number;
  /** The last line that says why it could not talk to a peer, with secrets masked. */
  peerError?: string;
}

// In etcd's older wording and its newer.
const WON = /became leader at term (\d+)/;
const HANDED_OVER = /\[term (\d+)\] received MsgTimeoutNow/;
const SLOW_SYNC = /slow fdatasync|sync duration of/;
const PEER_ERROR = /cluster ID mismatch|prober detected unhealthy status|health check for peer/;
const SIGNS = [WON, HANDED_OVER, SLOW_SYNC, PEER_ERROR].map(({ source }) => source.replace('\\d', '[0-9]')).join('|');

/** The lines are picked on the host, as a member in trouble can log many megabytes a minute. */
export async function readLog(shell: Shell, machine: HostFacts, etcd: Installation, ms: number): Promise<LogSigns> {
  const [file] = logFilesOf(etcd.liveSettings ?? etcd.settings);
  const source = file ? sh`tail -c ${FILE_BYTES} -- ${file}` : memberPlatform(etcd).recentLog(etcd, LOG_MINUTES);
  const script = sh`timeout ${(ms / 1000).toFixed(1)} sh -c ${source} | grep -aE ${SIGNS} | tail -n ${MOST_LINES} | cut -c 1-${LINE_CHARS}`;
  const { stdout } = await shell.run(script, { reuseShell: true, timeoutMs: 2 * ms });
  return signsIn(stdout.toString(), Date.now() + (machine.clockSkew ?? 0) * 1000);
}

const TIMESTAMP = /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)/;

/** `now` is by the host's clock. A line with no time in it comes from a journal, which gives only recent ones. */
export function signsIn(log: string, now: number): LogSigns {
  const lines = log.split('\n').filter((line) => {
    const [time] = TIMESTAMP.exec(line) ?? [];
    return time === undefined || now - Date.parse(time) <= LOG_MINUTES * 60_000;
  });
  const terms = (pattern: RegExp): number[] => lines.flatMap((line) => pattern.exec(line)?.[1] ?? []).map(Number);
  const peerError = lines.findLast((line) => PEER_ERROR.test(line));
  return {
    termsWon: terms(WON),
    termsHandedOver: terms(HANDED_OVER).map((term) => term + 1),
    slowSyncs: lines.filter((line) => SLOW_SYNC.test(line)).length,
    peerError: peerError && logTail(/"error":"((?:[^"\\]|\\.)*)"/.exec(peerError)?.[1] ?? peerError),
  };
}
