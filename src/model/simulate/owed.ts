import type { HostFacts } from '../facts/facts.js';
import { certsIn, ETCD } from '../tls/parties.js';

export function isRunning(site: HostFacts, service: string): boolean {
  return service === ETCD
    ? site.etcd?.running === true
    : site.clients.some((client) => client.name === service && client.active);
}

/** The model's side of `Journal.owe`. Call it before the files change. */
export function simulateOwed(site: HostFacts, service: string, certificateFiles: string[]): void {
  if (!isRunning(site, service)) return;
  const loaded = Object.fromEntries(certificateFiles.map((path) => [path, certsIn(site, path)]));
  site.owed[service] = { ...loaded, ...site.owed[service] };
}
