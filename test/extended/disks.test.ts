import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { apply, quorate } from '../e2e/support.js';
import { type Host, installBinaries, installCluster, type Lab, labTest, waitFor } from '../lab/index.js';

const DATA_DIR = '/var/lib/etcd';

async function factsOf(lab: Lab, inventory: string) {
  return JSON.parse((await quorate(lab, 0, ['facts', '-i', inventory])).stdout);
}

describe('the member list on the disks', () => {
  for (const version of ['3.7', '3.5', '3.4', '3.2']) {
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
          const machine = facts.hosts.find(({ name }) => name === host.name);
          return { ...machine.disks[DATA_DIR], appliedIndex: machine.appliedIndex, running: machine.etcd.running };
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

describe('recover-quorum on a survivor whose disks are full', () => {
  const RECOVER = ['recover-quorum', '--allow', 'data-loss,downtime'];
  const FORCED_PROCESSES = "grep -las 'force-new-cluste[r]' /proc/[0-9]*/cmdline || :";

  labTest('names a full data disk, leaves no etcd behind, and needs no temporary directory', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [survivor, lost] = hosts;
    await survivor.mountSmallDisk(DATA_DIR, 400);
    const cluster = await installCluster(lab, { hosts });
    await cluster.etcdctl(['put', 'key', 'kept']);
    await lost.sh(`systemctl stop etcd; rm -r ${DATA_DIR}/member`);
    const inventory = lab.inventory({ etcd: hosts });
    const failure = async () => {
      const { output } = await quorate(lab, 1, ['apply', ...RECOVER, '-i', inventory, '--yes']);
      expect(await survivor.sh(FORCED_PROCESSES)).to.equal('');
      expect(await survivor.exists(`${DATA_DIR}/quorate-force`)).to.equal(false);
      expect(output).to.include('Free some disk space on etcd-1').and.include(`% ${DATA_DIR}`);
      return output;
    };

    // The disk fills once the plan is under way: first as the data is copied, and then just after.
    const fill = `cat /dev/zero >${DATA_DIR}/filler 2>/dev/null`;
    const onCopy = (script: string) =>
      survivor.write(
        '/usr/local/bin/cp',
        `#!/bin/sh\ncase "$*" in *--sparse*) ${script}; exit 0;; esac\nexec /bin/cp "$@"\n`,
        {
          mode: 0o755,
        },
      );
    await onCopy(`${fill}; exec /bin/cp "$@"`);
    expect(await failure()).to.include('keep a copy of the data');
    expect(await survivor.sh(`ls ${DATA_DIR}`)).not.to.include('member.quorate-');
    await survivor.sh(`rm ${DATA_DIR}/filler`);

    await survivor.sh('rm /usr/local/bin/cp');
    const runuser = (await survivor.sh('command -v runuser')).trim();
    const fullEtcd = `#!/bin/sh\n${fill}\nexec ${runuser} "$@"\n`;
    await survivor.write('/usr/local/sbin/runuser', fullEtcd, { mode: 0o755 });
    // With room set aside in its log, etcd might not notice that the disk is full.
    await survivor.sh(`cd ${DATA_DIR}/member/wal; rm -f *.tmp
for wal in *.wal; do cp -p --sparse=always $wal /root/wal; mv /root/wal $wal; done`);
    expect(await failure()).to.include('force a new cluster in');
    await survivor.sh(`rm ${DATA_DIR}/filler /usr/local/sbin/runuser`);

    await survivor.mountSmallDisk('/tmp', 1);
    await survivor.fillDisk('/tmp');
    await apply(lab, inventory, ...RECOVER);
    await cluster.assertHealthy(hosts);
    expect(await cluster.etcdctl(['get', 'key'])).to.include('kept');
    expect(await survivor.sh(FORCED_PROCESSES)).to.equal('');
  });
});

describe('secrets in the files of a member', () => {
  labTest('reach a joiner byte for byte, and neither facts, plans nor logs', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const cluster = await installCluster(lab, { hosts: [first] });
    await installBinaries(joiner);
    const variables = `DB_PWD=hunter2\nSIGNING_KEY="é hunter2"\nETCD_BACKUP_KEY='hunter2'\n# was hunter2\n`;
    const dropIn = '[Service]\nEnvironment=HOOK=hunter2\nExecStartPre=/bin/true -k hunter2\n';
    const dropInPath = '/etc/systemd/system/etcd.service.d/own.conf';
    await first.sh('cat >>/etc/etcd/etcd.conf; chmod 600 /etc/etcd/etcd.conf', { input: variables });
    await first.write(dropInPath, dropIn);
    await first.sh('systemctl daemon-reload; systemctl restart etcd');
    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner] });

    const saved = lab.file('plan.json', '');
    const facts = JSON.stringify(await factsOf(lab, inventory));
    const plan = await quorate(lab, 0, ['plan', '-i', inventory, '--diff', '--out', saved]);
    const applied = await apply(lab, inventory, '-vvv');
    await cluster.assertHealthy(hosts);
    await first.sh('systemctl stop etcd');
    const withLog = await factsOf(lab, inventory);

    expect(facts).to.include('DB_PWD=<masked>');
    expect(plan.output).to.include('DB_PWD=<masked>');
    expect(withLog.hosts[0].etcd.log).to.be.a('string');
    for (const text of [facts, plan.output, readFileSync(saved, 'utf8'), applied.output, JSON.stringify(withLog)])
      expect(text).not.to.include('hunter2');
    expect(await joiner.read('/etc/etcd/etcd.conf')).to.include(variables);
    expect(await joiner.read(dropInPath)).to.equal(dropIn);
  });
});
