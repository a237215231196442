import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { installBinaries, installCluster, labTest } from '../lab/index.js';
import { apply, expectSettled, quorate, untouched } from './support.js';

const PLAYBOOK = `name: Join, between commands of our own
roles:
  - role: command
    hosts: new_etcd
    vars: { run: cp /root/ticket /root/admitted, unless: test -e /root/admitted }
  - etcd_join
  - role: command
    hosts: new_etcd
    vars: { run: echo "$QUORATE_HOST" >> balancer.txt, where: operator }
`;

describe('a playbook of your own', () => {
  labTest('runs its commands in order, stops at one that fails, and skips one that is done', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const cluster = await installCluster(lab, { hosts: [first] });
    await installBinaries(joiner);
    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner] });
    const playbook = lab.file('join.yml', PLAYBOOK);
    const plan = async () => (await quorate(lab, 0, ['plan', playbook, '-i', inventory])).stdout;
    const writer = await cluster.startWriter();

    expect(await untouched(hosts, plan)).to.include('run: cp /root/ticket');
    const failed = await quorate(lab, 1, ['apply', playbook, '-i', inventory, '--yes']);
    expect(failed.stderr).to.include('etcd-2: the command failed (exit 1)').and.include('No such file');
    expect(await cluster.members()).to.have.length(1);

    await joiner.write('/root/ticket', '');
    await apply(lab, inventory, playbook);

    expect(readFileSync(`${lab.dir}/balancer.txt`, 'utf8')).to.equal('etcd-2\n');
    expect(await plan()).to.not.include('run: cp /root/ticket');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
