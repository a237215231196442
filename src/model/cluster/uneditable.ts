// Members whose layout quorate cannot edit, and which it looks after through etcd's API alone.

import type { HostFacts } from '../facts/facts.js';
import type { HostRow, Row } from './cluster.js';

/** One such member is enough to keep quorate from changing any: a join or a new CA would have to reach it too. */
export function uneditableRows(rows: Row[]): HostRow[] {
  return rows.filter((row): row is HostRow => isUneditable(row.machine) && !row.foreign);
}

function isUneditable(machine: HostFacts | undefined): boolean {
  return machine?.etcd?.uneditable !== undefined;
}

export function withUneditable(rows: Row[]): Row[] {
  if (uneditableRows(rows).length === 0) return rows;
  return rows.map((row): Row => {
    const { verdict, machine, member } = row;
    if (verdict === 'healthy') return { ...row, detail: row.detail || (machine?.etcd?.uneditable?.reason ?? '') };
    if (verdict === 'unlisted' || verdict === 'orphaned') {
      const fix = `Add its host to [etcd]. A host with several members is listed once for each, as in: ${row.name} ansible_host=HOST etcd_member_name=${row.name}`;
      // From the host, a member on a container network looks dead whether or not it is.
      const hidden = rows.some((other) => other.machine?.etcd?.uneditable?.ownNetwork) && !row.answer;
      return hidden ? { ...row, verdict: 'unlisted', detail: 'not in the inventory', dead: false, fix } : row;
    }
    // Only a process shows where such a member keeps its data.
    if (verdict !== 'wiped' || !member || machine?.etcd) return row;
    const fix = `Start it on ${row.name} as the others are started. If its data is gone, see how to rebuild it: quorate plan replace -e member=${row.name}`;
    return { ...row, verdict: 'unknown', detail: 'runs no etcd, and its data was not found', fix };
  });
}
