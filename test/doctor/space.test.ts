// Databases and disks that fill up, each in a way that has another remedy.
import { join } from 'node:path';
import { expect } from 'chai';
import { doctorTest, expectNothingLost, fill, fillTo, findingOf, onEach, patient } from '../e2e/doctor-support.js';
import { LAB_SOURCE } from '../lab/machine.js';
import { checked } from '../lab/process.js';

const QUOTA = 24_000_000;
const SMALL_QUOTA = { settings: { 'quota-backend-bytes': QUOTA } };

/** By etcdctl. With large values, the members' databases differ in size. */
async function nearQuota(cluster, hosts) {
  const statusOn = async (on) => JSON.parse(await cluster.etcdctl(['endpoint', 'status', '-w', 'json'], { on }));
  const statuses = await Promise.all(hosts.map(statusOn));
  return onEach(
    'quota',
    hosts.filter((_, i) => statuses[i][0].Status.dbSize >= 0.8 * QUOTA),
  );
}

/** Puts a megabyte at a time until etcd refuses. */
async function overfill(cluster, keyOf: (i: number) => string) {
  const put = (i) => cluster.tryEtcdctl(['put', keyOf(i)], { input: 'x'.repeat(1_000_000) });
  for (let i = 0; i < 50 && (await put(i)).code === 0; i++);
  expect(await cluster.etcdctl(['alarm', 'list'])).to.include('NOSPACE');
}

/** Which members raise NOSPACE is a matter of chance. */
const besidesAlarms = (expected: string[]) => (found: string[]) => {
  expect(found.filter((each) => !each.startsWith('alarm '))).to.have.members(expected);
  expect(found.length).to.be.above(expected.length);
};

describe('the doctor, on a full cluster', () => {
  doctorTest('advises compaction for old revisions, and a larger quota for current keys', async (lab) => {
    const all = await patient(lab, SMALL_QUOTA, 200);
    const { hosts, cluster, examine, follow } = all;

    await overfill(cluster, () => 'one-key');
    let found = await examine('one key is rewritten until NOSPACE', besidesAlarms(await nearQuota(cluster, hosts)));
    expect(findingOf(found, 'quota').evidence).to.include('old revisions');
    await follow({ fix: findingOf(found, 'alarm').fix.split('\n')[0] });
    expect(await cluster.etcdctl(['alarm', 'list'])).to.equal('');

    await fillTo(cluster, 0.82 * QUOTA, { rewriting: true });
    found = await examine('old revisions fill most of the quota', onEach('quota', hosts));
    await follow(findingOf(found, 'quota'));
    await examine('nothing, once they are compacted', []);

    await overfill(cluster, (i) => `/app/blobs/${i}`);
    found = await examine(
      'new keys are put until NOSPACE',
      besidesAlarms([...(await nearQuota(cluster, hosts)), 'large-prefix']),
    );
    expect(findingOf(found, 'large-prefix').message).to.include('"/app/blobs/"');
    await follow(findingOf(found, 'alarm'));
    await cluster.etcdctl(['put', 'small', 'fits']);
    await examine('nothing, once the quota is raised under the alarm', []);
    await expectNothingLost(all);
  });

  doctorTest('finds free pages, and a CORRUPT alarm', async (lab) => {
    const all = await patient(lab, { layout: 'hardway' }, 200);
    const { hosts, cluster, followers, examine, follow } = all;
    await fill(cluster, 110);
    await cluster.etcdctl(['del', '--prefix', '/fill/']);
    await cluster.etcdctl(['compact', '--physical', `${(await cluster.status(hosts[0])).revision}`]);
    await follow(
      findingOf(await examine('110 MB are deleted and compacted', onEach('fragmented', hosts), 3), 'fragmented'),
    );
    await examine('nothing, once it is defragmented', []);

    const [corrupt] = followers;
    const memberID = BigInt(`0x${(await cluster.status(corrupt)).id}`).toString();
    const [{ url, tls }] = cluster.running();
    const request = ['-d', JSON.stringify({ action: 'ACTIVATE', alarm: 'CORRUPT', memberID })];
    await lab.exec('curl', [
      '--cacert',
      tls.ca,
      '--cert',
      tls.cert,
      '--key',
      tls.key,
      ...request,
      `${url}/v3/maintenance/alarm`,
    ]);
    expect(await cluster.etcdctl(['alarm', 'list'])).to.include('CORRUPT');
    await follow(findingOf(await examine('a CORRUPT alarm is raised', [`alarm ${corrupt.name}`]), 'alarm'));
    await examine('nothing, once the member is replaced', []);
    await expectNothingLost(all);
  });

  doctorTest('sizes the prefixes of many keys, and fails no write meanwhile', async (lab) => {
    const { cluster, examine, writer } = await patient(lab, { settings: { 'quota-backend-bytes': 80_000_000 } });
    const [{ url, tls }] = cluster.running();
    const program = [join(LAB_SOURCE, 'programs/many-keys.mjs'), url, tls.ca, tls.cert, tls.key];
    for (const args of [
      ['/registry/events/', '200'],
      ['/registry/pods/', '10'],
    ])
      checked('many-keys', await lab.exec(process.execPath, [...program, ...args]));
    const { findings } = await examine('210,000 small keys', [], 5);
    expect(findings).to.have.length(1);
    expect(findings[0]).to.include({ code: 'large-prefix', severity: 'info' });
    expect(findings[0].message).to.include('"/registry/events/"');
    expect(findings[0].evidence).to.match(/^about 2\d(\.\d)? MB in 200,?000 keys/);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });

  doctorTest('finds a disk that fills up, also once etcd has stopped', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const small = hosts[2];
    await small.mountSmallDisk('/var/lib/etcd', 200);
    const all = await patient(lab, { hosts });
    const { examine } = all;
    await examine('the data is on a disk of 200 MB', [`disk-full ${small.name}`]);
    await small.sh('systemctl stop etcd');
    await small.fillDisk('/var/lib/etcd');
    const { findings } = await examine('etcd is down on a full disk', [
      `disk-full ${small.name}`,
      `member-down ${small.name}`,
    ]);
    expect(findings[0]).to.include({ code: 'disk-full', severity: 'critical' });
    await small.sh('mount -o remount,size=900m /var/lib/etcd; systemctl start etcd');
    await examine('nothing, once the disk is enlarged', []);
    await expectNothingLost(all);
  });
});
