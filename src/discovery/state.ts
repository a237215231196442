import type { HostFacts } from '../model/facts/facts.js';
import type { DamagedNote } from '../model/facts/intent.js';
import { type Intent, intentPath, isIntent, isOfOneEtcd, STATE_DIR, stateDirOf } from '../model/facts/intent.js';
import { ROLLED_PATH, readRolled } from '../model/facts/rolled.js';
import { dataDirOf } from '../model/facts/settings.js';
import { TEMPORARY_UNIT } from '../model/facts/temporary.js';
import { ETCD } from '../model/tls/daemons.js';
import type { Survey } from '../platforms/survey.js';
import { readIntent } from '../procedures/read-intent.js';
import type { CertificateReader } from './certificates.js';

// What earlier runs left on a host.

const NOTES = [STATE_DIR, stateDirOf({ namedUnit: '*' })].flatMap((dir) => [
  `${dir}/intents/*.json`,
  `${dir}/owed/*.json`,
]);
export const STATE_SURVEY = `show ${NOTES.join(' ')} ${ROLLED_PATH} ${TEMPORARY_UNIT}`;

/** A restart that comes this soon after the note may have come before the change that it announces. */
const MARGIN_SECONDS = 3;

const FORMAT_VERSION = 1;

/** The files in one of quorate's folders, each as `read` takes it, or else as damaged. */
function notesIn<T>(
  survey: Survey,
  machine: HostFacts,
  folder: string,
  read: (note: Record<string, unknown>, path: string) => T | DamagedNote,
): (T | DamagedNote)[] {
  const dirs = [STATE_DIR, stateDirOf(machine)].map((dir) => `${dir}/${folder}/`);
  const files = survey.allFiles().filter(({ path }) => dirs.some((dir) => path.startsWith(dir)));
  return files.map(({ path, text }) => {
    const damaged = (problem: string): DamagedNote => ({ kind: 'unreadable', path, problem });
    let parsed: Record<string, unknown>;
    try {
      parsed = { ...JSON.parse(text) };
    } catch {
      return damaged(text.trim() ? 'it is not JSON' : 'it is empty');
    }
    const { formatVersion, ...note } = parsed;
    if (formatVersion === FORMAT_VERSION) return read(note, path);
    return Number(formatVersion) > FORMAT_VERSION
      ? { ...damaged('a newer quorate wrote it'), newer: true }
      : damaged('its field "formatVersion" is missing or wrong');
  });
}

interface OwedNote {
  kind: 'owed';
  service: string;
  /** Null for a usual unit. The first release did not say, so its note may be any unit's. */
  namedUnit: unknown;
  bootId: unknown;
  uptime: number;
  loaded: [file: string, pem: string][];
}

function readOwed(note: Record<string, unknown>, path: string): OwedNote | DamagedNote {
  const { service, namedUnit, bootId, uptime, loaded } = note;
  const files = typeof loaded === 'object' && loaded !== null ? Object.entries(loaded) : undefined;
  if (typeof service !== 'string' || typeof uptime !== 'number' || !files?.every(([, pem]) => typeof pem === 'string'))
    return { kind: 'unreadable', path, problem: 'one of its fields is missing or wrong' };
  return { kind: 'owed', service, namedUnit, bootId, uptime, loaded: files };
}

/** An intent under another name could never be cleared, as steps know its file by its content. */
function readIntentFile(note: Record<string, unknown>, path: string): Intent | DamagedNote {
  const intent = readIntent(note, path);
  if (!isIntent(intent) || intentPath(intent) === path) return intent;
  return { kind: 'unreadable', path, problem: `its content belongs in ${intentPath(intent)}` };
}

/** An etcd with a named unit also looks among the usual one's intents, where its own may be from an earlier release. */
function isUsualUnits(note: Intent | DamagedNote, machine: HostFacts): boolean {
  if (!machine.namedUnit || !isIntent(note) || note.namedUnit || !isOfOneEtcd(note)) return false;
  if (note.service) return note.service !== machine.etcd?.service;
  const held = machine.etcd && machine.disks[dataDirOf(machine.etcd.settings)]?.clusterId;
  return Boolean(held && note.clusterId && held !== note.clusterId);
}

export function readState(survey: Survey, machine: HostFacts, certificates: CertificateReader): void {
  machine.intents = notesIn(survey, machine, 'intents', readIntentFile).filter((note) => !isUsualUnits(note, machine));
  const rolled = survey.allFiles().find(({ path }) => path === ROLLED_PATH);
  if (rolled) machine.rolled = readRolled(rolled.text);
  if (survey.allFiles().some(({ path }) => path === TEMPORARY_UNIT)) machine.temporaryUnit = true;
  for (const note of notesIn(survey, machine, 'owed', readOwed)) {
    if (note.kind === 'unreadable') {
      machine.intents.push(note);
      continue;
    }
    const { service, loaded } = note;
    if (service === ETCD && note.namedUnit === null && machine.namedUnit) continue;
    const process = service === ETCD ? machine.etcd : machine.clients.find((client) => client.name === service);
    const rebooted = note.bootId !== survey.text('boot').trim();
    const restarted = (process?.startedAt ?? 0) > note.uptime + MARGIN_SECONDS;
    const stopped = service === ETCD && !machine.etcd?.running;
    if (!process || rebooted || restarted || stopped) continue;
    machine.owed[service] = Object.fromEntries(loaded.map(([file, pem]) => [file, certificates.fingerprints(pem)]));
  }
  // A platform may know of one that outlasts a reboot, such as for a manifest that is edited but not yet in place.
  if (machine.etcd?.restartOwed) machine.owed[ETCD] ??= {};
  for (const client of machine.clients) if (client.restartOwed) machine.owed[client.name] ??= {};
}
