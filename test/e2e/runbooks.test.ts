import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { type Cluster, type Host, installCluster, type Lab, labTest } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';
import { blocksOf } from '../support/manual.js';
import { DESK, type } from './reader.js';
import { acceptsCa } from './tls-support.js';

const PAGE = 'docs/runbooks.md';

/** Types the commands under a heading, with the inventory that stands there, or else the one from before. */
async function follow(lab: Lab, heading: string) {
  const under = (language: string) => blocksOf(PAGE, language).filter((block) => block.heading === heading);
  for (const { text } of under('ini')) lab.file(`${DESK}/hosts`, text);
  expect(under('sh'), heading).not.to.be.empty;
  for (const { text } of under('sh')) await type(lab, text, { ANSIBLE_REMOTE_USER: 'admin' });
}

interface Scene {
  lab: Lab;
  cluster: Cluster;
  hosts: Host[];
}

/** What has happened before a runbook is needed, which hosts vote afterwards, and what else must then hold. */
interface Case {
  before?(scene: Scene): unknown;
  voters?: number[];
  after?(scene: Scene): unknown;
}

const idOf = async ({ cluster, hosts }: Scene, index: number) => (await cluster.status(hosts[index])).id;
let earlier: unknown;

/** Each list is played in turn on one cluster of three. */
const STORIES: Record<string, Case>[] = [
  {
    Runbooks: {},
    'A member is down': { before: ({ hosts }) => hosts[2].sh('systemctl stop etcd') },
    "A member's data is damaged": {
      before: async (scene) => (earlier = await idOf(scene, 1)),
      after: async (scene) => expect(await idOf(scene, 1)).to.not.equal(earlier),
    },
    "A member's address has changed": { before: ({ hosts }) => hosts[2].readdress('192.0.2.77') },
    'Add hosts': {
      before: async ({ lab, hosts }) => hosts.push(...(await lab.addHosts('etcd-4', 'etcd-5'))),
      voters: [0, 1, 2, 3, 4],
    },
    'Retire a member': {},
    'A host is gone': {
      before: ({ hosts }) => Promise.all([hosts[2].powerOff(), hosts[3].reinstall()]),
      voters: [0, 1, 3],
    },
    'Reading these plans without a cluster': {
      before: ({ lab }) => symlinkSync(join(PROJECT, 'inventory'), join(lab.dir, DESK, 'inventory')),
      voters: [0, 1, 3],
    },
  },
  {
    'Change a setting': {
      after: async ({ hosts }) => expect(await hosts[2].read('/etc/etcd/etcd.conf')).to.include('=8589934592'),
    },
    'Move or rename a member': {
      before: ({ hosts }) => hosts[0].sh('mkdir /srv/ssd'),
      after: async ({ cluster }) => expect((await cluster.members()).map(({ name }) => name)).to.include('db-1'),
    },
    'The first master is lost': {
      before: ({ hosts }) => hosts[0].reinstall(),
      after: async ({ lab, hosts, cluster }) => expect(await acceptsCa(lab, hosts, cluster.ca)).to.not.include(true),
    },
  },
  {
    'Certificates expire': {
      before: ({ cluster }) => cluster.reissueCertificates(1),
      after: ({ hosts }) => hosts[1].sh('test $(find /etc/etcd -name "server.crt.quorate-*" | wc -l) = 2'),
    },
    'Replace the CA': {
      after: async ({ lab, hosts, cluster }) => expect(await acceptsCa(lab, hosts, cluster.ca)).to.not.include(true),
    },
  },
];

describe('the runbooks', () => {
  it('have no command that is left untried', () => {
    const tried = [...STORIES.flatMap(Object.keys), 'The database is full'];
    expect([...new Set(blocksOf(PAGE, 'sh').map(({ heading }) => heading))]).to.have.members(tried);
  });

  for (const story of STORIES) {
    labTest(`work as they are typed: ${Object.keys(story).join('; ')}`, async (lab) => {
      const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
      const cluster = await installCluster(lab, { hosts: [...hosts] });
      const writer = await cluster.startWriter();
      const scene = { lab, cluster, hosts };
      lab.file(`${DESK}/hosts`, '[etcd]\netcd-[1:3]\n');
      for (const [heading, { before, voters = [0, 1, 2], after }] of Object.entries(story)) {
        await before?.(scene);
        await follow(lab, heading);
        await cluster.assertHealthy(voters.map((index) => hosts[index]));
        await after?.(scene);
      }
      expect(await writer.stop()).to.include({ lost: 0 });
    });
  }

  labTest('work as they are typed: The database is full', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, settings: { 'quota-backend-bytes': 8_000_000 } });
    const writer = await cluster.startWriter();
    const input = 'x'.repeat(1_000_000);
    while ((await cluster.tryEtcdctl(['put', 'large'], { input })).code === 0);
    expect(await cluster.etcdctl(['alarm', 'list'])).to.include('NOSPACE');
    lab.file(`${DESK}/hosts`, '[etcd]\netcd-[1:3]\n');
    await follow(lab, 'The database is full');
    expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');
    await cluster.etcdctl(['put', 'again', 'written']);
    expect(await writer.stop()).to.include({ lost: 0 });
  });
});
