import { join } from 'node:path';
import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';

/** Says how each call ended, as JSON. */
const PROGRAM = `const [library, hosts, ownPlaybook] = process.argv.slice(2);
const { apply, plan, Refusal } = await import(library);
const inventory = [hosts];
const ended = (work) => work.then(({ done, committed }) => ({ steps: done.length, committed }), (error) => (error instanceof Refusal ? error.message : String(error)));
const said = {};
const restart = await plan({ inventory, playbook: 'restart' });
said.withoutAllow = await ended(apply({ inventory, plan: restart }));
said.unconfirmed = await ended(apply({ inventory, plan: restart, allow: ['downtime'], confirm: () => false }));
const growth = await plan({ inventory });
const meanwhile = async () => {
  said.locked = await ended(apply({ inventory }));
  return true;
};
said.grown = await ended(apply({ inventory, plan: growth, confirm: meanwhile }));
said.stale = await ended(apply({ inventory, plan: growth }));
said.ownRole = await ended(apply({ inventory, playbook: ownPlaybook }));
said.idle = await ended(apply({ inventory }));
console.log(JSON.stringify(said));
`;
const ROLE = `export default { once: true, plan: (draft) => draft.add('restart-member', { host: 'etcd-2' }, 'it is asked for') };`;

describe('the library', () => {
  labTest('has the gates of the command line, runs a role of your own, and lets its program end', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts: hosts.slice(0, 1) });
    const inventory = lab.inventory({ etcd: hosts.slice(0, 1), new_etcd: hosts.slice(1) });
    const writer = await cluster.startWriter();
    lab.file('role.mjs', ROLE);
    const args = [
      lab.file('program.mjs', PROGRAM),
      join(PROJECT, 'dist/src/index.js'),
      inventory,
      lab.file('own.yml', 'roles: [./role.mjs]'),
    ];

    const { code, stdout, stderr } = await lab.exec(process.execPath, args);

    expect([code, stderr]).to.deep.equal([0, '']);
    const said = JSON.parse(stdout);
    expect(said.withoutAllow).to.include('risk downtime');
    expect(said.unconfirmed).to.include('Not confirmed');
    expect(said.locked).to.include('the lock is held');
    expect(said.grown.steps).to.be.above(10);
    expect(said.stale).to.include('stale');
    expect([said.ownRole, said.idle]).to.deep.equal([
      { steps: 1, committed: true },
      { steps: 0, committed: true },
    ]);
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    expect(await cluster.etcdctl(['lease', 'list'])).to.include('found 0 leases');
  });
});
