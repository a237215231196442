import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { AUTOBASE_TLS } from '../lab/installers/autobase.js';
import { followAdvice } from './advice.js';
import { expectNothingToDo, quorate } from './support.js';

const CA = `${AUTOBASE_TLS}/ca.crt`;

describe('TLS files that were changed under running members', () => {
  labTest('are noticed by status, whose advice mends them', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const [first, second] = hosts;
    const cluster = await installCluster(lab, { layout: 'autobase', keyType: 'ec', hosts });
    const inventory = lab.inventory({ etcd_cluster: hosts });
    const writer = await cluster.startWriter();
    const status = async () => (await quorate(lab, 2, ['status', '-i', inventory])).output;
    const pids = () => hosts.map((host) => host.etcdProcesses()[0]?.pid);
    const install = async (ca, names: string[]) => {
      const { cert, key } = await lab.pki.issue(ca, {
        cn: 'etcd',
        subject: '/O=Autobase',
        names: [...names, '127.0.0.1'],
      });
      const files = { 'ca.crt': ca.cert, 'server.crt': cert, 'server.key': key };
      const written = Object.entries(files).map(([name, content]) => ({ path: `${AUTOBASE_TLS}/${name}`, content }));
      await Promise.all(hosts.map((host) => host.writeAll(written)));
    };

    // The first host's certificate is copied to all. The CA is written again too, which changes nothing.
    const before = pids();
    await install(cluster.ca, [first.ip]);
    expect(await status())
      .to.include(`server.crt does not name ${second.ip}`)
      .and.not.include('has changed since');
    await followAdvice(lab, inventory);
    await cluster.assertHealthy(hosts);
    expect(pids()).to.deep.equal(before);

    // One member is given a second CA, and goes on serving without it.
    const other = await lab.pki.newCa({ cn: 'another CA' });
    await second.write(CA, cluster.ca.cert + other.cert);
    expect(await status()).to.match(
      /etcd-2: \S+ca.crt has changed since etcd started.*\n.*restart etcd there: quorate apply/,
    );
    await followAdvice(lab, inventory);
    expect(pids().map((pid, i) => pid === before[i])).to.deep.equal([true, false, true]);
    const guest = await lab.pki.issue(other, { cn: 'guest' });
    const asGuest = ['--cert', lab.file('guest.crt', guest.cert), '--key', lab.file('guest.key', guest.key)];
    await cluster.etcdctl([...asGuest, 'endpoint', 'health'], { on: second });
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

    // An installer makes a new CA under the old name, and restarts nothing: all members refuse new clients.
    await install(
      await lab.pki.newCa({ cn: 'Autobase CA' }),
      hosts.map(({ ip }) => ip),
    );
    const output = await status();
    expect(output.match(/has changed since etcd started/g), output).to.have.length(3);
    expect(output).not.to.match(/NO QUORUM|recover-quorum|apply replace/);
    await followAdvice(lab, inventory);
    await cluster.assertHealthy(hosts);
    await expectNothingToDo(lab, inventory);
  });
});
