import type { Host } from './graph.js';
import type { Inventory } from './inventory.js';
import { errorAt, quoted } from './values.js';
import { VARIABLES } from './variables.js';

const NAMES = new Set(
  VARIABLES.flatMap(({ name, aliases = [] }) => [name, ...aliases]).filter((name) => /^(etcd|ansible)_/.test(name)),
);

/** `etcd-maintenance=true` would be passed over in silence, and the host restarted. */
export function checkSpelling(inventory: Inventory, hosts: Host[]): void {
  const suspects = new Map<object, [string, string][]>();
  for (const host of hosts) {
    for (const layer of inventory.layersOf(host)) {
      const found = suspects.get(layer) ?? [...layer.keys()].flatMap(nearMiss);
      suspects.set(layer, found);
      for (const [written, meant] of found) {
        if (inventory.setting(host, meant)) continue;
        const message = `the variable ${quoted(written)} is not ${meant}, so it would be passed over`;
        throw errorAt(layer.get(written)?.at ?? host.at, message, `Rename it to ${meant}, or set that as well.`);
      }
    }
  }
}

function nearMiss(written: string): [string, string][] {
  const meant = written.toLowerCase().replace(/[-\s]/g, '_');
  // This one is etcd's own name for the setting, and installers use it too.
  return meant !== written && NAMES.has(meant) && written !== 'ETCD_DATA_DIR' ? [[written, meant]] : [];
}
