import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { installBinaries, installCluster, labTest, ONCALL_PASSWORD } from '../lab/index.js';
import { apply, expectNothingToDo, quorate, refused } from './support.js';

describe('review', () => {
  labTest('applies a saved plan as reviewed, with no secret in it or in the log', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, second, joiner] = hosts;
    const [cluster] = await Promise.all([installCluster(lab, { hosts: [first, second] }), installBinaries(joiner)]);
    for (const host of [first, second]) await host.sh('echo BACKUP_PASSWORD=in-the-config >>/etc/etcd/etcd.conf');
    const vars = { ansible_user: 'oncall', ansible_become_password: ONCALL_PASSWORD };
    const inventory = lab.inventory({ etcd: [first, second], new_etcd: [joiner], vars });
    const writer = await cluster.startWriter();
    await quorate(lab, 0, ['plan', '-i', inventory, '--out', 'plan.json']);
    const saved = readFileSync(join(lab.dir, 'plan.json'), 'utf8');

    await first.sh('cp -a /etc/etcd/etcd.conf /run; echo ETCD_SNAPSHOT_COUNT=5000 >>/etc/etcd/etcd.conf');
    expect(await refused(lab, hosts, inventory, '--plan', 'plan.json')).to.include(
      'The plan is stale. These have changed: /etc/etcd/etcd.conf on etcd-1',
    );
    await first.sh('cp -a /run/etcd.conf /etc/etcd');

    const leader = await cluster.leader();
    await cluster.etcdctl(['move-leader', (await cluster.status(leader === first ? second : first)).id], {
      on: leader,
    });
    const { stderr } = await apply(lab, inventory, '--plan', 'plan.json', '-vvv');
    await cluster.assertHealthy(hosts);
    await expectNothingToDo(lab, inventory);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    const runs = join(lab.dir, 'state/quorate/runs');
    const path = join(runs, readdirSync(runs).sort().at(-1) ?? '');
    const log = readFileSync(path, 'utf8');
    const lines = log.trimEnd().split('\n');
    const events = lines.map((line) => JSON.parse(line));
    const summaries = (steps: { summary: string }[]) => steps.map(({ summary }) => summary);
    const of = (kind: string) => events.filter(({ event }) => event === kind);
    expect(summaries(of('step-started'))).to.deep.equal(summaries(JSON.parse(saved).steps));
    expect(summaries(of('step-done'))).to.have.members(summaries(of('step-started')));
    expect(of('command').some(({ host, script }) => host === 'etcd-3' && script.includes('systemctl start'))).to.equal(
      true,
    );
    for (const { ms } of [...of('step-done'), ...of('command'), ...of('done')]) expect(ms).to.be.a('number');
    expect(statSync(path).mode & 0o777).to.equal(0o600);
    expect(stderr.split('\n')).to.include.members(lines);

    const keys = await Promise.all([first.read('/etc/etcd/ca/ca.key'), joiner.read('/etc/etcd/peer.key')]);
    for (const secret of [ONCALL_PASSWORD, 'in-the-config', ...keys.map((key) => key.split('\n')[1])]) {
      for (const text of [saved, log, stderr]) expect(text).not.to.include(secret);
    }
    expect(await joiner.read('/etc/etcd/etcd.conf')).to.include('in-the-config');
    expect(await refused(lab, hosts, inventory, '--plan', 'plan.json')).to.include('The plan is stale');

    const deep = async (code: number) => (await quorate(lab, code, ['status', '--deep', '-i', inventory])).stdout;
    await cluster.etcdctl(['put', '/canary', 'as-it-was-written']);
    expect(await deep(0)).to.include('Key-value hashes agree on 3 voters');
    // bbolt has no checksum of its values, so etcd starts on these as on any others.
    await joiner.sh(`systemctl stop etcd
      sed -i s/as-it-was-written/after-some-bitrot/g /var/lib/etcd/member/snap/db; systemctl start etcd`);
    expect(await cluster.etcdctl(['get', '/canary'], { on: joiner })).to.include('after-some-bitrot');
    const [, ...hashes] = /DIFFER at revision \d+: etcd-1 (\d+), etcd-2 (\d+), etcd-3 (\d+)/.exec(await deep(2)) ?? [];
    expect(hashes[0]).to.equal(hashes[1]).and.not.equal(hashes[2]);
  });
});
