import { expect } from 'chai';
import fc from 'fast-check';
import { commentLines, hostLine, varLines } from '../../../src/inventory/formats/write-ini.js';
import { failure, list, load } from './support.js';

describe('a list of hosts in place of an inventory', () => {
  it('is listed as Ansible lists it', async () => {
    const listed = await list({}, { inventory: [' a , b:2222,,[2001:db8::1]:23,2001:db8::2'] });
    expect(listed.ungrouped.hosts).to.deep.equal(['a', 'b', '2001:db8::1', '2001:db8::2']);
    expect(listed._meta.hostvars).to.deep.equal({ b: { ansible_port: 2222 }, '2001:db8::1': { ansible_port: 23 } });
  });

  it('names the members, however long it is, and has no group_vars', async () => {
    const names = ['c', 'a', 'b'].map((letter) => letter.repeat(100));
    const files = { 'group_vars/all': 'ansible_port: 23' };
    const { desired, connections } = await load(files, { inventory: [names.join()], user: 'ops' });
    expect(desired.hosts.map(({ groups }) => groups.join())).to.deep.equal(Array(3).fill('all,etcd'));
    expect(desired.firstEtcdHost).to.equal(names[0]);
    expect(connections.get(names[0])).to.deep.equal({ name: names[0], address: names[0], user: 'ops', sshArgs: [] });
  });

  it('adds no member to an inventory that has groups', async () => {
    const { desired } = await load('[etcd]\na', { inventory: ['hosts', 'b,'] });
    expect(desired.hosts.map(({ name }) => name)).to.deep.equal(['a']);
  });

  it('gives way to a file of that name', async () => {
    const { desired } = await load({ 'a,b': '[etcd]\nc' }, { inventory: ['a,b'] });
    expect(desired.hosts.map(({ name }) => name)).to.deep.equal(['c']);
  });

  it('is told from a mistake', async () => {
    expect(await failure(load({}, { inventory: ['etcd-1'] }))).to.include('-i etcd-1,');
    expect(await failure(load({}, { inventory: ['sites/a,b'] }))).to.include('no such inventory');
    expect(await failure(load({}, { inventory: [','] }))).to.include('no host is in');
    expect(await failure(load({}, { inventory: ['-oProxyCommand,'] }))).to.include('cannot be the name of a host');
  });
});

describe('a written INI inventory', () => {
  it('reads back as the values that were given', async () => {
    const text = fc.oneof(
      fc.string(),
      fc.constantFrom('True', '007', '1e5', '10.0.0.1', "-o 'A b' #c", 'a\\b', 'a\nb', 'é'),
    );
    const value = fc.oneof(
      text,
      fc.nat(),
      fc.boolean(),
      fc.array(fc.record({ name: text }, { noNullPrototype: true })),
    );
    await fc.assert(
      fc.asyncProperty(value, text, async (given, remark) => {
        const lines = ['[etcd]', hostLine('a', { own: given }), ...commentLines(`${remark}\rb\nc`), '[all:vars]'];
        const listed = await list([...lines, ...varLines({ shared: given })].join('\n'));
        expect(listed._meta.hostvars).to.deep.equal({ a: { own: given, shared: given } });
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});
