import { posix } from 'node:path';
import { dialOwn, parseUrl } from '../../model/facts/urls.js';
import { isPlain } from '../../model/tls/plain.js';
import { sh } from '../../remote/quote.js';
import { parseConfig, setYamlList, setYamlScalar, stringsIn } from '../config/yaml.js';
import { yamlExcerpt } from '../config/yaml-excerpt.js';
import { putYaml } from '../config/yaml-put.js';
import { httpProblem } from '../http.js';
import { type ClientPlatform, Unrecognised } from '../platform.js';
import { restartUnits, unitLog, unitsIn } from '../units.js';

const CONFIG = '/etc/origin/master/master-config.yaml';
/** In 3.10 and 3.11 the master is a pair of static pods, which this script restarts. */
const MASTER_RESTART = '/usr/local/bin/master-restart';
const UNITS = ['origin', 'atomic-openshift'].flatMap((type) =>
  ['master-api', 'master-controllers', 'master'].map((part) => `${type}-${part}.service`),
);
const FILE_KEYS = { caFile: 'ca', certFile: 'certFile', keyFile: 'keyFile' } as const;
const ETCD_PATHS = ['urls', ...Object.values(FILE_KEYS)].map((key) => ['etcdClientInfo', key]);

/** The master of OpenShift 3. */
export const openshiftMaster: ClientPlatform = {
  name: 'openshift-master',
  units: (host) => (host.master ? UNITS : []),
  survey: (host) => (host.master ? sh`show ${CONFIG}; [ ! -x ${MASTER_RESTART} ] || say master-restart` : ''),

  async detect(survey, host) {
    const file = host.master ? survey.file(CONFIG) : undefined;
    if (!file) return [];
    const { etcdClientInfo: info, ...rest } = parseConfig(file.text, CONFIG).toJS() ?? {};
    if (!Array.isArray(info?.urls)) throw new Unrecognised(`${CONFIG} has no list at etcdClientInfo.urls`);
    const found = unitsIn(survey).filter((unit) => UNITS.includes(unit.id));
    // The unit of a single master is still there where it has been split in two.
    const units = found.filter((unit) => !unit.id.endsWith('-master.service') || unit.enabled || found.length === 1);
    const pods = survey.all('master-restart').length > 0 && !units.some((unit) => unit.enabled || unit.active);
    if (!pods && units.length === 0)
      throw new Unrecognised(`${CONFIG} is there, but no unit or script that runs a master`);
    const resolve = (path: unknown): string | undefined =>
      typeof path === 'string' && path ? posix.resolve(posix.dirname(CONFIG), path) : undefined;
    const bind = parseUrl(`https://${rest.servingInfo?.bindAddress ?? '0.0.0.0:8443'}`);
    const elsewhere = new Set(stringsIn(rest).map(resolve));
    const files = { caFile: resolve(info.ca), certFile: resolve(info.certFile), keyFile: resolve(info.keyFile) };
    return [
      {
        platform: 'openshift-master',
        name: 'openshift-master',
        file: CONFIG,
        digest: file.digest,
        excerpt: yamlExcerpt(file.text, ETCD_PATHS),
        endpoints: info.urls.map(String),
        // A master in a container sees its own directory.
        ...(info.urls.map(String).some(isPlain) && {
          newTls: { dir: `${posix.dirname(CONFIG)}/etcd-tls`, user: 'root' },
        }),
        ...files,
        shared: Object.values(files).filter((path): path is string => !!path && elsewhere.has(path)),
        active: pods || host.newMaster || units.some((unit) => unit.active),
        startedAt: pods ? undefined : units[0]?.startedAt,
        handle: {
          units: pods ? '' : units.map((unit) => unit.id).join(' '),
          health: `https://${dialOwn(bind)}/healthz/ready`,
        },
      },
    ];
  },

  edit(text, client, change) {
    let edited = change.endpoints ? setYamlList(text, ['etcdClientInfo', 'urls'], change.endpoints) : text;
    for (const [field, key] of Object.entries(FILE_KEYS)) {
      const path = change[field as keyof typeof FILE_KEYS];
      const set = client[field as keyof typeof FILE_KEYS] ? setYamlScalar : putYaml;
      if (path) edited = set(edited, ['etcdClientInfo', key], posix.relative(posix.dirname(CONFIG), path));
    }
    return edited;
  },

  restart: ({ handle: { units } }) =>
    units ? restartUnits(units.split(' ')) : sh`${MASTER_RESTART} api && ${MASTER_RESTART} controllers`,
  whyUnhealthy: (shell, { handle }) => httpProblem(shell, handle.health ?? ''),
  log: ({ handle: { units } }) =>
    units ? unitLog(units.split(' ')[0] ?? '') : '/usr/local/bin/master-logs api api 2>&1 | tail -n 60',
};
