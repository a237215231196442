import { RESTORE_TOOL } from '../../src/steps/unpack-snapshot.js';
import { type Spec, world } from './world.js';

export const SNAPSHOT = { path: '/backups/etcd.db', bytes: 20_000_032, sha256: 'ab'.repeat(32) };
const ARCHIVE = { path: '/tmp/etcd.tar.gz', version: '3.5.25', arch: 'x86_64', entries: { etcd: 'etcd' }, sha256: '' };

/** A world whose operator has a snapshot and a release archive, and whose hosts have the tool to restore it. */
export function rebuildWorld(spec: Spec, { tool = true, bump = true, snapshot = {}, archive = {} } = {}) {
  const { desired, facts } = world(spec);
  facts.operator = { snapshot: { ...SNAPSHOT, ...snapshot }, archive: { ...ARCHIVE, ...archive } };
  const help = `${RESTORE_TOOL} --help`;
  for (const machine of facts.hosts) machine.checks = { [help]: tool, [`${help} 2>&1 | grep -q bump-revision`]: bump };
  return { desired, facts };
}
