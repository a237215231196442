// A host may run the members of two clusters, as kubespray's etcd.service and etcd-events.service. At most one of them has
// a usual name. The other's lock, intents and snapshots are kept apart, under the name of its unit.

import type { Installation } from './facts.js';

export const USUAL_UNITS = ['etcd.service', 'etcd_container.service', 'etcd-member.service', 'etcd3.service'];

/** The unit's name as a file name, unless it is a usual one. Every inventory of a cluster comes to the same name. */
export function namedUnit(unit: string | undefined): string | undefined {
  const stem = unit?.replace(/\.service$/, '');
  return stem === undefined || USUAL_UNITS.includes(`${stem}.service`) ? undefined : stem;
}

export function namedUnitOf({ platform, service }: Installation): string | undefined {
  return platform === 'systemd' ? namedUnit(service) : undefined;
}

/** The lock of one cluster on a host. Each command of its holder shares `busy`, so a successor can wait for the last of them. */
export function lockFilesOf(unit: string | undefined): { lock: string; busy: string } {
  if (unit === undefined) return { lock: '/run/quorate.etcd.lock', busy: '/run/quorate.busy' };
  return { lock: `/run/quorate.${unit}.lock`, busy: `/run/quorate.${unit}.busy` };
}
