import type { HostFacts } from '../facts/facts.js';
import { certsIn, ETCD } from '../tls/daemons.js';

export function isRunning(machine: HostFacts, service: string): boolean {
  return service === ETCD
    ? machine.etcd?.running === true
    : machine.clients.some((client) => client.name === service && client.active);
}

/** The model's side of `Journal.owe`. Call it before the files change. */
export function simulateOwed(
  machine: HostFacts,
  service: string,
  certificateFiles: string[],
  unread: string[] = [],
): void {
  if (!isRunning(machine, service)) return;
  const loaded = Object.fromEntries(certificateFiles.map((path) => [path, certsIn(machine, path)]));
  machine.owed[service] = {
    ...loaded,
    ...machine.owed[service],
    ...Object.fromEntries(unread.map((path) => [path, []])),
  };
}
