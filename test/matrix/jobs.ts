import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { expect } from 'chai';
import { acceptsCa, expectRenewed, servedByAll } from '../e2e/tls-support.js';
import { type KeyPair, type Writer, waitFor } from '../lab/index.js';
import type { Subject } from './subject.js';

/** One job on one layout. */
export interface Cell {
  subject: Subject;
  /** It writes from before the job until after it. */
  writer: Writer;
  /** The job's own run of quorate, which is the one that may be refused. */
  apply(...playbookAndFlags: string[]): Promise<void>;
}

export interface Job {
  /** The members that it begins with. It ends with three. */
  founders: 1 | 3;
  /** It damages the cluster before quorate runs, so after a refusal the cluster is still damaged. */
  strikes?: boolean;
  /** Whether writes may fail. Acknowledged ones must stay all the same, unless the job `rewinds`. */
  outage?(subject: Subject): boolean;
  /** It may lose the writes of a certain time, and checks the others itself. */
  rewinds?: boolean;
  run(cell: Cell): Promise<void>;
}

const NEW_ADDRESS = '192.0.2.101';

const idsOf = ({ cluster, hosts }: Subject) => Promise.all(hosts.map(async (host) => (await cluster.status(host)).id));
const rebuildRisks = (subject: Subject) => ['--allow', subject.hasLearners ? 'data-loss' : 'data-loss,downtime'];
const keyKind = ({ publicKey }: X509Certificate) => [publicKey.asymmetricKeyType, publicKey.asymmetricKeyDetails];
const signedBy = (ca: KeyPair) => (leaf: X509Certificate) => leaf.verify(new X509Certificate(ca.cert).publicKey);

/** Runs `work`, after which both ports of each member show a new certificate like the old one. Gives those. */
async function expectReissued({ lab, hosts, ca }: Subject, work: () => Promise<void>): Promise<X509Certificate[]> {
  const before = ca && (await servedByAll(lab, hosts));
  await work();
  if (!before) throw new Error('quorate claims to have replaced the certificates of a cluster that has no CA');
  const after = await servedByAll(lab, hosts);
  after.forEach((leaf, index) => {
    expectRenewed(before[index], leaf);
    expect(keyKind(leaf), `the key of ${leaf.subject}`).to.deep.equal(keyKind(before[index]));
  });
  return after;
}

/** Every member holds the `earlier` keys, and those that the writer gets acknowledged from now on. */
async function expectKeptAroundRewind({ subject: { cluster, hosts }, writer }: Cell, earlier: string[]): Promise<void> {
  await cluster.assertHealthy(hosts);
  const { length } = await writer.acknowledged();
  const later = await waitFor('the writer to go on', async () => {
    const keys = (await writer.acknowledged()).slice(length);
    return keys.length > 0 ? keys : undefined;
  });
  for (const on of hosts) {
    const stored = await cluster.etcdctl(['get', '/lab/', '--prefix', '--keys-only'], { on });
    expect(stored.split('\n'), `the keys on ${on.name}`).to.include.members([...earlier, ...later]);
  }
}

/** In the order in which they run. The first host is the one that keeps the installer's own files. */
export const JOBS = {
  grow: {
    founders: 1,
    outage: (subject) => !subject.hasLearners,
    async run({ subject, apply }) {
      const { cluster, hosts, setup } = subject;
      const founder = await cluster.status(hosts[0]);
      await apply(...(subject.hasLearners ? [] : ['--allow', 'downtime']));
      await cluster.assertHealthy(hosts);
      for (const host of hosts) {
        expect(await cluster.status(host)).to.include({ clusterId: founder.clusterId, version: founder.version });
      }
      const names = (await cluster.members()).map((member) => member.name);
      expect(new Set(names).size, `${names}`).to.equal(hosts.length);
      if (setup.joinerName) expect(names).to.have.members(hosts.map(setup.joinerName));
    },
  },

  replace: {
    founders: 3,
    async run({ subject, apply }) {
      const before = await idsOf(subject);
      await apply('replace', '-e', `member=${subject.inventoryName(subject.hosts[1])}`);
      const kept = (await idsOf(subject)).map((id) => before.includes(id));
      expect(kept, 'which members kept their ID').to.deep.equal([true, false, true]);
    },
  },

  address: {
    founders: 3,
    strikes: true,
    async run({ subject, apply }) {
      const { cluster, hosts } = subject;
      const [moved] = hosts;
      const before = await idsOf(subject);
      await moved.readdress(NEW_ADDRESS);
      await apply();
      await cluster.assertHealthy(hosts);
      expect(await idsOf(subject)).to.deep.equal(before);
      const member = (await cluster.members()).find(({ id }) => id === before[0]);
      for (const url of [...(member?.peerURLs ?? []), ...(member?.clientURLs ?? [])]) {
        expect(new URL(url).hostname).to.be.oneOf([NEW_ADDRESS, moved.name]);
      }
    },
  },

  renew: {
    founders: 3,
    async run({ subject, apply }) {
      const leaves = await expectReissued(subject, () => apply('redeploy-certificates'));
      expect(leaves.map(signedBy(subject.ca as KeyPair)), 'which are from the same CA').to.not.include(false);
    },
  },

  'redeploy-ca': {
    founders: 3,
    async run({ subject, apply }) {
      const { lab, hosts, ca } = subject;
      if (ca) expect(await acceptsCa(lab, hosts, ca), 'the CA, beforehand').to.not.include(false);
      // The writer is a client that no inventory lists.
      const leaves = await expectReissued(subject, () => apply('redeploy-ca', '--allow', 'unmanaged-clients'));
      expect(leaves.map(signedBy(ca as KeyPair)), 'which are from the old CA').to.not.include(true);
      expect(await acceptsCa(lab, hosts, ca as KeyPair), 'the old CA').to.not.include(true);
    },
  },

  restore: {
    founders: 3,
    outage: () => true,
    rewinds: true,
    async run(cell) {
      const { subject, writer, apply } = cell;
      const { cluster, hosts, lab } = subject;
      const file = join(lab.dir, 'backup.db');
      const saved = await writer.acknowledged();
      await cluster.etcdctl(['put', 'restored', 'before the backup']);
      // A read makes each member apply the write, so any of them may give the snapshot.
      for (const on of hosts) await cluster.etcdctl(['get', 'restored'], { on });
      await subject.apply(['backup', '-e', `dest=${file}`]);
      await cluster.etcdctl(['put', 'restored', 'after the backup']);

      await apply('restore', '-e', `snapshot=${file}`, ...rebuildRisks(subject));
      await expectKeptAroundRewind(cell, saved);
      for (const on of hosts)
        expect(await cluster.etcdctl(['get', 'restored'], { on })).to.include('before the backup');
    },
  },

  'recover-quorum': {
    founders: 3,
    strikes: true,
    outage: () => true,
    rewinds: true,
    async run(cell) {
      const { subject, writer, apply } = cell;
      const { cluster, hosts, setup } = subject;
      const [survivor, ...lost] = hosts;
      const { clusterId } = await cluster.status(survivor);
      const committed = await writer.acknowledged();
      // etcd writes down what is committed only along with a later entry.
      for (const value of ['one', 'two']) await cluster.etcdctl(['put', 'later', value], { on: survivor });

      // The survivor boots without quorum, so it serves nothing, and all must be read from its disk.
      await Promise.all(hosts.map((host) => host.powerOff()));
      await Promise.all([
        survivor.powerOn(),
        ...lost.map((host) => host.reinstall().then(() => setup.prepare?.(host))),
      ]);
      await waitFor("the survivor's etcd to start", () => survivor.etcdProcesses().length > 0);

      await apply('recover-quorum', ...rebuildRisks(subject));
      await expectKeptAroundRewind(cell, committed);
      expect((await cluster.status(survivor)).clusterId).to.equal(clusterId);
    },
  },
} satisfies Record<string, Job>;

export type JobName = keyof typeof JOBS;
export const JOB_NAMES = Object.keys(JOBS) as JobName[];
