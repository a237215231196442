import { expect } from 'chai';
import type { Facts, HostFacts } from '../../src/model/facts/facts.js';
import { STATE_DIR } from '../../src/model/facts/intent.js';
import { idOf, planFor, world } from '../support/world.js';
import { plans } from './outcome.js';

describe('backup', () => {
  const playbook = 'backup';
  const steps = ['download-snapshot etcd-2'];
  plans('backups/directory', { vars: { dest: '/backups/', keep: 14 } }, { playbook, steps });
  plans('backups/standard-output', { vars: { dest: '-' } }, { playbook, steps });

  it('takes keep only with a directory', () => {
    for (const dest of ['-', '/etcd.db'])
      expect(() => planFor(world({ vars: { dest, keep: 3 } }).cluster, playbook)).to.throw('keep is for a directory');
  });
});

describe('verify-backup', () => {
  const playbook = 'verify-backup';
  const withFile = (problem?: string) => (_: unknown, facts: Facts) => {
    facts.operator = { snapshot: { path: '/etcd.db', bytes: 1e9, sha256: 'ab', problem } };
  };
  const cramped =
    (...names: string[]) =>
    (machine: (name: string) => HostFacts, facts: Facts) => {
      withFile()(machine, facts);
      for (const name of names) machine(name).disks[STATE_DIR] = { freeBytes: 2e9 };
    };
  const on = (host: string, tweak = cramped()) => ({ playbook, tweak, steps: [`try-restore ${host}`] });

  plans('backups/trial-on-a-follower', {}, on('etcd-2'));
  plans('backups/trial-on-a-chosen-host', { vars: { member: 'etcd-1' } }, on('etcd-1'));
  plans('backups/trial-without-quorum', { faults: { 'etcd-2': 'powered-off', 'etcd-3': 'stopped' } }, on('etcd-3'));
  plans('backups/trial-where-there-is-room', {}, on('etcd-3', cramped('etcd-2')));
  plans(
    'backups/trial-without-room',
    {},
    { playbook, tweak: cramped('etcd-1', 'etcd-2', 'etcd-3'), blocked: /Free disk/ },
  );
  plans('backups/trial-of-a-damaged-file', {}, { playbook, tweak: withFile('it is cut short'), blocked: /cut short/ });
});

describe('defrag, told to skip members', () => {
  /** Of 20 MB, etcd-2 would gain 1 and the others 10. */
  const defragmented = (vars: object, { version = '3.5.16', full = false } = {}) => {
    const { cluster } = world({ vars, version });
    for (const answer of cluster.facts.answers) {
      if (answer.memberId === idOf('etcd-2')) answer.dbBytesInUse = 19e6;
      if (full) answer.alarms = [{ alarm: 'NOSPACE', memberId: idOf('etcd-1') }];
    }
    return planFor(cluster, 'defrag').steps.flatMap(({ kind, host }) => (kind === 'defragment-member' ? [host] : []));
  };

  it('skips those below either limit, and none at it', () => {
    expect(defragmented({})).to.have.length(3);
    expect(defragmented({ etcd_defrag_min_percent: 5, etcd_defrag_min_mb: 1 })).to.have.length(3);
    expect(defragmented({ etcd_defrag_min_percent: 6 })).to.deep.equal(['etcd-3', 'etcd-1']);
    expect(defragmented({ etcd_defrag_min_mb: 2 })).to.deep.equal(['etcd-3', 'etcd-1']);
    expect(defragmented({ etcd_defrag_min_percent: 5, etcd_defrag_min_mb: 11 })).to.deep.equal([]);
  });

  it('skips none under NOSPACE, or where etcd does not tell the gain', () => {
    expect(defragmented({ etcd_defrag_min_percent: 99 }, { full: true })).to.have.length(3);
    expect(defragmented({ etcd_defrag_min_percent: 99 }, { version: '3.3.15' })).to.have.length(3);
  });

  plans(
    'backups/defrag-skipped',
    { vars: { etcd_defrag_min_mb: 100 } },
    { playbook: 'defrag', never: ['defragment-member'], warns: /lower etcd_defrag_min_mb/ },
  );
});
