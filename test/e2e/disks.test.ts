import { expect } from 'chai';
import { type Host, installBinaries, installCluster, type Lab, labTest, waitFor } from '../lab/index.js';
import { apply, quorate } from './support.js';

const DATA_DIR = '/var/lib/etcd';

async function factsOf(lab: Lab, inventory: string) {
  return JSON.parse((await quorate(lab, 0, ['facts', '-i', inventory])).stdout);
}

describe('the member list on the disks', () => {
  for (const version of ['3.5', '3.4', '3.2']) {
    labTest(`is what etcdctl listed on ${version}, after a promotion and a removal`, async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const [first, second, joiner] = hosts;
      const cluster = await installCluster(lab, { hosts: [first, second], version });
      // Before 3.5, a database has no applied index until a key is written.
      await cluster.etcdctl(['put', 'early', 'value']);
      await installBinaries(joiner, version);
      await apply(lab, lab.inventory({ etcd: [first, second], new_etcd: [joiner] }));
      const removed = (await cluster.status(second)).id;
      const succeeds = (...args: string[]) =>
        waitFor(args.join(' '), async () => (await cluster.tryEtcdctl(args, { on: first })).code === 0 || undefined);
      await succeeds('member', 'remove', removed);
      if (version !== '3.2')
        await succeeds('member', 'add', 'late', '--learner', '--peer-urls=https://192.0.2.99:2380');
      await succeeds('put', 'key', 'value');
      const members = (await cluster.members({ on: first }))
        .map(({ id, name, peerURLs, clientURLs, isLearner }) => ({
          id,
          name,
          peerUrls: peerURLs,
          clientUrls: clientURLs,
          learner: isLearner,
        }))
        .sort((a, b) => (a.id < b.id ? -1 : 1));
      // etcd 3.5.16 keeps each member as it was added: a joiner has no name yet, and none has client URLs.
      const asAdded = members.map((each) => ({ ...each, clientUrls: [], name: each.name.replace(joiner.name, '') }));
      const expected = { members: version === '3.5' ? asAdded : members, removed: [removed] };
      const inventory = lab.inventory({ etcd: [first], broken_etcd: [joiner], retired_etcd: [second] });
      const look = async () => {
        const facts = await factsOf(lab, inventory);
        return (host: Host) => {
          const site = facts.hosts.find(({ name }) => name === host.name);
          return { ...site.disks[DATA_DIR], appliedIndex: site.appliedIndex, running: site.etcd.running };
        };
      };

      const withQuorum = await look();
      expect(withQuorum(first)).to.include({ unpacked: false }).and.not.have.property('stored');
      expect(withQuorum(second).stored.members.map(({ id }) => id)).to.include(members.find((each) => each.name).id);
      expect(withQuorum(second).appliedIndex).to.be.above(0);

      // A process that is frozen has its database open, and answers nothing.
      await joiner.sh('systemctl stop etcd');
      await first.sh(`systemctl kill -s STOP etcd; mkdir -p ${DATA_DIR}/quorate-restore/member`);
      const without = await look();
      expect(without(first)).to.include({ running: true, unpacked: true });
      for (const host of [first, joiner]) {
        expect(without(host).stored, host.name).to.deep.equal(expected);
        expect(without(host).appliedIndex).to.be.above(without(second).appliedIndex);
      }
    });
  }
});
