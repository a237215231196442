import { isIP } from 'node:net';
import { type Installation, present, type Settings } from '../facts/facts.js';
import { pathsOf, withPaths } from '../facts/paths.js';
import {
  clientUrlsOf,
  dataDirOf,
  LEAF_SETTINGS,
  leavesOf,
  peerUrlsOf,
  URL_SETTINGS,
  urlsOf,
  withoutDiscovery,
} from '../facts/settings.js';
import { canonicalHost, formatUrl, hostOf, isSpecific, parseUrl } from '../facts/urls.js';
import { minorsAhead } from '../facts/version.js';
import { carryOver } from '../releases/carry.js';
import { releaseOn } from '../releases/state.js';
import { declaredSettings, differing, usesConfigFile } from '../settings/declared.js';
import { leafAt, spareLeaves } from '../tls/daemons.js';
import { altNames, type Need, namesOf, needsFrom } from '../tls/leaves.js';
import { issuers } from '../tls/trust.js';
import { entryAt, renamed, renamedFile, unique } from '../words.js';
import { addressNear, freshAddress, hasAddress, peerAddressOf } from './address.js';
import { aliasesOf, shortName } from './aliases.js';
import { type Cluster, type HostRow, hostRows, managedRows } from './cluster.js';
import { damageTo } from './damage.js';
import { addressLabels, memberName, usableName } from './member-name.js';
import { ownDirectories } from './own-setup.js';

/** A joiner as it will be: a member's layout and tuning, with only the identity changed. */
export interface Blueprint {
  template: HostRow;
  layout: Installation;
  name: string;
  address: string;
  /** Addresses and paths to replace wherever the template's files mention them. */
  renames: Record<string, string>;
  changes: Settings;
  settings: Settings;
  needs: Need[];
}

const COMMON_WORDS = ['default', 'etcd'];

/** The member to model a joiner on: a healthy one that is staying, and rather an old one than one that has just joined. */
export function templateFor(cluster: Cluster, joiner: string): HostRow | undefined {
  const rows = managedRows(cluster).filter((row) => row.name !== joiner && row.verdict !== 'joining');
  const healthy = rows.filter(
    ({ verdict, machine, member }) => verdict === 'healthy' && machine.etcd && !damageTo(machine.etcd, member),
  );
  // Between two releases, the older one is the cluster's, and any joiner can run it.
  const isAhead = (row: HostRow): boolean =>
    healthy.some((other) => minorsAhead(releaseOn(row) ?? '', releaseOn(other) ?? '') > 0);
  const oldest = healthy.filter((row) => !isAhead(row));
  return oldest.find((row) => row.host.established) ?? oldest[0] ?? rows.find((row) => row.up) ?? rows[0];
}

/** A host may be called `etcd`, but a path with that word in it is not named after the host. */
function withoutCommonWords(names: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(names).filter(([name]) => !COMMON_WORDS.includes(name)));
}

/** A path with the joiner's name or address wherever the template's stands as a directory, or in the last part. */
function labelled(path: string, labels: Record<string, string>): string {
  const parent = path.replace(/[^/]+(?=\/)/g, (part) => (Object.hasOwn(labels, part) ? (labels[part] ?? part) : part));
  return renamedFile(parent, labels);
}

export function blueprintFor(cluster: Cluster, row: HostRow): Blueprint | undefined {
  const template = templateFor(cluster, row.name);
  if (!template) return undefined;
  const layout = present(template.machine.etcd, 'template');
  const { host, machine } = row;
  const theirs = peerAddressOf(layout.settings) ?? template.machine.reachedAt ?? '';
  const added =
    row.verdict === 'joining' ? row.member?.peerUrls.map(hostOf).find((ip) => hasAddress(machine, ip)) : undefined;
  const address = (!host.vars.etcd_ip && added) || (freshAddress(host, machine, [theirs]) ?? host.name);
  const name = memberName(cluster, row, template, addressLabels(theirs, address));
  const hostname = usableName(machine.hostname) ?? host.name;
  const theirHostname = template.machine.hostname ?? template.name;
  const names = {
    [shortName(theirHostname)]: shortName(hostname),
    [shortName(template.name)]: shortName(host.name),
    [theirHostname]: hostname,
    [template.name]: host.name,
  };

  const renames: Record<string, string> = {};
  const counterpart = (old: string, peer: boolean, listens: boolean): string => {
    if (!isSpecific(old)) return old;
    if (!isIP(old)) return canonicalHost(host.vars.etcd_hostname ?? names[old] ?? address);
    if (!peer && host.vars.etcd_client_ip) return canonicalHost(host.vars.etcd_client_ip);
    if (!listens && host.vars.etcd_hostname) return canonicalHost(host.vars.etcd_hostname);
    return old === theirs ? address : (addressNear(machine, [old]) ?? address);
  };
  const changes: Settings = { name };
  for (const setting of URL_SETTINGS.filter((each) => urlsOf(layout.settings, each).length > 0)) {
    const peer = setting.includes('peer');
    const port = peer ? host.vars.etcd_peer_port : /client-urls/.test(setting) ? host.vars.etcd_client_port : undefined;
    const urls = urlsOf(layout.settings, setting).map((text) => {
      const url = parseUrl(text);
      if (!url.scheme.startsWith('http')) return text;
      const next = counterpart(url.host, peer, setting.startsWith('listen'));
      if (isIP(url.host) && isIP(next) && next !== url.host) renames[url.host] ??= next;
      return formatUrl({ ...url, host: next, port: port ?? url.port });
    });
    if (urls.join() !== urlsOf(layout.settings, setting).join()) changes[setting] = unique(urls).join();
  }

  const ownPath = (path: string): string => renamedFile(path, names);
  const templateLeaves = [...leavesOf(layout.settings), ...spareLeaves(cluster, template.machine, issuers(cluster))];
  for (const path of templateLeaves.flatMap((leaf) => [leaf.cert, leaf.key])) {
    if (ownPath(path) !== path) renames[path] = ownPath(path);
  }
  for (const setting of LEAF_SETTINGS) {
    const path = entryAt(renames, layout.settings[setting]);
    if (path) changes[setting] = path;
  }
  const theirDir = dataDirOf(layout.settings);
  const named = COMMON_WORDS.includes(layout.settings.name ?? 'default') ? {} : { [layout.settings.name ?? '']: name };
  const labels = { ...addressLabels(theirs, address), ...withoutCommonWords(names), ...named };
  // A path that another member has too only happens to hold the template's name.
  const others = managedRows(cluster).filter((each) => each.name !== template.name && each.host.established);
  const ownPlace = (path: string): string => {
    const own = labelled(path, labels);
    return own === path || others.some(({ machine }) => pathsOf(machine.etcd?.settings ?? {}).includes(path))
      ? path
      : own;
  };
  const kept = ownDirectories(machine, layout);
  const dataDir = host.vars.etcd_data_dir ?? kept.dataDir ?? ownPlace(theirDir);
  if (dataDir !== theirDir) changes['data-dir'] = renames[theirDir] = dataDir;
  const { 'wal-dir': walDir = '', 'log-outputs': logs = '' } = layout.settings;
  const ownPlaces = withPaths({ 'wal-dir': walDir, 'log-outputs': logs }, (path) => {
    const own = path.startsWith(`${theirDir}/`) ? dataDir + path.slice(theirDir.length) : ownPlace(path);
    if (own !== path) renames[path] = own;
    return own;
  });
  for (const [setting, value] of Object.entries(ownPlaces))
    if (value && value !== layout.settings[setting]) changes[setting] = value;
  if (kept.walDir && dataDir === kept.dataDir && kept.walDir !== (changes['wal-dir'] ?? walDir)) {
    changes['wal-dir'] = kept.walDir;
    if (walDir) renames[walDir] = kept.walDir;
  }
  const service = layout.service.replace(/(?<=@).+(?=\.service$)/, (instance) => renamed(instance, labels));
  if (service !== layout.service) renames[layout.service] = service;

  const [from, to] = [template.answer?.version, entryAt(machine.programs, layout.binary) ?? releaseOn(template)];
  if (from && to) {
    const { before, after } = carryOver(layout.settings, { from, to, inConfigFile: usesConfigFile(layout) });
    Object.assign(changes, before, after);
  }
  Object.assign(changes, differing(declaredSettings(host, layout), { ...layout.settings, ...changes }));
  const settings = { ...layout.settings, ...changes };
  Object.assign(changes, withoutDiscovery(settings));
  // Names such as localhost or a load balancer's carry over; those of other hosts do not.
  const taken = [
    ...hostRows(cluster).flatMap((other) =>
      aliasesOf(other.host, other.machine).flatMap((alias) => [alias, shortName(alias)]),
    ),
    ...cluster.members.flatMap((member) => [member.name, ...[...member.peerUrls, ...member.clientUrls].map(hostOf)]),
  ];
  const needs = needsFrom(
    templateLeaves.map((leaf) => ({ use: leaf.use, cert: ownPath(leaf.cert), key: ownPath(leaf.key) })),
    (use) => {
      if (use === 'server') return [...clientUrlsOf(settings).map(hostOf), ...altNames(host)];
      return use === 'peer' ? peerUrlsOf(settings).map(hostOf) : [];
    },
    (leaf) => {
      const model = present(
        templateLeaves.find((each) => ownPath(each.cert) === leaf.cert),
        'template leaf',
      );
      const was = leafAt(cluster.facts, template.machine, model.cert);
      const common = namesOf(was).filter((each) => !isSpecific(each) || !taken.includes(each.toLowerCase()));
      const bound = Object.values(renames).filter((each) => isIP(each));
      const own = namesOf(was).length > 0 || leaf.use !== 'spare' ? [hostname, host.name, address, ...bound] : [];
      // Pigsty names the member itself in its certificate, beside the address.
      if (namesOf(was).includes(layout.settings.name ?? '') && usableName(name)) own.push(name);
      return {
        was,
        commonName: renamed(was?.commonName ?? host.name, { ...named, ...names, ...renames }),
        names: [...common, ...own.map(canonicalHost)],
        like: { host: template.name, cert: model.cert, key: model.key },
      };
    },
  );
  return { template, layout, name, address, renames, changes, settings, needs };
}
