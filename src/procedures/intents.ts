// Writing and clearing intents.

import type { HeldIntent } from '../model/cluster/intents.js';
import type { Intent } from '../model/facts/intent.js';
import { sameWork, withoutStamp } from '../model/facts/intent.js';
import { clearIntent } from '../steps/clear-intent.js';
import { writeIntent } from '../steps/write-intent.js';
import type { Draft } from './draft.js';

function holdersOf({ cluster }: Draft, intent: Intent, ...standings: HeldIntent['standing'][]): string[] {
  return cluster.held
    .filter((held) => standings.includes(held.standing) && sameWork(held.intent, intent))
    .map((held) => held.holder);
}

function only(hosts: string[]): string | null {
  return hosts.length === 1 ? (hosts[0] ?? null) : null;
}

export function record(draft: Draft, intent: Intent, on: string[], reason: string): void {
  const hosts = on.filter((host) => !holdersOf(draft, intent, 'current').includes(host));
  if (hosts.length > 0) draft.add(writeIntent, { host: only(hosts), hosts, intent: withoutStamp(intent) }, reason);
}

export function clear(draft: Draft, intent: Intent, reason: string): void {
  clearOn(draft, intent, holdersOf(draft, intent, 'current', 'leftover'), reason);
}

export function clearOn(draft: Draft, intent: Intent, hosts: string[], reason: string): void {
  if (hosts.length > 0) draft.add(clearIntent, { host: only(hosts), hosts, intent: withoutStamp(intent) }, reason);
}
