import { posix } from 'node:path';
import type { Installation, Settings } from '../../model/facts/facts.js';
import { sh } from '../../remote/quote.js';
import { settingsFromEnv } from '../config/env.js';
import { settingsFromArgs } from '../config/flags.js';
import { type MemberPlatform, Unrecognised } from '../platform.js';
import type { Survey } from '../survey.js';
import { settingsOnHost, uneditable } from './uneditable.js';

export const COMPOSE = 'Docker Compose';
const SERVICE_LABEL = 'com.docker.compose.service';
const DIRECTORY_LABEL = 'com.docker.compose.project.working_dir';
const ETCD_IMAGE = /(^|\/)etcd([:@][^/]*)?$/;

/** What `docker inspect` says of a container. Its environment may hold secrets. */
export interface Container {
  Id: string;
  Args?: string[];
  Config: { Image: string; Env?: string[] | null; WorkingDir?: string; Labels: Record<string, string> };
  HostConfig?: { NetworkMode?: string };
  Mounts?: { Source: string; Destination: string }[];
}

/** Its members are found by `findUneditable`, once no other platform has claimed them. */
export const composeService: MemberPlatform = {
  ...uneditable,
  name: COMPOSE,
  // Asking a Docker that does not run would start it, through its socket unit.
  survey: () => '! grep -qxs dockerd /proc/[0-9]*/comm || say dockerd',
  detect: async () => undefined,
  log: ({ service }) =>
    sh`timeout 5 docker logs --tail 60 "$(timeout 5 docker ps -aq --filter label=${SERVICE_LABEL}=${service} | head -n 1)" 2>&1`,
  recentLog: ({ service }, minutes) =>
    sh`docker logs --since ${minutes}m "$(docker ps -q --filter label=${SERVICE_LABEL}=${service} | head -n 1)" 2>&1`,
};

/** The containers that Compose has made on a host, whether or not they run. */
export async function composeContainers(survey: Survey): Promise<Container[]> {
  if (survey.all('dockerd').length === 0) return [];
  await survey.ask(`ids=$(timeout 5 docker ps -aq --filter label=${SERVICE_LABEL})
[ -z "$ids" ] || { say containers; timeout 5 docker inspect $ids; }`);
  try {
    return JSON.parse(survey.text('containers'));
  } catch {
    // There are none, or Docker does not answer. A member that runs is found without it.
    return [];
  }
}

export function asService({
  Config,
  HostConfig,
}: Container): Pick<Installation, 'platform' | 'service' | 'uneditable'> {
  const ownNetwork = HostConfig?.NetworkMode !== 'host' || undefined;
  return {
    platform: COMPOSE,
    service: Config.Labels[SERVICE_LABEL] ?? '',
    uneditable: { reason: `run by ${COMPOSE}`, directory: Config.Labels[DIRECTORY_LABEL], ownNetwork },
  };
}

/** What a container of etcd's image would start with. Nothing for another image, or for a client or a proxy. */
export function startingSettings({ Args = [], Config }: Container): Settings | undefined {
  if (!ETCD_IMAGE.test(Config.Image) || Args.some((arg) => /^(grpc-proxy|gateway)$/.test(arg))) return undefined;
  const env = Object.fromEntries((Config.Env ?? []).map((entry) => entry.split(/=(.*)/s).slice(0, 2)));
  const settings = { ...settingsFromEnv(env), ...settingsFromArgs(Args) };
  return settings['listen-client-urls'] || settings['config-file'] || settings.name ? settings : undefined;
}

/** A container that does not run. Its files can be found only where they are on a volume. */
export async function stoppedService(survey: Survey, container: Container, given: Settings): Promise<Installation> {
  const mounts = [...(container.Mounts ?? [])].sort((a, b) => b.Destination.length - a.Destination.length);
  const settings = await settingsOnHost(survey, given, (relative) => {
    const path = posix.resolve('/', container.Config.WorkingDir ?? '', relative);
    const mount = mounts.find(({ Destination }) => `${path}/`.startsWith(posix.join(Destination, '/')));
    return mount && posix.join(mount.Source, posix.relative(mount.Destination, path));
  });
  const known = asService(container);
  if (!settings?.['data-dir'])
    throw new Unrecognised(`has the stopped ${COMPOSE} service ${known.service}, whose data is on no volume`);
  return { ...known, enabled: false, running: false, user: 'root', needs: [], settings, files: [] };
}
