// Whether the files of a member that runs would start it again. A rehearsal finds what these checks cannot.

import { type Cluster, type HostRow, hostRows } from '../cluster/cluster.js';
import { damageTo } from '../cluster/damage.js';
import type { Facts, HostFacts, Installation } from '../facts/facts.js';
import { leavesOf, trustFilesOf } from '../facts/settings.js';
import { blocker, type Finding } from '../plan.js';
import { certsIn, leafAt } from '../tls/daemons.js';
import { unique } from '../words.js';
import { lateFaults } from './late-faults.js';

function runningRows(cluster: Cluster, host?: string): (HostRow & { etcd: Installation })[] {
  return hostRows(cluster).flatMap((row) => {
    const { etcd } = row.machine;
    const ours = row.member && !row.foreign && row.name === (host ?? row.name);
    return ours && etcd?.running && !etcd.uneditable ? [{ ...row, etcd }] : [];
  });
}

/** Members whose config no longer says what their process runs with. */
export function damagedConfigs(cluster: Cluster, host?: string): Finding[] {
  return runningRows(cluster, host).flatMap(({ name, etcd, member }) => {
    const damage = damageTo(etcd, member);
    if (!damage) return [];
    const fix = `Put the config back on ${name} before anything restarts etcd there, or rebuild the member: quorate apply replace -e member=${name}
    If the change is meant, restart etcd there yourself.`;
    return [blocker('config-damaged', name, `It runs, but would not start again as it is: ${damage}`, fix)];
  });
}

/** Why a member may not be restarted on the files that it has. */
export function unusableFiles(cluster: Cluster, host: string): Finding[] {
  const faults = runningRows(cluster, host).flatMap(({ machine, etcd, up }) =>
    up ? [programFault(machine, etcd), ...tlsFaults(cluster.facts, machine, etcd), ...lateFaults(machine, etcd)] : [],
  );
  const fix = `Put that back on ${host} before anything restarts etcd there, or rebuild the member: quorate apply replace -e member=${host}`;
  return [
    ...damagedConfigs(cluster, host),
    ...unique(faults).map((fault) =>
      blocker('config-damaged', host, `It runs, but would not start again: ${fault}`, fix),
    ),
  ];
}

export function hasWholeTlsFiles(facts: Facts, machine: HostFacts): boolean {
  return machine.etcd !== undefined && !tlsFaults(facts, machine, machine.etcd).some(Boolean);
}

function programFault({ programs }: HostFacts, { binary }: Installation): string | undefined {
  if (!binary || programs[binary]) return undefined;
  return programs[binary] === null ? `${binary} does not run` : `${binary} is missing`;
}

function tlsFaults(facts: Facts, machine: HostFacts, { settings }: Installation): (string | undefined)[] {
  const noCertificate = (path: string): string | undefined =>
    certsIn(machine, path).length === 0 ? `${path} is missing, or holds no whole certificate` : undefined;
  const pairs = leavesOf(settings).map(({ cert, key }) => {
    const keyId = machine.pki[key]?.keyId;
    if (!keyId) return `${key} is missing, or holds no whole key`;
    const matches = leafAt(facts, machine, cert)?.keyId === keyId;
    return noCertificate(cert) ?? (matches ? undefined : `${key} is not the key of ${cert}`);
  });
  return [...trustFilesOf(settings).map(noCertificate), ...pairs];
}
