import type { Desired } from '../model/facts/desired.js';
import { nearMiss } from '../model/near-miss.js';
import type { Host } from './graph.js';
import type { Inventory } from './inventory.js';
import { errorAt, quoted, visible, where } from './values.js';
import { VARIABLES } from './variables.js';

const NAMES = new Set(
  VARIABLES.flatMap(({ name, aliases = [] }) => [name, ...aliases]).filter((name) => /^(etcd|ansible)_/.test(name)),
);

/** `etcd-maintenance=true` would be passed over in silence, and the host restarted. */
export function checkSpelling(inventory: Inventory, hosts: Host[]): void {
  const suspects = new Map<object, [string, string][]>();
  for (const host of hosts) {
    for (const layer of inventory.layersOf(host)) {
      const found = suspects.get(layer) ?? [...layer.keys()].flatMap(respelt);
      suspects.set(layer, found);
      for (const [written, meant] of found) {
        if (inventory.setting(host, meant)) continue;
        const message = `the variable ${quoted(written)} is not ${meant}, so it would be passed over`;
        throw errorAt(layer.get(written)?.at ?? host.at, message, `Rename it to ${meant}, or set that as well.`);
      }
    }
  }
}

function respelt(written: string): [string, string][] {
  const meant = written.toLowerCase().replace(/[-\s]/g, '_');
  // This one is etcd's own name for the setting, and installers use it too.
  return meant !== written && NAMES.has(meant) && written !== 'ETCD_DATA_DIR' ? [[written, meant]] : [];
}

/** Installers' own variables that happen to be a slip or two from one of quorate's. */
const INSTALLERS = ['etcd_init', 'etcd_ips', 'etcd_vip', 'etcd_users', 'etcd_hostnames', 'etcd_member_names'];

/** `etcd_setings` would be passed over too. An installer may have such a variable, so this only leads to a warning. */
export function nearMissesIn(inventory: Inventory, hosts: Host[]): NonNullable<Desired['nearMisses']> {
  const found = new Map<string, { written: string; meant: string; at: string }>();
  for (const layer of new Set(hosts.flatMap((host) => inventory.layersOf(host)))) {
    for (const [written, { at }] of layer) {
      const isCandidate = written.startsWith('etcd_') && !NAMES.has(written) && !INSTALLERS.includes(written);
      const meant = isCandidate && !found.has(written) ? nearMiss(written, [...NAMES]) : undefined;
      // Whoever sets both knows them to be two.
      if (meant && !layer.has(meant)) found.set(written, { written: visible(written), meant, at: visible(where(at)) });
    }
  }
  return [...found.values()];
}
