import { posix } from 'node:path';
import { messageOf } from '../../model/errors.js';
import type { Client } from '../../model/facts/facts.js';
import { dialOwn, parseUrl } from '../../model/facts/urls.js';
import { isPlain, secured, turnsToTls } from '../../model/tls/plain.js';
import { sh } from '../../remote/quote.js';
import { commandOf } from '../config/unit.js';
import { parseConfig, renameYamlKey, stringsIn } from '../config/yaml.js';
import { yamlExcerpt } from '../config/yaml-excerpt.js';
import { putYaml } from '../config/yaml-put.js';
import { newTlsFor } from '../first-certificates.js';
import { mask } from '../mask.js';
import { type ClientChange, type ClientPlatform, Unrecognised } from '../platform.js';
import type { Survey } from '../survey.js';
import { type Unit, unitLog, unitsIn } from '../units.js';
import { entriesOf, respelled, setYamlEntries, urlOfEntry } from './endpoint-list.js';
import { askPatroni } from './patroni-control.js';

/** In the order in which Patroni prefers them. */
const ENDPOINT_KEYS = ['proxy', 'url', 'hosts', 'host'];
const DEFAULT_NAMESPACE = 'service';
/** It takes some errors of etcd's gateway for a lost lock, and learns of new members only every five minutes. */
const PRECAUTION = {
  message: 'Patroni may demote its primary when a member goes away, even while quorum holds',
  fix: 'Run `patronictl pause --wait` first, and `patronictl resume` afterwards.',
};

/**
 * Patroni is reloaded, as a restart would stop PostgreSQL unless it is paused. Except to begin with TLS, that is enough:
 * it asks etcd for the members,
 * needs its list only at a start, and reads its certificate files at each new connection.
 */
export const patroni: ClientPlatform = {
  name: 'patroni',
  verb: 'reload',
  units: (host) => (host.client ? ['patroni.service', 'patroni@*.service'] : []),

  async detect(survey, host) {
    const units = host.client ? unitsIn(survey).filter((unit) => /^patroni(@.+)?\.service$/.test(unit.id)) : [];
    const clients: Client[] = [];
    for (const unit of units.filter((each) => each.enabled || each.active))
      clients.push(...(await clientOf(survey, unit)));
    return clients;
  },

  edit(text, client, { endpoints, ...paths }) {
    const { file, handle, endpoints: urls } = client;
    if (turnsToTls(client, endpoints)) return withTls(text, client, paths);
    if (Object.keys(paths).length > 0) {
      throw new Unrecognised(
        `${file} uses the certificate files of ${handle.section} for something else too, and Patroni reads their paths only at its start: give ${handle.section} copies of its own, and restart Patroni`,
      );
    }
    if (!endpoints) return text;
    const path = [handle.section ?? '', handle.key ?? ''];
    if (!handle.key?.startsWith('host'))
      throw new Unrecognised(`${file} has ${path.join('.')}, which holds one URL: use hosts`);
    // An earlier step may have renamed it.
    const plural = renameYamlKey(text, path, 'hosts');
    return setYamlEntries(plural, [handle.section ?? '', 'hosts'], (entries) =>
      respelled(endpoints, entries, urls, true),
    );
  },

  restart: ({ handle }) => sh`systemctl kill --kill-who=main -s HUP -- ${handle.unit ?? ''}`,

  // A stop that timed out and killed the whole unit would kill PostgreSQL too.
  restartForTls: ({ handle }) => sh`systemctl restart -- ${handle.unit ?? ''}`,

  async whyUnhealthy(shell, { handle: { unit = '', health } }) {
    if (!health)
      return (await shell.run(sh`systemctl is-active -- ${unit}`)).code === 0 ? undefined : `${unit} is not active`;
    try {
      const { state, now, sawEtcdAt = now } = await askPatroni(shell, health);
      return state.reachesEtcd
        ? undefined
        : `it has not reached etcd for ${now - sawEtcdAt} s; if every member that it knew is gone, only \`systemctl restart ${unit}\` makes it read its list`;
    } catch (error) {
      return `${health}: ${messageOf(error)}`;
    }
  },

  log: ({ handle }) => unitLog(handle.unit ?? ''),
};

const TLS_KEYS = { caFile: 'cacert', certFile: 'cert', keyFile: 'key' } as const;

function withTls(text: string, { handle: { section = '', key = '' } }: Client, files: ClientChange): string {
  const settings = Object.entries(TLS_KEYS).map(([field, name]) => [name, files[field as keyof typeof TLS_KEYS]]);
  const urls = setYamlEntries(text, [section, key], secured);
  return [['protocol', 'https'], ...settings].reduce(
    (edited, [name = '', value]) => (value ? putYaml(edited, [section, name], value) : edited),
    urls,
  );
}

/** What it takes to give Patroni its first certificate, with a restart that leaves PostgreSQL running. */
function newTlsOf(unit: Unit, health: string): Client['newTls'] {
  const modes = unit.files.flatMap(({ text }) =>
    [...text.matchAll(/^\s*KillMode\s*=\s*(\w*)/gm)].map(([, mode]) => mode),
  );
  if (modes.at(-1) !== 'process')
    return { obstacle: `${unit.id} lacks KillMode=process, so its restart would kill PostgreSQL` };
  if (!health) return { obstacle: 'its REST API cannot be asked whether it is paused' };
  return { ...newTlsFor(unit), nameless: true };
}

async function clientOf(survey: Survey, unit: Unit): Promise<Client[]> {
  const { args, env } = commandOf(unit.files, unit.id, survey.text('hostname').trim());
  const path = args.slice(1).findLast((arg) => arg.startsWith('/') && posix.basename(arg) !== 'patroni');
  if (path) await survey.ask(survey.unread([path]));
  const file = survey.file(path ?? '');
  if (!file)
    throw new Unrecognised(`${unit.id} does not start Patroni on one config file${path ? `, but on ${path}` : ''}`);
  const override = Object.keys(env).find((name) => /^PATRONI_ETCD3?_(HOSTS?|URL|PROXY|CACERT|CERT|KEY)$/.test(name));
  if (override) throw new Unrecognised(`${unit.id} overrides ${file.path} with ${override}`);
  const config = parseConfig(file.text, file.path).toJS() ?? {};
  const section = ['etcd', 'etcd3'].find((name) => config[name]);
  if (!section) return [];
  const { [section]: dcs, ...rest } = config;
  const key = ENDPOINT_KEYS.find((name) => dcs[name]) ?? 'hosts';
  const files = { caFile: dcs.cacert, certFile: dcs.cert, keyFile: dcs.key ?? dcs.cert };
  const api = parseUrl(`http://${String(rest.restapi?.listen ?? '').replace(/^\*?:/, '0.0.0.0:')}`);
  const open = api.host && rest.restapi.verify_client !== 'required';
  const health = open ? `${rest.restapi.certfile ? 'https' : 'http'}://${dialOwn(api)}/patroni` : '';
  const reply = health && unit.up ? await askPatroni(survey.shell, health).catch(() => undefined) : undefined;
  const program = args.find((arg) => arg.startsWith('/') && posix.basename(arg) === 'patroni');
  const caveat = {
    message: `With use_proxies in ${file.path}, Patroni keeps its old endpoints until it restarts`,
    fix: `Restart ${unit.id} on each replica, switch over, and restart it on the former leader.`,
  };
  const endpoints = entriesOf(dcs[key]).map((entry) => mask(urlOfEntry(entry, dcs.protocol ?? 'http', dcs.port)));
  const plain = endpoints.some(isPlain);
  const shown = [key, ...(plain ? ['protocol', ...Object.values(TLS_KEYS)] : [])];
  return [
    {
      platform: 'patroni',
      name: unit.id.replace(/\.service$/, ''),
      file: file.path,
      digest: file.digest,
      excerpt: yamlExcerpt(
        file.text,
        shown.map((name) => [section, name]),
      ),
      endpoints,
      ...(plain && { newTls: newTlsOf(unit, health) }),
      ...files,
      shared: Object.values(files).filter((each) => stringsIn(rest).includes(each)),
      active: unit.up,
      startedAt: unit.startedAt,
      precaution: PRECAUTION,
      patroni: { scope: scopeOf(rest, env), state: reply?.state },
      ...(dcs.use_proxies && { caveat }),
      handle: {
        unit: unit.id,
        section,
        key,
        health,
        program: program ? `${program}ctl` : 'patronictl',
      },
    },
  ];
}

/** Clusters of one name differ by namespace, and the groups of a Citus cluster are paused one by one. */
function scopeOf(
  config: { namespace?: unknown; scope?: unknown; citus?: { group?: unknown } },
  env: Record<string, string | undefined>,
): string {
  const namespace = String(env.PATRONI_NAMESPACE ?? config.namespace ?? DEFAULT_NAMESPACE).replace(/^\/+|\/+$/g, '');
  const parts = [
    namespace === DEFAULT_NAMESPACE ? undefined : namespace,
    env.PATRONI_SCOPE ?? config.scope,
    env.PATRONI_CITUS_GROUP ?? config.citus?.group,
  ];
  return parts.filter((part) => part !== undefined).join('/');
}
