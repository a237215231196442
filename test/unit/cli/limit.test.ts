import { expect } from 'chai';
import { loadInventory } from '../../../src/inventory/index.js';
import { desiredFor, readPlan } from '../../../src/planner/plan-file.js';
import { world } from '../../support/world.js';
import { cli, file, offline } from './support.js';

describe('--limit on the command line', () => {
  const three = offline(world());

  it('narrows a rolling playbook, and stays in the saved plan', async () => {
    const out = file('');
    const { code, stderr } = await cli('plan', 'restart', '-l', 'etcd,!etcd-2', '--out', out, ...three);
    expect(code, stderr).to.equal(0);
    const saved = await readPlan(out);
    expect(saved.steps.map(({ host }) => host)).to.deep.equal(['etcd-3', 'etcd-1']);

    const applied = async (limit) =>
      desiredFor(saved, (await loadInventory({ inventory: [three[1]], extraVars: [], limit })).desired).limit;
    expect(await applied(undefined)).to.deep.equal(['etcd-1', 'etcd-3']);
    expect(await applied('etcd-3,etcd-1')).to.deep.equal(['etcd-1', 'etcd-3']);
    expect(await applied('etcd-1').catch(({ message }) => message)).to.include('not made with this --limit');
  });

  it('is refused by a playbook that works on the whole cluster, which names those that take it', async () => {
    const { code, stderr } = await cli('plan', '--limit', 'etcd-1', ...three);
    expect(code).to.equal(1);
    expect(stderr).to.match(/converge works on the cluster as a whole.*reboot.*restart.*rolling/s);
  });
});
