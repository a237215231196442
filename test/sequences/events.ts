// What happens between runs: faults, and the operator's edits. Each says whether it changed anything.
import { quorumOf, raise, start, stop } from './etcd.js';
import { BINARY, installCluster } from './install.js';
import type { Inventory } from './inventory.js';
import { restartMaster } from './tls.js';
import { eraseDisk, type Host, ownerOf, STATE_DIR, setAside, type World } from './world.js';

type Event = (host: Host, world: World, inventory: Inventory) => boolean;

function powerOff(host: Host): boolean {
  if (!host.on) return false;
  stop(host.etcd);
  stop(host.temporary);
  host.on = false;
  return true;
}

function boot(host: Host, world: World): boolean {
  host.on = true;
  host.owed = {};
  for (const service of [host.etcd, host.temporary]) if (service.enabled) start(world, service);
  if (host.master) restartMaster(host);
  return true;
}

/** Reboots the host, with `change` made while it is off. */
function whileOff(host: Host, world: World, change: () => void): boolean {
  if (host.lost) return false;
  powerOff(host);
  change();
  return boot(host, world);
}

export function bringBack(host: Host, world: World): boolean {
  if (host.lost || (host.on && host.ssh && !host.cutOff)) return false;
  Object.assign(host, { ssh: true, cutOff: false });
  return host.on || boot(host, world);
}

export function moveDataAway(host: Host): boolean {
  if (!host.on || !host.etcd.data) return false;
  stop(host.etcd);
  setAside(host.etcd);
  return true;
}

export function setAddress(host: Host, world: World, ip: string): boolean {
  return whileOff(host, world, () => {
    host.formerIps.push(host.ip);
    host.ip = ip;
  });
}

export function setForceFlag({ etcd }: Host, wanted: boolean): boolean {
  if (!etcd.unit || (etcd.unit.settings['force-new-cluster'] === 'true') === wanted) return false;
  const { 'force-new-cluster': _, ...settings } = etcd.unit.settings;
  etcd.unit = { ...etcd.unit, settings: wanted ? { ...settings, 'force-new-cluster': 'true' } : settings };
  return true;
}

function copyOfDisk({ etcd, temporary, programs, pki, intents, unpacked }: Host['image']): Host['image'] {
  const copy = (service) => ({ ...service, process: undefined, data: service.data && { ...service.data } });
  const files = { programs: { ...programs }, pki: { ...pki }, intents: { ...intents }, unpacked };
  return { etcd: copy(etcd), temporary: copy(temporary), ...files };
}

function set(host: Host, state: Partial<Host>): boolean {
  const changes = Object.entries(state).some(([field, value]) => host[field] !== value);
  Object.assign(host, state);
  return changes;
}

export const FAULTS: Record<string, Event> = {
  'is powered off': powerOff,
  'comes back': bringBack,
  reboots: (host, world) => whileOff(host, world, () => {}),
  'loses SSH': (host) => set(host, { ssh: false }),
  'is cut off from its peers': (host) => set(host, { cutOff: true }),
  'is cut off from its peers and from SSH': (host) => set(host, { cutOff: true, ssh: false }),
  'has its data moved away': moveDataAway,
  'gets a new address': (host, world) => setAddress(host, world, world.newAddress()),
  'is reinstalled': (host, world) => !host.master && whileOff(host, world, () => eraseDisk(host)),
  'gets force-new-cluster in its config': (host) => ownerOf(host) === 'ours' && setForceFlag(host, true),

  'is lost for good'(host) {
    powerOff(host);
    eraseDisk(host);
    return set(host, { lost: true });
  },

  'has its etcd stopped'({ etcd }) {
    const ran = etcd.process !== undefined;
    stop(etcd);
    return ran;
  },

  'has its disk copied'(host) {
    host.image = copyOfDisk(host);
    return !host.lost;
  },

  'is rolled back to the copy'(host, world) {
    const rollBack = () => {
      Object.assign(host, copyOfDisk(host.image));
      for (const { data } of [host.etcd, host.temporary]) if (data) data.rolledBack = true;
    };
    return host.image !== undefined && whileOff(host, world, rollBack);
  },

  /** It takes two other members to show which one differs. */
  'turns corrupt'({ etcd }, world) {
    const services = quorumOf(world, etcd)?.services ?? [];
    if (services.length < 3 || services.some(({ data }) => data.corrupt)) return false;
    etcd.data.corrupt = true;
    return true;
  },

  'runs out of quota'({ etcd }, world) {
    const quorum = quorumOf(world, etcd);
    if (quorum) raise(world, quorum, etcd.data.memberId, 'NOSPACE');
    return quorum !== undefined;
  },

  'has a note damaged'(host) {
    const [path = `${STATE_DIR}/owed/etcd.json`] = Object.keys(host.intents);
    host.intents[path] = { kind: 'unreadable', path };
    return !host.lost;
  },

  /** The other cluster's installer knows nothing of quorate's directory, and leaves it as it is. */
  'is given to the other cluster'(host, world) {
    if (!host.on || host.master) return false;
    moveDataAway(host);
    installCluster(world, 'other', [host], 1);
    return true;
  },

  'gets an etcd program'(host, world) {
    if (host.lost || host.programs[BINARY]) return false;
    host.programs[BINARY] = world.version;
    return true;
  },
};

/** An inventory that wants no host at all is turned down when it is read, so no edit makes one. */
function listUnder(...groups: string[]): Event {
  return (host, _, inventory) => {
    const staysWanted = groups.includes('etcd') || groups.includes('new_etcd');
    if (host.master || (!staysWanted && inventory.wanted().every((each) => each === host))) return false;
    return inventory.list(host, ...groups);
  };
}

export const EDITS: Record<string, Event> = {
  'is listed under [etcd]': listUnder('etcd'),
  'is listed under [new_etcd]': listUnder('new_etcd'),
  'is listed under [retired_etcd]': listUnder('retired_etcd'),
  'is listed under [broken_etcd]': listUnder('broken_etcd'),
  'is listed under [etcd] and [broken_etcd]': listUnder('etcd', 'broken_etcd'),
  'is taken out of the inventory': listUnder(),

  'gives its cluster ID to etcd_cluster_id'(host, _, inventory) {
    if (ownerOf(host) !== 'ours') return false;
    inventory.clusterId = host.etcd.data.clusterId;
    return true;
  },
};
