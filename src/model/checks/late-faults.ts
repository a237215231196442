// Settings on which etcd exits only after the point where a rehearsal ends.
import type { HostFacts, Installation, Settings } from '../facts/facts.js';
import { listenersOf, urlsOf } from '../facts/settings.js';
import { overlap, parseUrl } from '../facts/urls.js';
import { unique } from '../words.js';

/** Why the member's files would not start it, though a copy of it would pass. */
export function lateFaults(machine: HostFacts, etcd: Installation): string[] {
  return unique([authTokenFault(etcd.settings), metricsPortFault(machine, etcd)]);
}

/** What a key file holds is not looked at. */
export function authTokenFault({ 'auth-token': token }: Settings): string | undefined {
  const [type, ...options] = token?.split(',') ?? [];
  if (!type || type === 'simple') return undefined;
  if (type !== 'jwt') return 'its auth-token is neither simple nor jwt';
  const has = (name: string): boolean => options.some((option) => option.startsWith(`${name}=`));
  const isWhole = has('sign-method') && (has('priv-key') || has('pub-key'));
  return isWhole ? undefined : 'its auth-token is jwt, but lacks a sign-method or a key';
}

/** A copy listens on spare ports. Without `liveSettings`, the process itself has opened what the files name. */
function metricsPortFault({ listening }: HostFacts, { settings, liveSettings }: Installation): string | undefined {
  if (!liveSettings) return undefined;
  const own = listenersOf(liveSettings).map(({ port }) => port);
  const taken = urlsOf(settings, 'listen-metrics-urls')
    .map(parseUrl)
    .filter(({ scheme, port }) => scheme.startsWith('http') && !own.includes(port))
    .find(({ host, port }) => listening.some((open) => open.port === port && overlap(open.address, host)));
  return taken && `its listen-metrics-urls names port ${taken.port}, which another program has`;
}
