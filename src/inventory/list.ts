import type { Inventory } from './inventory.js';
import { LIMITS } from './limits.js';
import { byCodePoint, errorAt, type Mapping, Unsafe, type Value, Vaulted, visible } from './values.js';

/** What `ansible-inventory --list` prints: templates unevaluated, and vault values still encrypted. */
export function listing(inventory: Inventory): string {
  const { graph } = inventory;
  const entries: [string, Value][] = [];
  for (const group of graph.groups.values()) {
    const body: Mapping = {};
    if (group.children.size > 0) body.children = [...group.children.keys()].map((child) => child.name);
    if (group.hosts.size > 0 && group !== graph.all) body.hosts = [...group.hosts].map((host) => host.name);
    if (body.children || body.hosts) entries.push([group.name, body]);
  }

  // Lengths are added up first: many hosts can share one large value.
  const lengths = new Map<object, number>();
  let total = 0;
  const hostvars: [string, Value][] = [];
  for (const host of graph.hosts.values()) {
    const vars = [...new Map(inventory.layersOf(host).flatMap((layer) => [...layer]))];
    for (const [name, setting] of vars) {
      const length = lengths.get(setting) ?? name.length + 20 + jsonLength(setting.value, 4);
      lengths.set(setting, length);
      total += length;
      if (total > LIMITS.listingLength) {
        const message = `the listing would be larger than ${LIMITS.listingLength / 2 ** 20} MiB`;
        throw errorAt(setting.at, message, 'List fewer hosts, or move large variables to the groups that need them.');
      }
    }
    if (vars.length > 0) hostvars.push([host.name, Object.fromEntries(vars.map(([name, { value }]) => [name, value]))]);
  }
  entries.push(['_meta', { hostvars: Object.fromEntries(hostvars) }]);
  return json(Object.fromEntries(entries), '\n');
}

function jsonLength(value: Value, depth: number): number {
  if (typeof value !== 'object' || value === null) return String(value).length;
  const entries: [string, Value][] = Object.entries(value);
  return entries.reduce((sum, [key, item]) => sum + 4 * depth + key.length + 8 + jsonLength(item, depth + 1), 2);
}

/** JSON.stringify refuses a bigint. */
function json(value: Value, newline: string): string {
  if (value instanceof Vaulted) return json({ __ansible_vault: value.text }, newline);
  if (value instanceof Unsafe) return json({ __ansible_unsafe: value.text }, newline);
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null) return visible(JSON.stringify(value));
  const inner = `${newline}    `;
  const items = Array.isArray(value)
    ? value.map((item) => json(item, inner))
    : Object.entries(value)
        .sort(([a], [b]) => byCodePoint(a, b))
        .map(([key, item]) => `${json(key, inner)}: ${json(item, inner)}`);
  const body = items.length === 0 ? '' : `${inner}${items.join(`,${inner}`)}${newline}`;
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}
