import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { quorate, refused } from './support.js';

describe('handshakes', () => {
  labTest('a failed one is not taken for a loss of quorum, and the restart that it advises mends it', async (lab) => {
    const host = await lab.addHost('etcd-1');
    const cluster = await installCluster(lab, { hosts: [host] });
    const inventory = lab.inventory({ etcd: [host] });
    // As an installer does that has lost its CA: new files under a running member.
    const ca = await lab.pki.newCa({ cn: 'another' });
    const { cert, key } = await lab.pki.issue(ca, { cn: host.name, names: [host.name, host.ip] });
    const files = { 'ca.crt': ca.cert, 'server.crt': cert, 'server.key': key, 'peer.crt': cert, 'peer.key': key };
    for (const [name, text] of Object.entries(files)) await host.write(`/etc/etcd/${name}`, text, { owner: 'etcd' });

    const { output } = await quorate(lab, 2, ['status', '-i', inventory]);
    expect(output)
      .to.include('QUORUM NOT KNOWN')
      .and.include('restart etcd')
      .and.not.match(/no quorum/i);
    expect(await refused(lab, [host], inventory, 'recover-quorum', '--allow', 'data-loss'))
      .to.include('Whether the cluster has quorum is not known')
      .and.include('TLS failed');

    await host.sh('systemctl restart etcd');
    await cluster.assertHealthy();
    await quorate(lab, 0, ['status', '-i', inventory]);
  });

  labTest(
    "under auto-tls, the certificate on the member's disk is trusted, even expired, and no other",
    async (lab) => {
      const host = await lab.addHost('etcd-1');
      // With a name in its URL it listens on 0.0.0.0, and its certificate names nothing else.
      await installCluster(lab, { hosts: [host], layout: 'debian', autoTls: true, clientAddress: ({ name }) => name });
      const status = (code: number) => quorate(lab, code, ['status', '-i', lab.inventory({ etcd: [host] })]);
      await status(0);

      const expired = await lab.pki.issue(await lab.pki.newCa({ cn: 'nobody' }), {
        cn: 'old',
        names: ['old'],
        days: -1,
      });
      await host.write('/var/lib/etcd/default/fixtures/client/cert.pem', expired.cert, { owner: 'etcd' });
      await host.write('/var/lib/etcd/default/fixtures/client/key.pem', expired.key, { owner: 'etcd' });
      await status(0);

      // etcd reads its file at each handshake, so only a directory that it cannot see sets the two apart.
      await host.sh(`mkdir -p /etc/systemd/system/etcd.service.d; cp -a /var/lib/etcd/default/fixtures /srv/fixtures
      printf '[Service]\\nBindPaths=/srv/fixtures:/var/lib/etcd/default/fixtures\\n' >/etc/systemd/system/etcd.service.d/bind.conf
      cd /var/lib/etcd/default/fixtures; cp peer/cert.pem client/cert.pem; systemctl daemon-reload; systemctl restart etcd`);
      expect((await status(2)).output)
        .to.include('does not show the certificate')
        .and.not.match(/no quorum/i);
    },
  );
});
