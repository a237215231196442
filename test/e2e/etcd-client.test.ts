import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { describeCertificate } from '../../src/pki/inspect.js';
import { createAuthority, issueCertificate } from '../../src/pki/issue.js';
import { type Host, type InstalledCluster, installCluster, type Lab, type Writer, waitFor } from '../lab/index.js';
import { run } from '../lab/process.js';
import { sharedLab } from './ssh-operator.js';

const CLIENT = {
  commonName: 'client',
  organizations: [],
  dnsNames: [],
  ips: [],
  serverAuth: false,
  clientAuth: true,
  days: 1,
};

describe('the etcd client, through SSH', function () {
  this.timeout(90_000);
  const operator = sharedLab({ ipv6: true });
  let lab: Lab, a: Host, b: Host, old: Host, writer: Writer;
  let cluster: InstalledCluster, oldCluster: InstalledCluster;
  let credentials = {};

  /** Makes a client, kept under `name`, on a connection to `host`. */
  const open = (name, host, url, ...rest) =>
    operator.run(
      async ({ connect, connectEtcd, kept }, name, host, ...args) => {
        kept[`ssh ${host}`] ??= await connect(host);
        kept[name] = await connectEtcd(kept[`ssh ${host}`], ...args);
      },
      name,
      host.name,
      url,
      ...rest,
    );
  const call = (...args) => operator.run(({ kept }, name, method, ...args) => kept[name][method](...args), ...args);
  const fail = (...args) =>
    operator.run(({ kept, failure }, name, method, ...args) => failure(kept[name][method](...args)), ...args);
  const greet = (host, url, credentials) =>
    operator.run(
      ({ kept, handshake }, host, ...args) => handshake(kept[`ssh ${host}`], ...args),
      host.name,
      url,
      credentials,
    );
  const save = (name) =>
    operator.run(
      async ({ kept, fs, buffer }, name, file) => fs.writeFileSync(file, await buffer(kept[name].snapshot())),
      name,
      join(lab.dir, `${name}.db`),
    );
  const urlOf = (host, port = 2379) => `https://${host.ip}:${port}`;

  before(async () => {
    lab = operator.lab;
    [a, b, old] = await lab.addHosts('a', 'b', 'old');
    const settings = {
      'listen-client-urls': 'https://0.0.0.0:2379',
      'listen-client-http-urls': 'https://0.0.0.0:2382',
    };
    [cluster, oldCluster] = await Promise.all([
      installCluster(lab, { hosts: [a, b], layout: 'debian', tls: true, keyType: 'rsa-pkcs1', settings }),
      installCluster(lab, { hosts: [old], layout: 'debian', tls: true, keyType: 'ec', version: '3.2' }),
    ]);
    credentials = { ca: cluster.ca.cert, ...(await issueCertificate(cluster.ca, CLIENT)) };
    await Promise.all([a, b].map((host) => open(host.name, host, urlOf(host), credentials)));
    writer = await cluster.startWriter();
  });

  it('reports what etcdctl reports', async () => {
    const [status, judged] = [await call('a', 'status'), await cluster.status(a)];
    const { id: memberId, clusterId, leader: leaderId, version } = judged;
    expect(status).to.deep.include({ memberId, clusterId, leaderId, version, isLearner: false, errors: [] });
    expect(status.raftAppliedIndex).to.be.within(1, status.raftIndex);
    const listed = (await cluster.members()).map(({ id, name, peerURLs, clientURLs }) => ({
      id,
      name,
      peerUrls: peerURLs,
      clientUrls: clientURLs,
      learner: false,
    }));
    expect(await call('a', 'members')).to.deep.equal(listed);
    const { revision } = await call('b', 'read');
    expect(revision).to.be.at.least(judged.revision);
    expect(await call('a', 'countKeys')).to.be.above(0);
    const [{ HashKV }] = JSON.parse(
      await cluster.etcdctl(['endpoint', 'hashkv', `--rev=${revision}`, '-wjson'], { on: b }),
    );
    expect(await call('b', 'hashKV', revision)).to.deep.equal({
      hash: HashKV.hash,
      compactRevision: HashKV.compact_revision,
    });
  });

  it('reaches IPv6 and DNS URLs, and checks the name that it is told to', async () => {
    const { memberId } = await call('a', 'status');
    for (const [url, verifyAs] of [[`https://[${a.ip6}]:2379`], ['https://a:2379'], ['https://127.0.0.1:2379', 'a']]) {
      await open('x', a, url, { ...credentials, verifyAs });
      expect(await call('x', 'status')).to.include({ memberId });
    }
    await open('x', a, urlOf(a), { ...credentials, verifyAs: b.ip });
    expect(await fail('x', 'status')).to.include({ type: 'EtcdError', kind: 'tls' });
  });

  it('names the cause of a failure', async () => {
    const stranger = await createAuthority({ commonName: 'stranger', days: 1 });
    for (const [url, given, kind, cause] of [
      [urlOf(a, 2399), credentials, 'unreachable', /connection refused/],
      [urlOf(a), { ...credentials, ca: stranger.cert }, 'tls', /not from the trusted CA/],
      [urlOf(a), { ...credentials, ...(await issueCertificate(stranger, CLIENT)) }, 'tls', /rejected the client/],
      [urlOf(a), { ca: credentials.ca }, 'tls', /rejected the client/],
      [`http://${a.ip}:2379`, undefined, 'unreachable', /./],
    ]) {
      await open('x', a, url, given);
      const failure = await fail('x', 'status');
      expect([failure.kind, cause.test(failure.message)], failure.message).to.deep.equal([kind, true]);
    }
  });

  it('proves trust by a handshake, on the gRPC, peer and HTTP ports', async () => {
    const { fingerprint } = describeCertificate(await a.read('/etc/etcd/pki/member.crt'));
    const request = { ...CLIENT, ips: [b.ip] };
    const peer = { ca: cluster.ca.cert, ...(await issueCertificate(cluster.ca, request)) };
    const stranger = await issueCertificate(await createAuthority({ commonName: 'etcd-ca', days: 1 }), request);
    for (const url of [urlOf(a), urlOf(a, 2380), urlOf(a, 2382)]) {
      expect(await greet(b, url, peer)).to.deep.equal({ ok: true, fingerprint });
      expect((await greet(b, url, { ...peer, ...stranger })).reason).to.include('rejected the client');
      expect((await greet(b, url, { ...peer, ca: stranger.cert })).reason).to.match(/not from the trusted CA/);
    }
    expect((await greet(a, urlOf(a, 2380), peer)).reason).to.include('from this address');
  });

  it('serves etcd 3.2, which in turn serves a certificate issued here', async () => {
    const request = { ...CLIENT, ips: [old.ip, '127.0.0.1'], serverAuth: true };
    const leaf = { ca: oldCluster.ca.cert, ...(await issueCertificate(oldCluster.ca, request)) };
    await old.writeAll([
      { path: '/etc/etcd/pki/member.crt', content: leaf.cert },
      { path: '/etc/etcd/pki/member.key', content: leaf.key },
    ]);
    await oldCluster.assertHealthy();
    await open('old', old, urlOf(old), leaf);
    expect(await call('old', 'status')).to.include({
      memberId: (await oldCluster.status(old)).id,
      raftAppliedIndex: 0,
    });
    for (const url of [urlOf(old), urlOf(old, 2380)]) {
      expect(await greet(old, url, leaf)).to.deep.equal({
        ok: true,
        fingerprint: describeCertificate(leaf.cert).fingerprint,
      });
    }
    expect((await fail('old', 'hashKV', 1)).kind).to.equal('refused');
    await save('old');
  });

  it('trusts an intermediate CA without its root, as etcd does', async () => {
    const root = await createAuthority({ commonName: 'root', days: 1 });
    const key = await lab.pki.newKey('ec');
    const files = [
      '-CA',
      lab.file('root.crt', root.cert),
      '-CAkey',
      lab.file('root.key', root.key),
      '-key',
      lab.file('middle.key', key),
    ];
    const middle = { key, cert: await run('openssl', ['req', '-x509', '-subj', '/O=lab/CN=middle', ...files]) };
    const leaf = {
      ca: middle.cert,
      ...(await issueCertificate(middle, { ...CLIENT, ips: [old.ip, '127.0.0.1'], serverAuth: true })),
    };
    await old.writeAll([
      { path: '/etc/etcd/pki/ca.crt', content: leaf.ca },
      { path: '/etc/etcd/pki/member.crt', content: leaf.cert },
      { path: '/etc/etcd/pki/member.key', content: leaf.key },
    ]);
    await old.sh('systemctl restart etcd');
    await open('old', old, urlOf(old), leaf);
    expect(await call('old', 'status')).to.include({ memberId: (await oldCluster.status(old)).id });
    expect(await greet(old, urlOf(old, 2380), leaf)).to.include({ ok: true });
  });

  it('changes the membership and the leader', async () => {
    const peerUrls = ['https://192.0.2.99:2380'];
    const { id, members } = await waitFor("etcd's five seconds", () => call('a', 'addMember', peerUrls, true));
    expect(members).to.deep.include({ id, name: '', peerUrls, clientUrls: [], learner: true });
    expect((await cluster.members({ on: a })).find((member) => member.id === id)).to.include({ isLearner: true });
    const leader = await cluster.leader();
    const early = await fail(leader.name, 'promote', id);
    expect([early.kind, early.message.includes('in sync with leader')]).to.deep.equal(['refused', true]);
    await call('a', 'removeMember', id);

    const follower = leader === a ? b : a;
    const { memberId } = await call(follower.name, 'status');
    const both = [urlOf(follower, 2380), `https://${follower.name}:2380`];
    await call('a', 'updateMember', memberId, both);
    await call(leader.name, 'moveLeader', memberId);
    expect(await cluster.leader()).to.equal(follower);
    expect((await cluster.members()).find((member) => member.id === memberId).peerURLs).to.have.members(both);
    await cluster.assertHealthy();
  });

  it('compacts, defragments, and saves a snapshot that etcdctl restores', async () => {
    const { revision } = await call('a', 'read');
    await call('a', 'compact', revision);
    await call('a', 'defragment', 20_000);
    expect((await cluster.tryEtcdctl(['get', 'x', `--rev=${revision - 1}`], { on: a })).stderr).to.include('compacted');
    await save('a');
    await cluster.etcdctl(['snapshot', 'restore', 'a.db', '--data-dir=restored']);
    expect(readFileSync(join(lab.dir, 'restored/member/snap/db')).length).to.be.above(0);
    expect(await writer.stop()).to.include({ lost: 0, failed: 0 });
  });

  it('commits a write that leaves no key and no lease, on etcd 3.6 and 3.2', async () => {
    for (const name of ['a', 'old']) {
      const [before, keys] = [await call(name, 'status'), await call(name, 'countKeys')];
      await call(name, 'commitWrite');
      const after = await call(name, 'status');
      expect(after.raftIndex, name).to.be.at.least(before.raftIndex + 2);
      expect([after.revision, await call(name, 'countKeys')], name).to.deep.equal([before.revision, keys]);
    }
    expect(await cluster.etcdctl(['lease', 'list'], { on: a })).to.include('found 0 leases');
  });

  it('commits no write under either alarm, until it is disarmed', async () => {
    const { memberId } = await call('b', 'status');
    const tls = ['--cacert', lab.file('alarm-ca.crt', credentials.ca)];
    tls.push('--cert', lab.file('alarm.crt', credentials.cert), '--key', lab.file('alarm.key', credentials.key));
    for (const [alarm, cause] of [
      ['NOSPACE', 'database space exceeded'],
      ['CORRUPT', 'corrupt cluster'],
    ]) {
      // etcdctl cannot raise an alarm, but etcd's JSON gateway can.
      const request = JSON.stringify({ action: 'ACTIVATE', memberID: BigInt(`0x${memberId}`).toString(), alarm });
      const raised = await lab.exec('curl', ['-sS', ...tls, '-d', request, `${urlOf(a, 2382)}/v3/maintenance/alarm`]);
      expect(await call('a', 'alarms'), raised.stdout + raised.stderr).to.deep.equal([{ memberId, alarm }]);
      const failure = await fail('a', 'commitWrite');
      expect(failure).to.include({ type: 'EtcdError', kind: 'refused' });
      expect(failure.message).to.include(cause);
      await call('a', 'disarm', memberId, alarm);
      expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');
      await call('a', 'commitWrite');
    }
  });

  it('logs in with a password, or as root by certificate', async () => {
    for (const words of ['user add root:word', 'user grant-role root root', 'auth enable'])
      await cluster.etcdctl(words.split(' '));
    expect((await call('a', 'read')).revision).to.be.above(1);
    expect((await fail('a', 'countKeys')).kind).to.equal('auth');
    await open('wrong', a, urlOf(a), credentials, { user: 'root', password: 'guess' });
    expect((await fail('wrong', 'countKeys')).message).to.include('authentication failed');
    await open('password', a, urlOf(a), credentials, { user: 'root', password: 'word' });
    await save('password');
    await open('root', a, urlOf(a), {
      ...credentials,
      ...(await issueCertificate(cluster.ca, { ...CLIENT, commonName: 'root' })),
    });
    expect(await call('password', 'countKeys')).to.equal(await call('root', 'countKeys'));
  });

  it('commits a write with authentication on, with or without a login', async () => {
    for (const name of ['a', 'password', 'root']) {
      const before = await call(name, 'status');
      await call(name, 'commitWrite');
      expect((await call(name, 'status')).raftIndex, name).to.be.at.least(before.raftIndex + 2);
    }
  });

  it('answers without quorum what can be answered, and is back as soon as the member is', async () => {
    await b.sh('systemctl kill --signal=KILL etcd; systemctl stop etcd');
    for (let tries = 0; tries < 5; tries++) expect((await fail('b', 'status')).kind).to.equal('unreachable');
    await open('fresh', a, urlOf(a), credentials, { user: 'root', password: 'word' });
    expect(await call('fresh', 'members')).to.have.length(2);
    for (const name of ['a', 'root', 'password', 'fresh']) {
      expect((await fail(name, 'read', 300)).kind, name).to.equal('timeout');
      expect(await fail(name, 'commitWrite', 300), name).to.include({ type: 'EtcdError', kind: 'timeout' });
    }
    await b.sh('systemctl start etcd');
    expect((await call('b', 'status')).errors).to.be.an('array');
  });

  it('lists and disarms an alarm', async () => {
    await old.sh('echo ETCD_QUOTA_BACKEND_BYTES=1 >>/etc/default/etcd; systemctl restart etcd');
    await oldCluster.tryEtcdctl(['put', 'k', 'v']);
    const { memberId } = await call('old', 'status');
    expect(await call('old', 'alarms')).to.deep.equal([{ memberId, alarm: 'NOSPACE' }]);
    expect(await fail('old', 'commitWrite')).to.include({ type: 'EtcdError', kind: 'refused' });
    await call('old', 'disarm', memberId, 'NOSPACE');
    expect(await oldCluster.etcdctl(['alarm', 'list'])).to.equal('');
  });

  it('commits a write on etcd 3.2 with authentication on', async () => {
    await old.sh('sed -i /ETCD_QUOTA_BACKEND_BYTES/d /etc/default/etcd; systemctl restart etcd');
    for (const words of ['user add root:word', 'user grant-role root root', 'auth enable'])
      await oldCluster.etcdctl(words.split(' '));
    const [ca, cert, key] = await Promise.all(
      ['ca.crt', 'member.crt', 'member.key'].map((file) => old.read(`/etc/etcd/pki/${file}`)),
    );
    for (const auth of [undefined, { user: 'root', password: 'word' }]) {
      await open('x', old, urlOf(old), { ca, cert, key }, auth);
      const before = await call('x', 'status');
      await call('x', 'commitWrite');
      expect((await call('x', 'status')).raftIndex).to.be.at.least(before.raftIndex + 2);
    }
  });

  it('lets the process end once all is closed', async () => {
    expect(await operator.finish()).to.equal(0);
  });
});
