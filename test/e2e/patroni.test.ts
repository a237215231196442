import { expect } from 'chai';
import { installCluster, labTest, waitFor } from '../lab/index.js';
import { installPatroni, PATRONI_CONFIG, POSTGRES_PASSWORD } from '../lab/installers/patroni.js';
import { expectNewCa, SLOW, WITH_WRITER } from './platform-support.js';
import { apply, expectSettled, quorate } from './support.js';

const TOML = '/etc/confd/confd.toml';
const toml = (hosts) =>
  `backend = "etcdv3"\r\nnodes = [\r\n${hosts.map(({ ip }) => `  "https://${ip}:2379",\r\n`).join('')}]\r\npassword = "confd-password"\r\n`;

/** A stand-in for confd: a reload copies its files, and it is healthy if those copies reach each endpoint. */
const CONFD = `case $1 in
reload) rm -rf /run/confd; cp -r /etc/confd /run/confd ;;
health) cd /run/confd; for url in $(grep -o 'https[^"]*' confd.toml); do
  curl -fsS -m 5 --cacert ca.crt --cert client.crt --key client.key "$url/version" && exit; done; exit 1 ;;
esac`;

describe('Patroni and a declared client', () => {
  labTest(
    'follow a scale-up, a replacement, an address and a new CA, and Patroni keeps its leader',
    async (lab) => {
      const [hosts, database] = await Promise.all([
        lab.addHosts('etcd-1', 'etcd-2', 'etcd-3'),
        lab.addHost('pg-1', { flavour: 'patroni' }),
      ]);
      const [first, second, third] = hosts;
      const cluster = await installCluster(lab, { layout: 'configfile', hosts: [first], tls: true });
      const patroni = await installPatroni(database, cluster);
      const pair = await lab.pki.issue(cluster.ca, { cn: 'confd', usages: ['clientAuth'] });
      await database.writeAll([
        { path: TOML, content: toml([first]) },
        { path: '/etc/confd/ca.crt', content: cluster.ca.cert },
        { path: '/etc/confd/client.crt', content: pair.cert },
        { path: '/etc/confd/client.key', content: pair.key },
        { path: '/usr/local/bin/confd', content: CONFD, mode: 0o755 },
      ]);
      await database.sh('confd reload');
      const confd = {
        ...{ name: 'confd', file: TOML, key: 'nodes', reload: 'confd reload', health: 'confd health' },
        ...{ ca_file: '/etc/confd/ca.crt', cert_file: '/etc/confd/client.crt', key_file: '/etc/confd/client.key' },
      };
      const inventory = () =>
        lab.inventory({
          etcd_cluster: hosts,
          postgres_cluster: [database],
          'postgres_cluster:vars': [`etcd_client_configs=${JSON.stringify([confd])}`],
        });
      const [config, { timeline, postmaster_start_time }] = [
        await database.read(PATRONI_CONFIG),
        await patroni.state(),
      ];
      const leaderKey = async () =>
        JSON.parse(await cluster.etcdctl(['get', '/service/lab/leader', '-w', 'json'])).kvs[0].create_revision;
      // Patroni reports its primary a moment before it has written the key.
      await waitFor(
        'the leader key',
        async () => (await cluster.etcdctl(['get', '/service/lab/leader'])).trim() !== '',
      );
      const elected = await leaderKey();
      const writer = await cluster.startWriter();
      const expectInStep = async () => {
        await cluster.assertHealthy(hosts);
        const list = hosts.map(({ ip }) => `${ip}:2379`);
        expect(await database.read(PATRONI_CONFIG)).to.equal(config.replace(`${first.ip}:2379`, list.join()));
        expect(await database.read('/run/confd/confd.toml')).to.equal(toml(hosts));
        const now = Date.now() / 1000;
        await waitFor('Patroni to reach etcd', async () => (await patroni.state()).dcs_last_seen >= now);
        expect(await patroni.state()).to.include({ timeline, postmaster_start_time });
        expect(await leaderKey()).to.equal(elected);
      };

      for (const command of [['facts'], ['plan', '--diff']]) {
        const { output } = await quorate(lab, 0, [...command, '-i', inventory()]);
        expect(output).to.include(PATRONI_CONFIG).and.not.include(POSTGRES_PASSWORD).and.not.include('confd-password');
      }
      await apply(lab, inventory());
      await expectInStep();

      await second.reinstall();
      await apply(lab, inventory());
      await expectInStep();

      await third.readdress('192.0.2.33');
      await apply(lab, inventory());
      await expectInStep();

      const { output } = await apply(lab, inventory(), 'redeploy-ca', ...WITH_WRITER);
      expect(output).to.include('pause Patroni cluster lab');
      expect(await patroni.state()).not.to.have.property('pause');
      await expectInStep();
      const tls = '/etc/patroni/tls/etcd';
      await expectNewCa(database, `${tls}/ca.crt`, cluster.ca.cert, [`${tls}/server.crt`]);
      await expectNewCa(database, '/run/confd/ca.crt', cluster.ca.cert, ['/run/confd/client.crt']);

      await expectSettled(lab, cluster, writer, inventory(), hosts);
    },
    SLOW,
  );
});
