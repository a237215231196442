import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { quorate } from '../e2e/support.js';
import { artifact, labTest, waitFor } from '../lab/index.js';
import { CONFIG, CSRS, EtcdOperator, OVERRIDE, SECRETS } from '../lab/installers/etcd-operator.js';
import { kubeletCsr } from '../support/csr.js';

const EARLIER = { [OVERRIDE]: 'false', unrelated: { kept: 1 } };

describe('OpenShift 4, with a stand-in operator', () => {
  labTest(
    'moves a member through oc alone, and puts the override back after a failure, Ctrl-C and a kill',
    async (lab) => {
      const hosts = await lab.addHosts('vm-1', 'vm-10', 'vm-2');
      const [moved, namesake] = hosts;
      const operator = await EtcdOperator.install(lab, hosts, EARLIER);
      const { cluster, objects } = operator;
      const inventory = lab.inventory({
        etcd: hosts,
        vars: { openshift_kubeconfig_path: objects.apiserver.kubeconfig },
      });
      const env = { PATH: `${join(lab.dir, 'bin')}:${lab.environment.PATH}` };
      const start = (...args) => lab.spawnQuorate([...args, '-i', inventory], { env });
      const run = async (code, ...args) => {
        const { stdout, stderr, ...result } = await start(...args).done;
        expect(result.code, stdout + stderr).to.equal(code);
        return stdout + stderr;
      };
      const APPLY = ['apply', '--yes', '--allow', 'downtime'];
      const overrides = async () => (await objects.send('GET', CONFIG)).spec.unsupportedConfigOverrides;
      const secrets = async () =>
        Object.fromEntries(
          (await objects.send('GET', SECRETS)).items.map(({ metadata }) => [metadata.name, metadata.uid]),
        );
      const expectRestorable = async (file) => {
        const etcdutl = `${await artifact('etcd-3.5')}/usr/bin/etcdutl`;
        const checked = await lab.exec(etcdutl, ['snapshot', 'restore', file, `--data-dir=${basename(file)}.restored`]);
        expect(checked.code, checked.stderr).to.equal(0);
      };
      const request = (name, node, names, by = node) => {
        const headers = by ? [`Impersonate-User: system:node:${by}`, 'Impersonate-Group: system:nodes'] : [];
        return objects.send('POST', CSRS, { metadata: { name }, spec: kubeletCsr(node, names) }, headers);
      };

      const writer = await cluster.startWriter();
      // An orderly shutdown, or the API server's first calls would hang on its old connection.
      await moved.sh('systemctl stop etcd');
      await moved.readdress('192.0.2.111');
      await operator.register(moved);
      // One secret already has the new address, and must be left alone.
      await objects.send('DELETE', `${SECRETS}/etcd-serving-metrics-vm-1`);
      await operator.issueSecrets(moved, await operator.secretNames());
      const secretsBefore = await secrets();
      await namesake.sh('mkdir /var/lib/etcd/quorate-snapshots');
      await request('own', 'vm-1', ['vm-1', moved.ip]);
      await request('namesake', 'vm-10', ['vm-10', namesake.ip]);
      await request('greedy', 'vm-1', ['vm-1', moved.ip, namesake.ip]);
      await request('by-admin', 'vm-1', ['vm-1', moved.ip], null);

      const facts = lab.file('facts.json', await run(0, 'facts'));
      expect(await run(0, 'plan', '--facts', facts, '--out', 'plan.json', '-e', 'etcd_start_timeout=1'))
        .to.match(/vm-1 +moved/)
        .and.include('CSR greedy will not be approved')
        .and.include('oc debug node/vm-10');
      await namesake.sh('rmdir /var/lib/etcd/quorate-snapshots');

      // The operator does nothing yet, so the secrets stay away.
      const failure = await run(1, ...APPLY, '--plan', 'plan.json');
      expect(failure).to.include('expects a support case').and.include('did not come back');
      expect(await overrides()).to.deep.equal(EARLIER);
      expect((await cluster.members({ on: namesake })).map(({ name }) => name)).to.have.members(['vm-10', 'vm-2']);
      const saved = `${lab.dir}/state/quorate/snapshots/${cluster.id}`;
      expect(readdirSync(saved).join()).to.match(/^\w+\.\d+Z\.db$/);
      await expectRestorable(join(saved, readdirSync(saved)[0]));

      const underOverride = async () => {
        const running = start(...APPLY, '-e', 'etcd_start_timeout=300');
        const set = async () => (await overrides())[OVERRIDE] === true;
        await waitFor('the override', set, { timeoutMs: 120_000, intervalMs: 300 });
        return running;
      };
      const interrupted = await underOverride();
      interrupted.child.kill('SIGINT');
      expect((await interrupted.done).stderr).to.include('Interrupted');
      expect(await overrides()).to.deep.equal(EARLIER);

      const killed = await underOverride();
      expect(await run(3, ...APPLY)).to.include('is held by');
      killed.child.kill('SIGKILL');
      await killed.done;
      expect(await run(2, 'status')).to.include(`An earlier run has left ${OVERRIDE} set`);

      // From 4.17 on, a rollout holds the signer up for longer than it is otherwise given.
      await run(0, 'apply', 'abandon', '--yes');
      await operator.upgrade();
      await operator.reportRevision(namesake);
      const ended = new AbortController();
      const last = start(...APPLY, '-e', 'etcd_start_timeout=2');
      void last.done.finally(() => ended.abort());
      await waitFor('the wait for secrets', () => last.output().includes('that are stale'), { timeoutMs: 60_000 });
      await Promise.all([
        operator.rollOut(moved, 'own', ended.signal),
        sleep(7000).then(() => operator.reportRevision()),
      ]);
      expect((await last.done).code, last.output()).to.equal(0);
      await cluster.assertHealthy(hosts);
      const { metadata, spec } = await objects.send('GET', CONFIG);
      expect([metadata.annotations, spec.unsupportedConfigOverrides]).to.deep.equal([undefined, EARLIER]);
      const renewed = Object.entries(await secrets()).filter(([name, uid]) => secretsBefore[name] !== uid);
      expect(renewed.map(([name]) => name)).to.have.members(['peer', 'serving'].map((use) => `etcd-${use}-vm-1`));
      const approved = (await objects.send('GET', CSRS)).items.filter(({ status }) => status.conditions);
      expect(approved.map((csr) => csr.metadata.name)).to.deep.equal(['own']);

      await run(0, 'apply', 'defrag', '--yes');
      expect(await run(0, 'apply', 'backup', '--yes', '-e', 'dest=backup.db')).to.include('cluster-backup.sh');
      await expectRestorable('backup.db');
      // cluster-restore.sh moves `member` away, and then insists on an empty directory.
      for (const host of hosts) expect(await host.sh('ls -A /var/lib/etcd')).to.equal('member\n');
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });

      // Over SSH, such a node is not taken for a host whose files may be edited.
      await namesake.sh('mkdir -p /etc/kubernetes/static-pod-resources/etcd-certs; systemctl start ssh');
      const { output } = await quorate(lab, 3, ['plan', '-i', lab.inventory({ etcd: [namesake] })]);
      expect(output).to.include('Set openshift_kubeconfig_path');
    },
  );
});
