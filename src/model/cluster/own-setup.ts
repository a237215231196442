// What a host keeps, and what it loses, when it has been a member and joins again with another member's config.
import type { HostFacts, Installation, Settings } from '../facts/facts.js';
import { dataDirOf, peerUrlsOf } from '../facts/settings.js';
import { hostOf, isSpecific } from '../facts/urls.js';

/** Settings that say who a member is, or where its files are. The plan's other steps see to those. */
const NOT_TUNING = /^(name|initial-.+|discovery.*|force-new-cluster|.+-(urls|file|dir)|(peer-)?client-cert-auth)$/;

/** The host's settings, if it was set up for a cluster in the same way as `layout`. A package's default is on loopback. */
function ownSettings({ etcd }: HostFacts, layout: Installation): Settings | undefined {
  const isAlike = etcd?.platform === layout.platform && Boolean(etcd.binary) === Boolean(layout.binary);
  return isAlike && peerUrlsOf(etcd.settings).some((url) => isSpecific(hostOf(url))) ? etcd.settings : undefined;
}

/** They may be on disks of their own, so a host that has them keeps them. */
export function ownDirectories(machine: HostFacts, layout: Installation): { dataDir?: string; walDir?: string } {
  const settings = ownSettings(machine, layout);
  if (!settings) return {};
  const dataDir = dataDirOf(settings);
  // etcd's default, under the root directory, is what a config that has lost its data-dir leads to.
  return { dataDir: /^\/[^/]+\.etcd$/.test(dataDir) ? undefined : dataDir, walDir: settings['wal-dir'] || undefined };
}

/** The host's own tuning that `settings` lacks or has otherwise. */
export function tuningLost(machine: HostFacts, layout: Installation, settings: Settings): string[] {
  return Object.entries(ownSettings(machine, layout) ?? {})
    .filter(([name, value]) => value && !NOT_TUNING.test(name) && settings[name] !== value)
    .map(([name]) => name);
}
