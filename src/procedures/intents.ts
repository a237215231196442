import { isDeepStrictEqual } from 'node:util';
import type { Draft } from '../../roles/role.js';
import type { Intent } from '../model/facts/intent.js';
import { clearIntent } from '../steps/clear-intent.js';
import { writeIntent } from '../steps/write-intent.js';

function holders({ cluster }: Draft, intent: Intent): string[] {
  return cluster.facts.hosts
    .filter((site) => site.intents.some((each) => isDeepStrictEqual(each, intent)))
    .map((site) => site.name);
}

function only(hosts: string[]): string | null {
  return hosts.length === 1 ? (hosts[0] ?? null) : null;
}

export function record(draft: Draft, intent: Intent, on: string[], reason: string): void {
  const hosts = on.filter((host) => !holders(draft, intent).includes(host));
  if (hosts.length > 0) draft.add(writeIntent, { host: only(hosts), hosts, intent }, reason);
}

export function clear(draft: Draft, intent: Intent, reason: string): void {
  const hosts = holders(draft, intent);
  if (hosts.length > 0) draft.add(clearIntent, { host: only(hosts), hosts, intent }, reason);
}
