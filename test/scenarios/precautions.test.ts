import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { planFor, world } from '../support/world.js';

function warnings(playbook, faults = {}, active = true) {
  const { desired, facts } = world({ members: 3, masters: ['master-1', 'master-2'], faults });
  const precaution = { message: 'It is delicate', fix: 'Pause it.' };
  for (const client of facts.hosts.flatMap((machine) => machine.clients)) Object.assign(client, { precaution, active });
  const { steps, findings } = planFor(interpret(desired, facts), playbook);
  expect(steps).not.to.be.empty;
  return findings.filter(({ message }) => message === precaution.message).map(({ severity }) => severity);
}

describe("a client's precaution", () => {
  for (const [playbook, faults] of [['restart'], ['defrag'], ['redeploy-ca'], ['converge', { 'etcd-3': 'retired' }]]) {
    it(`is one warning in ${playbook}, which takes away a member that serves`, () => {
      expect(warnings(playbook, faults)).to.deep.equal(['warning']);
    });
  }

  for (const faults of [{ 'etcd-4': 'new' }, { 'etcd-3': 'wiped' }, { 'etcd-3': 'moved' }, { 'etcd-3': 'stopped' }]) {
    it(`is left out for a host that is ${Object.values(faults)}`, () => {
      expect(warnings('converge', faults)).to.deep.equal([]);
    });
  }

  it('is left out where the client is stopped', () => {
    expect(warnings('restart', {}, false)).to.deep.equal([]);
  });
});
