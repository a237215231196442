import type { HostFacts } from '../model/facts/facts.js';
import { INTENT_KINDS, type Intent, STATE_DIR } from '../model/facts/intent.js';
import { ETCD } from '../model/tls/parties.js';
import type { Survey } from '../platforms/survey.js';
import type { CertificateReader } from './certificates.js';

// What earlier runs left on a host.

export const STATE_SURVEY = `show ${STATE_DIR}/intents/*.json ${STATE_DIR}/owed/*.json`;

/** A restart that comes this soon after the note may have come before the change that it announces. */
const MARGIN_SECONDS = 3;

function notesIn(survey: Survey, folder: string): { path: string; note?: Record<string, unknown> }[] {
  return survey
    .allFiles()
    .filter((file) => file.path.startsWith(`${STATE_DIR}/${folder}/`))
    .map(({ path, text }) => {
      try {
        const { formatVersion, ...note } = JSON.parse(text);
        return { path, note: formatVersion === 1 ? note : undefined };
      } catch {
        return { path };
      }
    });
}

export function readState(survey: Survey, site: HostFacts, certificates: CertificateReader): void {
  site.intents = notesIn(survey, 'intents').map(({ path, note }) =>
    INTENT_KINDS.includes(String(note?.kind)) ? (note as Intent) : { kind: 'unreadable', path },
  );
  for (const { path, note } of notesIn(survey, 'owed')) {
    if (!note) {
      site.intents.push({ kind: 'unreadable', path });
      continue;
    }
    const service = String(note.service);
    const process = service === ETCD ? site.etcd : site.clients.find((client) => client.name === service);
    const rebooted = note.bootId !== survey.text('boot').trim();
    const restarted = (process?.startedAt ?? 0) > Number(note.uptime) + MARGIN_SECONDS;
    const stopped = service === ETCD && !site.etcd?.running;
    if (!process || rebooted || restarted || stopped) continue;
    const loaded = Object.entries(note.loaded as Record<string, string>);
    site.owed[service] = Object.fromEntries(loaded.map(([file, pem]) => [file, certificates.fingerprints(pem)]));
  }
  // A platform may know of one that outlasts a reboot, such as for a manifest that is edited but not yet in place.
  if (site.etcd?.restartOwed) site.owed[ETCD] ??= {};
  for (const client of site.clients) if (client.restartOwed) site.owed[client.name] ??= {};
}
