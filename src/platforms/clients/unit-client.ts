// What vip-manager and confd have in common: one unit, one config file, and nothing to ask for their health.

import type { DesiredHost } from '../../model/facts/desired.js';
import type { Client } from '../../model/facts/facts.js';
import { isPlain, turnsToTls } from '../../model/tls/plain.js';
import { renamed, unique } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { newTlsFor } from '../first-certificates.js';
import { type ClientChange, type ClientPlatform, Unrecognised } from '../platform.js';
import type { HostFile, Survey } from '../survey.js';
import { restartUnits, type Unit, unitLog, unitsIn } from '../units.js';
import { placeOf } from './declared-place.js';
import { respelled, urlOfEntry } from './endpoint-list.js';

/** Both exit at once on a config or a certificate that they cannot load. */
const STEADY_SECONDS = 1;

type TlsFiles = Pick<Client, 'caFile' | 'certFile' | 'keyFile'>;

/** `clientOf` gives nothing for a unit that does not use etcd. `withFiles` gives a config its first TLS files. */
export function unitClient(
  name: string,
  clientOf: (survey: Survey, unit: Unit) => Promise<Omit<Client, 'platform' | 'name'> | undefined>,
  withFiles: (text: string, files: TlsFiles) => string,
): ClientPlatform {
  const isOurs = ({ id }: Unit): boolean => id.replace(/(@.+)?\.service$/, '') === name;
  return {
    name,
    units: (host: DesiredHost) => (host.client ? [`${name}.service`, `${name}@*.service`] : []),

    async detect(survey, host) {
      const clients: Client[] = [];
      for (const unit of host.client ? unitsIn(survey).filter(isOurs) : []) {
        const client = unit.enabled || unit.active ? await clientOf(survey, unit) : undefined;
        if (client) clients.push({ platform: name, name: unit.id.replace(/\.service$/, ''), ...client });
      }
      return clients;
    },

    edit(text, client, { endpoints, ...files }) {
      if (!turnsToTls(client, endpoints)) return edit(text, client, { endpoints, ...files });
      return withFiles(edit(text, client, { endpoints }), files);
    },

    restart: ({ handle }) => restartUnits([handle.unit ?? '']),
    log: ({ handle }) => unitLog(handle.unit ?? ''),

    async whyUnhealthy(shell, { handle: { unit = '' } }) {
      const script = sh`before=$(systemctl show -p MainPID -- ${unit}); sleep ${STEADY_SECONDS}
systemctl is-active -- ${unit} && [ "$(systemctl show -p MainPID -- ${unit})" = "$before" ]`;
      return (await shell.run(script)).code === 0 ? undefined : `${unit} does not stay up`;
    },
  };
}

export async function configOf(survey: Survey, unit: Unit, path: string | undefined): Promise<HostFile> {
  if (path?.startsWith('/')) await survey.ask(survey.unread([path]));
  const file = survey.file(path ?? '');
  if (!file) throw new Unrecognised(`${unit.id} does not start on one config file${path ? `, but on ${path}` : ''}`);
  return file;
}

/** The client whose `file` lists its endpoints under `key`. */
export function describeClient(
  unit: Unit,
  file: HostFile,
  key: string,
  files: TlsFiles,
): Omit<Client, 'platform' | 'name'> {
  const { entries, excerpt } = placeOf(file.text, { file: file.path, key });
  if (entries.some((each) => !/^(https?:\/\/)?[\w.:[\]-]+\/?$/.test(each)))
    throw new Unrecognised(`${key} in ${file.path} is not a plain list of endpoints`);
  const paths = unique(Object.values(files));
  const relative = paths.find((path) => !path.startsWith('/'));
  if (relative) throw new Unrecognised(`${file.path} names ${relative} by a relative path`);
  const endpoints = entries.map((each) => urlOfEntry(each, paths.length > 0 ? 'https' : 'http'));
  return {
    file: file.path,
    digest: file.digest,
    // The paths alone: the file holds a password too.
    excerpt: excerpt + paths.map((path) => `# ${path}\n`).join(''),
    endpoints,
    ...(endpoints.some(isPlain) && { newTls: newTlsFor(unit) }),
    ...files,
    shared: [],
    active: unit.active,
    startedAt: unit.startedAt,
    handle: { unit: unit.id, key },
  };
}

function edit(text: string, client: Client, { endpoints, ...paths }: ClientChange): string {
  const moves = Object.entries(paths).map(([field, path]) => [client[field as keyof TlsFiles], path]);
  const moved = renamed(text, Object.fromEntries(moves));
  if (!endpoints) return moved;
  const place = placeOf(moved, { file: client.file, key: client.handle.key });
  const bare = place.entries.every((entry) => !entry.includes('://'));
  return place.set(respelled(endpoints, place.entries, client.endpoints, bare));
}
