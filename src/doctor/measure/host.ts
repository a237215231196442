import { Survey } from '../../platforms/survey.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';
import { sum } from '../figures.js';
import { type Connection, connectionSurvey, connectionsIn } from './connections.js';

export interface Subject {
  /** Unknown where etcd is stopped, or is part of another program. */
  pid?: string;
  /** Those of its data and its WAL. */
  directories: string[];
  peerPorts: number[];
}

/** What a host says at one moment. Counters run from the start of the host or of the process. */
export interface HostSample {
  /** How far its clock is ahead of this machine's. It was read at some time during a round trip, so this is a range. */
  clock?: { leastMs: number; mostMs: number };
  disks: { path: string; freeBytes: number; freeInodes?: number }[];
  /** Missing where the host has no `ss`. */
  connections?: Connection[];
  counters: Partial<Record<Counter, number>>;
}

export type Counter = 'cpuTicks' | 'idleTicks' | 'stolenTicks' | 'periods' | 'throttledPeriods' | 'majorFaults';

/** Positions after the word `cpu` in /proc/stat. The ticks beyond `stolen` are counted in the earlier ones too. */
const CPU = { idle: 3, waiting: 4, stolen: 7 };
/** The position of `majflt` in /proc/PID/stat, after the program's name. */
const MAJOR_FAULTS = 9;

export async function sampleHost(shell: Shell, { pid, directories, peerPorts }: Subject): Promise<HostSample> {
  const survey = new Survey(shell);
  const asked = Date.now();
  await survey.ask(
    'say clock; date +%s%3N',
    'say cpu; head -n 1 /proc/stat',
    ...directories.map((path) => sh`say disk ${path}; stat -f -c '%a %S %d %c' -- ${path}`),
    connectionSurvey(peerPorts),
    pid ? processSurvey(pid) : '',
  );
  const theirs = Number(survey.text('clock'));
  return {
    clock: theirs > 0 ? { leastMs: theirs - Date.now(), mostMs: theirs - asked } : undefined,
    disks: survey.all('disk').flatMap(({ key: path, text }) => {
      const [blocks = 0, blockSize, freeInodes, inodes] = text.split(' ').map(Number);
      // btrfs, for one, has no fixed number of inodes, and gives 0.
      return blockSize ? [{ path, freeBytes: blocks * blockSize, freeInodes: inodes ? freeInodes : undefined }] : [];
    }),
    connections: survey.all('connections').length > 0 ? connectionsIn(survey.text('connections')) : undefined,
    counters: countersIn(survey.text('cpu'), survey.text('process'), survey.text('throttling')),
  };
}

/** A limit on CPU is counted in the process's cgroup, which versions 1 and 2 keep in different places. */
function processSurvey(pid: string): string {
  return sh`p=/proc/${pid}
say process; cat "$p/stat"
say throttling; grep -hs '^nr_' "/sys/fs/cgroup$(sed -n 's/^0:://p' "$p/cgroup")/cpu.stat" \\
  "/sys/fs/cgroup/cpu$(sed -n 's/^[0-9]*:\\(.*,\\)*cpu\\(,[^:]*\\)*://p' "$p/cgroup")/cpu.stat"`;
}

export function countersIn(cpu: string, process: string, throttling: string): HostSample['counters'] {
  const ticks = cpu.trim().split(/ +/).slice(1).map(Number);
  const faults = process.slice(process.lastIndexOf(')') + 2).split(' ')[MAJOR_FAULTS];
  const limited = (name: string): number | undefined => {
    const found = new RegExp(`^nr_${name} (\\d+)`, 'm').exec(throttling);
    return found ? Number(found[1]) : undefined;
  };
  return {
    cpuTicks: sum(ticks.slice(0, CPU.stolen + 1)),
    idleTicks: sum(ticks.slice(CPU.idle, CPU.waiting + 1)),
    stolenTicks: ticks[CPU.stolen],
    periods: limited('periods'),
    throttledPeriods: limited('throttled'),
    majorFaults: faults === undefined ? undefined : Number(faults),
  };
}
