import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { ENABLE_TLS, expectMutualTls, memberIds } from '../e2e/enable-tls-support.js';
import { SLOW } from '../e2e/platform-support.js';
import { apply, expectNothingToDo, quorate } from '../e2e/support.js';
import { expectNoIntents, killBefore } from '../e2e/unfinished-support.js';
import { installCluster, labTest, waitFor } from '../lab/index.js';
import { installPatroni } from '../lab/installers/patroni.js';
import { installVipManagerAndConfd, waitUntilServed } from '../lab/installers/postgres-clients.js';
import { startWriter } from '../lab/writer.js';

const THREE = ['etcd-1', 'etcd-2', 'etcd-3'];
const WRITE_EVERY_MS = 10;

describe('the clients of enable-tls', () => {
  labTest(
    'lose no write if they are moved by hand between two runs, and see these pauses',
    async (lab) => {
      const hosts = await lab.addHosts(...THREE);
      const cluster = await installCluster(lab, { hosts, layout: 'debian' });
      const inventory = lab.inventory({ etcd: hosts });
      const ids = await memberIds(cluster);
      const underWriters = async (scheme, tls, args) => {
        const endpoints = hosts.map(({ ip }) => ({ url: `${scheme}://${ip}:2379`, tls }));
        const ofAll = await startWriter(cluster, WRITE_EVERY_MS, endpoints);
        const ofOne = await startWriter(cluster, WRITE_EVERY_MS, endpoints.slice(0, 1));
        const began = Date.now();
        await apply(lab, inventory, ...args);
        const took = Date.now() - began;
        const [all, one] = await Promise.all([ofAll.stop(), ofOne.stop()]);
        console.log(
          `      over ${scheme}, in a run of ${took} ms, the longest gap was ${all.longestGapMs} ms with all members and ${one.longestGapMs} ms with one`,
        );
        expect(all, JSON.stringify(all)).to.include({ failed: 0, lost: 0 });
        expect(one, JSON.stringify(one)).to.include({ lost: 0 });
      };

      await underWriters('http', undefined, ['enable-tls', '-e', 'etcd_keep_http=true']);
      const out = join(lab.dir, 'my-app');
      await quorate(lab, 0, ['cert', 'my-app', '--out', out, '-i', inventory]);
      const [ca, cert, key] = ['ca.crt', 'my-app.crt', 'my-app.key'].map((name) =>
        readFileSync(join(out, name), 'utf8'),
      );
      await underWriters('https', { ca, cert, key }, ENABLE_TLS);

      await expectMutualTls(lab, cluster, hosts, ids);
      await expectNothingToDo(lab, inventory);
    },
    SLOW,
  );

  labTest(
    'may be two Patroni nodes, which keep their primary through a run that is killed and resumed',
    async (lab) => {
      const [hosts, ...databases] = await Promise.all([
        lab.addHosts(...THREE),
        ...['pg-1', 'pg-2'].map((name) => lab.addHost(name, { flavour: 'patroni' })),
      ]);
      const cluster = await installCluster(lab, { hosts, layout: 'debian' });
      const nodes = [await installPatroni(databases[0], cluster), await installPatroni(databases[1], cluster)];
      const [primary, replica] = nodes;
      await installVipManagerAndConfd(databases[1], hosts, { tls: false });
      const inventory = lab.inventory({ etcd_cluster: hosts, postgres_cluster: databases });
      const ids = await memberIds(cluster);
      const before = await Promise.all(nodes.map((node) => node.state()));
      await primary.sql('create table marks (n serial)');
      const insert = "psql -h /tmp -qc 'insert into marks default values' || echo failed >> /tmp/refused";
      await databases[0].sh(`systemd-run -q --uid postgres --unit inserts sh -c "while sleep 0.5; do ${insert}; done"`);

      // With no --allow: every client is in the inventory.
      await killBefore(lab, inventory, /restart patroni/, 'enable-tls');
      const { output } = await apply(lab, inventory);

      await expectMutualTls(lab, cluster, hosts, ids);
      const closed = Date.now() / 1000;
      for (const [i, node] of nodes.entries()) {
        await waitFor('Patroni to reach etcd', async () => (await node.state()).dcs_last_seen >= closed);
        const { role, timeline, postmaster_start_time } = before[i];
        expect(await node.state(), output).to.include({ role, timeline, postmaster_start_time });
        expect(await node.state()).not.to.have.property('pause');
        expect(await node.host.sh('journalctl -o cat -u patroni')).not.to.match(/demot|promot/i);
      }
      expect((await cluster.etcdctl(['get', '/service/lab/leader', '--print-value-only'])).trim()).to.equal('pg-1');
      await databases[0].sh('systemctl stop inserts');
      expect(await databases[0].exists('/tmp/refused'), 'an insert has failed').to.equal(false);
      const count = 'select count(*) from marks';
      expect(Number(await primary.sql(count))).to.be.above(0);
      await waitFor('the replica to follow', async () => (await replica.sql(count)) === (await primary.sql(count)));
      await waitUntilServed(databases[1], hosts);
      await expectNoIntents([...hosts, ...databases]);
      await expectNothingToDo(lab, inventory);
    },
    SLOW,
  );
});
