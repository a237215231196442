// Which of a host's units is its etcd.

import { posix } from 'node:path';
import type { ConfigFile, UnitHost } from '../../model/facts/facts.js';
import { USUAL_UNITS } from '../../model/facts/named-unit.js';
import { sh } from '../../remote/quote.js';
import { ETCD_PROGRAM } from '../config/launch.js';
import { readUnit, type UnitReading } from '../config/read-unit.js';
import { isKnown } from '../config/specifiers.js';
import { Unrecognised } from '../platform.js';
import { type EtcdProcess, etcdProcesses, isOtherEtcd } from '../processes.js';
import type { Survey } from '../survey.js';
import { type Unit, unitsIn } from '../units.js';
import { filesOfUnit } from './unit-files.js';

/** What specifiers and `~` stand for. */
export const HOST_SURVEY = `say machine-id; cat /etc/machine-id
say homes; cut -d: -f1,6 /etc/passwd`;

export interface Candidate {
  unit: Unit;
  host: UnitHost;
  files: ConfigFile[];
  reading: UnitReading;
  process?: EtcdProcess;
}

function hostFor(survey: Survey, { user }: Unit): UnitHost {
  const homes = survey.text('homes').split('\n');
  return {
    hostname: survey.text('hostname').trim(),
    machineId: survey.text('machine-id').trim() || undefined,
    home: homes.find((line) => line.startsWith(`${user}:`))?.slice(user.length + 1),
  };
}

/** `named` is the inventory's etcd_unit. */
export async function chooseUnit(survey: Survey, named: string | undefined): Promise<Candidate | undefined> {
  const candidates: Candidate[] = [];
  for (const unit of unitsIn(survey)) {
    const candidate = await asCandidate(survey, unit, named);
    if (candidate) candidates.push(candidate);
  }
  const isUsual = ({ unit }: Candidate): boolean => USUAL_UNITS.includes(unit.id);
  const running = candidates.filter(({ process }) => process);
  const enabled = candidates.filter(({ unit }) => unit.enabled);
  // A second etcd beside the usual one is another cluster's, also while the usual one is stopped.
  const usual = running.find(isUsual) ?? enabled.find(isUsual);
  if (usual) return usual;
  const unusual = candidates.filter((candidate) => !isUsual(candidate));
  const likely = [running, enabled, unusual].find((each) => each.length > 0) ?? [];
  if (likely.length > 1) {
    const ids = likely.map(({ unit }) => unit.id).join(' and ');
    throw new Unrecognised(`${likely === running ? 'runs' : 'has'} etcd as ${ids}; set etcd_unit to one`);
  }
  return running[0] ?? enabled[0] ?? candidates.find(isUsual) ?? candidates[0];
}

async function asCandidate(survey: Survey, unit: Unit, named: string | undefined): Promise<Candidate | undefined> {
  const processes = etcdProcesses(survey);
  const usual = named ? [named, `${named}.service`].includes(unit.id) : USUAL_UNITS.includes(unit.id);
  const own = processes.find((process) => process.unit === unit.id);
  if (!usual && (named || !(own || survey.text('other-units').split('\n').includes(unit.id)))) return undefined;
  const host = hostFor(survey, unit);
  let files: ConfigFile[];
  let reading: UnitReading;
  try {
    files = await filesOfUnit(survey, unit, host);
    reading = readUnit(files, unit.id, host);
  } catch (error) {
    // A unit that only has etcd in its name may be anything, such as a backup job.
    if (error instanceof Unrecognised && !usual && !own) return undefined;
    throw error;
  }
  if (!usual && !mayServe(unit, files, reading)) return undefined;
  // A container's process is in the runtime's cgroup, not the unit's.
  const contained = unit.active && reading.runtime ? processes[0] : undefined;
  return { unit, host, files, reading, process: own ? await asSpelled(survey, own, reading) : contained };
}

/** One that cannot be followed to its etcd counts if it is set up as a member is, so that its data is not overlooked. */
function mayServe({ id }: Unit, files: ConfigFile[], { launch, settings, service }: UnitReading): boolean {
  const [program = '', ...args] = launch.invocation.args;
  if (isOtherEtcd(id, args, settings) || service.last('Type') === 'oneshot') return false;
  return ETCD_PROGRAM.test(program) || files.some(({ text }) => /^[^#\n]*listen[-_]peer[-_]urls/im.test(text));
}

/** The process, with its relative paths under the unit's spelling of its working directory, which may be a link. */
async function asSpelled(survey: Survey, process: EtcdProcess, { launch }: UnitReading): Promise<EtcdProcess> {
  const { dir } = launch.invocation;
  if (!isKnown(dir) || posix.resolve(dir) === process.dir) return process;
  await survey.ask(sh`say real-path ${dir}; readlink -m -- ${dir}`);
  const spelled = (real: string): string => (real === survey.text('real-path', dir).trim() ? dir : real);
  return etcdProcesses(survey, spelled).find(({ pid }) => pid === process.pid) ?? process;
}
