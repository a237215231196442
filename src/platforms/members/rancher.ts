import type { Installation, Settings } from '../../model/facts/facts.js';
import { CLIENT_PORT, peerUrlsOf, urlsOf } from '../../model/facts/settings.js';
import { hostOf, isSpecific } from '../../model/facts/urls.js';
import { unique } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import type { MemberPlatform } from '../platform.js';
import { etcdProcesses } from '../processes.js';
import type { Survey } from '../survey.js';
import { type Unit, unitLog, unitsIn } from '../units.js';
import { RECENT_POD_LOG } from './static-pod.js';
import { settingsOnHost, uneditable } from './uneditable.js';

/** k3s, or RKE2, which reuses its etcd code. */
export interface RancherProduct {
  name: string;
  /** Its program, which its directories are named after too. */
  program: string;
  unit: string;
}

export const K3S: RancherProduct = { name: 'k3s', program: 'k3s', unit: 'k3s.service' };
export const RKE2: RancherProduct = { name: 'RKE2', program: 'rke2', unit: 'rke2-server.service' };

const DATA = '/server/db/etcd';
/** In a unit, its environment files or config.yaml. k3s's installer puts each argument on a line of its own. */
const DATA_DIR_SETTING =
  /^(?![ \t]*#)(?:.*?[\s"'=])??(?:--data-dir|-d|["']?data-dir["']?:|\w+_DATA_DIR)[\s=\\"']+(\/[^\s"']*)/gm;

/** Both write etcd's config anew at each start, so it can be read, and an edit would not last. */
export function rancherServer(product: RancherProduct): MemberPlatform {
  const { name, program, unit: service } = product;
  const configs = `/etc/rancher/${program}/config.yaml`;
  return {
    ...uneditable,
    name,
    units: () => [service],
    // k3s embeds etcd and hides its own arguments, so only the database that it has open shows a member that runs.
    survey: () => `show ${configs} ${configs}.d/*.yaml
for comm in $(grep -ls '^${program}' /proc/[0-9]*/comm); do
  say ${program}-server; ls -l "\${comm%/comm}/fd" | sed -n 's|.* -> \\(.*\\)${DATA}/member/snap/db$|\\1|p'
done`,
    log: () => unitLog(service),
    // k3s logs for etcd, and RKE2 runs it as a pod.
    recentLog: product === RKE2 ? () => RECENT_POD_LOG : uneditable.recentLog,

    async detect(survey) {
      const unit = unitsIn(survey).find(({ id }) => id === service);
      const servers = survey.all(`${program}-server`);
      const pods = rootsOfPods(survey);
      const usualRoot = `/var/lib/rancher/${program}`;
      if (!unit && servers.length === 0 && !pods.includes(usualRoot)) return undefined;
      const inUse = [...servers.flatMap(({ text }) => text.split('\n').filter(Boolean)), ...pods];
      const root = inUse[0] ?? (await rootWithData(survey, product, unit));
      // With SQLite or an external datastore, a server runs no member.
      if (root === undefined) return undefined;
      const written = await settingsOnHost(survey, { 'config-file': `${root}${DATA}/config` }, (path) => path);
      return {
        platform: name,
        service,
        enabled: unit?.enabled ?? false,
        running: inUse.length > 0,
        user: 'root',
        needs: [],
        settings: atNextStart(written ?? usualSettings(root)),
        files: [],
        uneditable: { reason: `run by ${name}`, directory: root },
      } satisfies Installation;
    },
  };
}

/** RKE2's etcd is a static pod, which sees the files at the host's paths. */
function rootsOfPods(survey: Survey): string[] {
  return etcdProcesses(survey).flatMap(({ settings }) => {
    const path = settings['config-file'] ?? settings['data-dir'] ?? '';
    return path.includes(DATA) ? [path.slice(0, path.lastIndexOf(DATA))] : [];
  });
}

async function rootWithData(survey: Survey, { program }: RancherProduct, unit?: Unit): Promise<string | undefined> {
  const configs = survey.allFiles().filter(({ path }) => path.startsWith(`/etc/rancher/${program}/`));
  const named = [...(unit?.files ?? []), ...configs.reverse()].flatMap(({ text }) =>
    [...text.matchAll(DATA_DIR_SETTING)].map(([, path]) => path?.replace(/\/+$/, '')),
  );
  const roots = unique([...named, `/var/lib/rancher/${program}`]);
  await survey.ask(...roots.map((root) => sh`[ ! -d ${root + DATA}/member ] || say ${program}-data ${root}`));
  return survey.all(`${program}-data`)[0]?.key;
}

/** The config is that of the last start. Only the first names the peer URL, and a reset's force is not repeated. */
function atNextStart({ 'force-new-cluster': _, ...settings }: Settings): Settings {
  const urls = [...peerUrlsOf(settings), ...urlsOf(settings, 'listen-peer-urls')];
  const own = urls.find((url) => isSpecific(hostOf(url)));
  return own ? { 'initial-advertise-peer-urls': own, ...settings } : settings;
}

function usualSettings(root: string): Settings {
  const tls = `${root}/server/tls/etcd`;
  return {
    'data-dir': root + DATA,
    'listen-client-urls': `https://127.0.0.1:${CLIENT_PORT}`,
    'trusted-ca-file': `${tls}/server-ca.crt`,
    'cert-file': `${tls}/server-client.crt`,
    'key-file': `${tls}/server-client.key`,
  };
}
