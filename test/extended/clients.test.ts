import { randomBytes, X509Certificate } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { quorate, untouched } from '../e2e/support.js';
import { filesIn, putWith } from '../e2e/tools-support.js';
import { installCluster, labTest, waitFor } from '../lab/index.js';
import { actLikeRhel7 } from '../lab/installers/rhel7.js';

const DAY_MS = 86_400_000;

describe('quorate etcdctl and quorate cert', () => {
  labTest('pass text, bytes and exit codes through, and keep a password to themselves', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const password = `s3cret: $x 'y'`;
    const cluster = await installCluster(lab, { hosts, password });
    await actLikeRhel7(hosts[2]);
    const secret = lab.file('secret.json', JSON.stringify({ etcd_password: password }));
    const flags = ['-i', lab.inventory({ etcd: hosts, vars: { ansible_user: 'admin' } }), '-e', `@${secret}`];
    const etcdctl = (code: number, ...args: string[]) => quorate(lab, code, ['etcdctl', ...flags, '--', ...args]);
    const writer = await cluster.startWriter();

    const { stdout: table } = await etcdctl(0, 'endpoint', 'status', '-w', 'table');
    for (const host of hosts) expect(table).to.include((await cluster.status(host)).id);
    const text = `-n $(touch /tmp/ran) \`id\` "é"\n'second' line\\`;
    await etcdctl(0, 'put', '--', '/text', text);
    expect((await etcdctl(0, 'get', '/text', '--print-value-only')).stdout).to.equal(`${text}\n`);
    // On etcd-3, sudo requires a terminal, which must not change a byte.
    for (const member of ['etcd-1', 'etcd-3']) {
      const input = randomBytes(200_000);
      const put = await lab.quorate(['etcdctl', ...flags, '--member', member, '--', 'put', '/bytes'], { input });
      expect(put.code, put.stderr).to.equal(0);
      const { kvs } = JSON.parse(await cluster.etcdctl(['get', '/bytes', '-w', 'json']));
      expect(kvs[0].value === input.toString('base64'), `the bytes, through ${member}`).to.equal(true);
    }
    const own = await cluster.tryEtcdctl(['member', 'remove', 'zzz']);
    expect(own.code).to.be.above(1);
    expect((await etcdctl(own.code, 'member', 'remove', 'zzz')).stderr).to.include('bad member ID');
    expect((await etcdctl(0, 'get', '/text', '--debug')).output).not.to.include('s3cret');

    const watch = lab.spawnQuorate(['etcdctl', ...flags, '-vvv', '--', 'watch', '/text', '--rev=1']);
    await waitFor('the watch', () => watch.output().includes('PUT\n/text'));
    const processes = async () => (await Promise.all(hosts.map((host) => host.sh('ps -eww -o args')))).join('');
    expect(await processes())
      .to.include('watch /text')
      .and.not.include('s3cret');
    watch.child.kill('SIGKILL');
    expect(watch.output()).not.to.include('s3cret');
    await waitFor('the watch to end', async () => !(await processes()).includes('watch /text'), { timeoutMs: 10_000 });

    const cert = (code: number, name: string) =>
      quorate(lab, code, ['cert', name, ...flags, '--out', 'out', '--days', '90']);
    const { stdout } = await untouched(hosts.slice(0, 2), () => cert(0, 'team/app'));
    expect(filesIn(lab, 'out')).to.deep.equal(['ca.crt', 'team_app.crt', 'team_app.key']);
    expect(statSync(join(lab.dir, 'out/team_app.key')).mode & 0o777).to.equal(0o600);
    const { subject, validTo } = new X509Certificate(readFileSync(join(lab.dir, 'out/team_app.crt')));
    expect(subject).to.equal('CN=team/app');
    expect(Date.parse(validTo)).to.be.closeTo(Date.now() + 90 * DAY_MS, DAY_MS);
    expect((await putWith(lab, stdout, '/app')).stderr).to.include('permission denied');
    await cluster.etcdctl(['user', 'add', 'team/app:unused']);
    await cluster.etcdctl(['user', 'grant-role', 'team/app', 'root']);
    expect(await putWith(lab, stdout, '/app')).to.include({ code: 0, stdout: 'OK\n' });
    expect((await cert(1, 'team/app')).stderr).to.include('is not replaced');
    expect((await cert(0, '')).stdout).to.include('Accepted by etcd-1, etcd-2 and etcd-3');
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    await hosts[0].sh('systemctl stop etcd');
    expect((await etcdctl(0, 'get', '/app', '--print-value-only')).stdout).to.equal('written\n');
    expect((await quorate(lab, 1, ['etcdctl', ...flags, '--member', 'x', '--', 'version'])).stderr).to.include(
      'is no member',
    );
  });
});
