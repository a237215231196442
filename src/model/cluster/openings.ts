import { isIP } from 'node:net';
import type { HostFacts, Settings } from '../facts/facts.js';
import type { Allowance, Firewall, Opening } from '../facts/firewall.js';
import { URL_SETTINGS, urlsOf } from '../facts/settings.js';
import { isLoopback, isSpecific, onNetwork, parseUrl, type Url } from '../facts/urls.js';
import { unique } from '../words.js';
import { peerAddressOf } from './address.js';
import type { Blueprint } from './blueprint.js';

/** Stands for a rule that lets anyone in. */
const ANYONE = '';

/**
 * What a joiner's firewall must let in to be as its model's: each port that etcd listens on, from the sources that the
 * model takes it from, and from no others. A model with no firewall has them all open.
 */
export function openingsFor({ firewall }: HostFacts, { template, layout, settings, address }: Blueprint): Opening[] {
  if (!firewall) return [];
  const modelAddress = peerAddressOf(layout.settings) ?? template.machine.reachedAt;
  const openings = URL_SETTINGS.filter((name) => name.startsWith('listen')).flatMap((name) => {
    const theirs = remoteListeners(layout.settings, name);
    return remoteListeners(settings, name).flatMap((url, i) => {
      const like = theirs[i] ?? url;
      const model = template.machine.firewall;
      const sources = model ? sourcesOf(model, like.port, zoneOf(model, like, modelAddress)) : [ANYONE];
      // The model needs no rule for itself, but the joiner does.
      const peers = name === 'listen-peer-urls' && sources.length > 0 && modelAddress ? [modelAddress] : [];
      const zone = zoneOf(firewall, url, address);
      const allowed = sourcesOf(firewall, url.port, zone);
      const wanted = sources.includes(ANYONE) ? [ANYONE] : [...sources, ...peers.filter((ip) => !covers(sources, ip))];
      return wanted
        .filter((source) => source !== address && !covers(allowed, source))
        .map((source): Opening => ({ port: url.port, source: source || undefined, zone }));
    });
  });
  return [...new Map(openings.map((opening) => [JSON.stringify(opening), opening])).values()];
}

export function allowanceOf({ port, source, zone }: Opening): Allowance {
  return { ports: [port, port], source, zone };
}

function remoteListeners(settings: Settings, name: (typeof URL_SETTINGS)[number]): Url[] {
  const urls = urlsOf(settings, name).filter((url) => url.startsWith('http'));
  return urls.map(parseUrl).filter(({ host }) => !isLoopback(host));
}

/** A listener on all addresses is reached at the member's own. */
function zoneOf({ zones, defaultZone }: Firewall, { host }: Url, own: string | undefined): string | undefined {
  return zones[isSpecific(host) ? host : `${own}`] ?? defaultZone;
}

function sourcesOf({ allows }: Firewall, port: number, zone: string | undefined): string[] {
  const rules = allows.filter(
    ({ ports: [first, last], ...rule }) => first <= port && port <= last && (rule.zone ?? zone) === zone,
  );
  return unique(rules.map(({ source }) => source ?? ANYONE));
}

function covers(sources: string[], source: string): boolean {
  return sources.some((each) => {
    const [ip = '', prefix] = each.split('/');
    const isNetwork = isIP(ip) !== 0 && /^\d+$/.test(`${prefix}`);
    return each === ANYONE || each === source || (isNetwork && onNetwork({ ip, prefix: Number(prefix) }, source));
  });
}
