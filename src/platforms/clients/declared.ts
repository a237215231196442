import type { DeclaredClient, DesiredHost } from '../../model/facts/desired.js';
import { type Client, present } from '../../model/facts/facts.js';
import { ETCD } from '../../model/tls/daemons.js';
import { renamed, unique } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { logTail } from '../mask.js';
import { type ClientPlatform, Unrecognised } from '../platform.js';
import type { Survey } from '../survey.js';
import { placeOf } from './declared-place.js';
import { respelled, urlOfEntry } from './endpoint-list.js';

const HEALTH_SECONDS = 20;

/** The clients in `etcd_client_configs`. Their commands may hold passwords, so they stay in the inventory. */
export const declared: ClientPlatform = {
  name: 'declared',
  verb: 'reload',
  survey: (host) =>
    declaredOn(host)
      .map(({ file }) => sh`show ${file}`)
      .join('\n'),

  async detect(survey, host) {
    const names = [ETCD, ...declaredOn(host).map(({ name }) => name)];
    const twice = names.find((name, i) => names.indexOf(name) < i);
    if (twice) throw new Unrecognised(`the name ${twice} in etcd_client_configs is already taken`);
    return declaredOn(host).map((each) => clientOf(survey, each));
  },

  edit(text, client, { endpoints, ...paths }) {
    const { key, flag, format } = client.handle;
    const moves = Object.entries(paths).map(([field, path]) => [client[field as keyof typeof paths] ?? '', path]);
    const absent = moves.find(([old = '']) => !text.includes(old));
    if (absent)
      throw new Unrecognised(`${client.file} must name ${absent[1]} in place of ${absent[0]}, but names neither`);
    const moved = renamed(text, Object.fromEntries(moves));
    if (!endpoints) return moved;
    const place = placeOf(moved, { file: client.file, key, flag });
    return place.set(respelled(endpoints, place.entries, client.endpoints, format === 'hostport'));
  },

  restart: (client, host) => sh`sh -c ${entryOf(client, host).reload}`,

  async whyUnhealthy(shell, client, host) {
    const script = sh`timeout ${HEALTH_SECONDS} sh -c ${entryOf(client, host).health} 2>&1`;
    const { code, stdout } = await shell.run(script);
    const output = logTail(stdout.toString());
    return code === 0 ? undefined : `its health command exits ${code}${output && `: ${output}`}`;
  },

  log: () => ':',
};

/** What the operator declares replaces what a platform finds, or fails to recognise, in the same file. */
export function unlessDeclared(platform: ClientPlatform): ClientPlatform {
  const detect = async (survey: Survey, host: DesiredHost): Promise<Client[]> => {
    const own = declaredOn(host);
    const found = await platform.detect(survey, host).catch((error) => {
      const described = own.some(({ name, file }) => platform.name.startsWith(name) || error.message.includes(file));
      if (error instanceof Unrecognised && described) return [];
      throw error;
    });
    return found.filter((client) => !own.some(({ name, file }) => name === client.name || file === client.file));
  };
  return { ...platform, detect };
}

function declaredOn(host: DesiredHost): DeclaredClient[] {
  return host.vars.etcd_client_configs ?? [];
}

function entryOf(client: Client, host: DesiredHost): DeclaredClient {
  return present(
    declaredOn(host).find(({ name }) => name === client.name),
    `declaration of ${client.name}`,
  );
}

function clientOf(survey: Survey, entry: DeclaredClient): Client {
  const { name, key = '', flag = '', format = 'url', ca_file: caFile, cert_file: certFile } = entry;
  const file = survey.file(entry.file);
  if (!file) throw new Unrecognised(`${entry.file}, the file of ${name} in etcd_client_configs, is missing`);
  const { entries, excerpt } = placeOf(file.text, entry);
  if (entries.some((each) => !/^(https?:\/\/)?[\w.:[\]-]+\/?$/.test(each)))
    throw new Unrecognised(`${key || flag} in ${file.path} is not a plain list of endpoints`);
  const odd = entries.find((each) => each.includes('://') !== (format === 'url'));
  if (odd) {
    const other = format === 'url' ? 'hostport' : 'url';
    throw new Unrecognised(`${key || flag} in ${file.path} holds ${odd}, so the format of ${name} must be ${other}`);
  }
  const files = { caFile, certFile, keyFile: entry.key_file ?? certFile };
  const named = unique(Object.values(files)).filter((path) => file.text.includes(path));
  return {
    platform: 'declared',
    name,
    file: file.path,
    digest: file.digest,
    // The paths alone: their lines may say more.
    excerpt: excerpt + named.map((path) => `# ${path}\n`).join(''),
    endpoints: entries.map((each) => urlOfEntry(each, caFile || certFile ? 'https' : 'http')),
    ...files,
    shared: [],
    active: true,
    handle: { key, flag, format },
  };
}
