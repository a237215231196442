import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { isBlocked } from '../../src/model/plan.js';
import { after, told } from '../support/random-worlds.js';
import { planFor, world } from '../support/world.js';

describe('a cluster that only hosts in [new_etcd] hold', () => {
  const faults = { 'etcd-1': 'wiped', 'etcd-2': 'foreign' };

  for (const playbook of ['converge', 'scaleup', 'replace']) {
    it(`is not taken up by ${playbook} if nothing ties it to [etcd]`, () => {
      const plan = planFor(world({ members: 1, faults, vars: { member: 'etcd-1' } }).cluster, playbook);
      expect(plan.steps).to.deep.equal([]);
      expect(plan.findings[0].fix).to.include('-e etcd_cluster_id=cdf818194e3a8c32');
    });
  }

  it('is taken up once it is pinned', () => {
    const plan = planFor(world({ members: 1, faults, vars: { etcd_cluster_id: 'cdf818194e3a8c32' } }).cluster);
    expect(told(plan)).to.include('etcd-1: promote to voter');
  });

  it('gets its lost first host back, from any step, if those hosts joined it', () => {
    const { desired, facts } = world({ members: 3, caKeyOn: ['etcd-2'], faults: { 'etcd-1': 'reinstalled' } });
    for (const host of desired.hosts) host.established = host.name === 'etcd-1';
    const cluster = interpret(desired, facts);
    const { steps } = planFor(cluster);
    expect(steps.map(({ kind }) => kind)).to.include.members(['remove-member', 'promote-member']);
    for (const done of steps.keys()) expect(isBlocked(planFor(after(cluster, steps.slice(0, done))))).to.equal(false);
  });
});
