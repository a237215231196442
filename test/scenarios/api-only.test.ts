import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { builtInPlaybooks } from '../../src/planner/playbook.js';
import { planFor, type Spec, world } from '../support/world.js';
import { scenario } from './scenario.js';

const PLATFORMS = {
  k3s: { service: 'k3s.service', uneditable: { reason: 'run by k3s', directory: '/var/lib/rancher/k3s' } },
  RKE2: { service: 'rke2-server.service', uneditable: { reason: 'run by RKE2', directory: '/data' } },
  'Docker Compose': { service: 'etcd', uneditable: { reason: 'run by Docker Compose', directory: '/srv/etcd' } },
  process: { service: 'supervisor.service', uneditable: { reason: 'runs /usr/bin/etcd under supervisor.service' } },
};

/** A plain world in which `only`, or else every host, has such an etcd. */
function uneditable(platform: string, spec: Spec = {}, only?: string) {
  const { desired, facts } = world(spec);
  for (const { name, etcd } of facts.hosts) {
    if (etcd && name === (only ?? name))
      Object.assign(etcd, { platform, ...PLATFORMS[platform], files: [], binary: undefined });
  }
  return { desired, facts, cluster: interpret(desired, facts) };
}

function refuses(name: string, build, fix: RegExp, playbook = 'converge') {
  scenario(`api-only/${name}`, build, {
    playbook,
    status: true,
    check({ steps, findings }) {
      expect(steps).to.deep.equal([]);
      expect(findings[0]).to.include({ severity: 'blocker' });
      expect(findings[0].fix).to.match(fix);
    },
  });
}

const third = (...faults) => ({ faults: { 'etcd-3': faults } });
const JOINER: Spec = { faults: { 'etcd-4': 'new' } };

describe('members that quorate cannot edit', () => {
  refuses('k3s-join', () => uneditable('k3s', JOINER), /SERVER:6443/, 'scaleup');
  refuses('k3s-retire', () => uneditable('k3s', third('retired')), /kubectl delete node/, 'scaledown');
  refuses('k3s-moved', () => uneditable('k3s', third('moved')), /found a new cluster.*--cluster-reset/);
  refuses('k3s-expiring', () => uneditable('k3s', third('expiring')), /k3s certificate rotate/);
  refuses('k3s-restore', () => uneditable('k3s'), /--cluster-reset-restore-path/, 'restore');
  refuses(
    'rke2-replace',
    () => uneditable('RKE2', { vars: { member: 'etcd-3' } }),
    /\/data\/server\/db.*:9345/,
    'replace',
  );
  refuses('compose-join', () => uneditable('Docker Compose', JOINER), /member add.*\/srv\/etcd.*up -d etcd/);
  refuses('compose-gone', () => uneditable('Docker Compose', third('reinstalled')), /Start it on etcd-3/);
  refuses('process-dead', () => uneditable('process', third('commented-out', 'powered-off')), /member remove/);
  refuses('one-of-three', () => uneditable('process', JOINER, 'etcd-2'), /member add/);
  refuses(
    'on-a-joiner',
    () => uneditable('k3s', { faults: { 'etcd-4': 'stale' } }, 'etcd-4'),
    /uninstall that etcd on etcd-4/,
  );

  const FAULTS = [
    'new',
    'stale',
    'joining',
    'stopped',
    'wiped',
    'reinstalled',
    'moved',
    'retired',
    'expired',
    'powered-off',
  ];
  const UPKEEP = ['download-snapshot', 'try-restore', 'defragment-member'];
  for (const platform of Object.keys(PLATFORMS)) {
    it(`${platform}: whatever is wrong, no playbook plans more than a backup, its trial or a defragmentation`, () => {
      const vars = { dest: '/backup.db', member: 'etcd-3' };
      for (const [i, fault] of FAULTS.entries()) {
        const faults = { [i < 3 ? 'etcd-4' : 'etcd-3']: fault };
        for (const only of [undefined, 'etcd-1']) {
          const { cluster } = uneditable(platform, { faults, vars }, only);
          cluster.facts.operator = { snapshot: { path: '/backup.db', bytes: 2e7, sha256: 'ab' } };
          const kinds = builtInPlaybooks().flatMap((name) => planFor(cluster, name).steps.map(({ kind }) => kind));
          expect(kinds, fault).to.include('download-snapshot');
          expect(
            kinds.filter((kind) => !UPKEEP.includes(kind)),
            fault,
          ).to.deep.equal([]);
        }
      }
    });
  }

  it('are backed up where a read proves quorum, though the other members cannot be asked', () => {
    const { desired, facts } = uneditable('Docker Compose', { vars: { dest: '/backup.db' } });
    facts.answers = facts.answers.slice(0, 1);
    expect(planFor(interpret(desired, facts), 'backup').steps).to.have.length(1);
  });
});
