import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { Cluster, installCluster, labTest, waitFor } from '../lab/index.js';
import { LAB_SOURCE } from '../lab/machine.js';
import { promtool } from '../lab/promtool.js';
import { apply, quorate } from './support.js';

/** Sends quorate the signal as it announces a step. */
const stoppingAt = (step: string, signal: string) => ({
  env: { NODE_OPTIONS: `--import=${join(LAB_SOURCE, 'programs/stop-at.mjs')}`, STOP_AT: step, STOP_WITH: signal },
});

describe('several clusters in one inventory', () => {
  labTest('get a line each, and a dead one holds back no other', async (lab) => {
    const hosts = await lab.addHosts('dead-1', 'prod-1', 'test-1');
    for (const host of hosts) await installCluster(lab, { hosts: [host] });
    const [dead, prod, test] = hosts;
    const inventory = lab.inventory({ etcd: hosts, dead: [dead], prod: [prod], test: [test] });
    const run = (code: number, ...args: string[]) => quorate(lab, code, [...args, '-i', inventory]);
    expect((await run(3, 'plan')).output).to.include('--cluster');
    await run(0, 'status', '--cluster', 'prod,test');
    await dead.powerOff();
    const all = ['--cluster', 'dead,prod,test'];

    // The dead one is named first, and is told of last.
    const lines = (await run(2, 'status', ...all)).stdout.trim().split('\n');
    expect(lines.slice(0, 2).sort().join('\n')).to.match(/^prod +ok +1 of 1 voter up.*\ntest +ok +1 of 1 voter up/);
    expect(lines.slice(2).join()).to.match(/^dead +attention +no member was found.*host-unreachable/);

    const [json, metrics, doctor] = await Promise.all([
      run(2, 'status', ...all, '--json'),
      run(2, 'status', ...all, '--format', 'prometheus'),
      run(2, 'doctor', ...all, '--json', '--window', '3'),
    ]);
    const idOf = async (host) => (await new Cluster(lab, [host]).status(host)).clusterId;
    const expected = [
      ['dead', null],
      ['prod', await idOf(prod)],
      ['test', await idOf(test)],
    ];
    for (const { stdout } of [json, doctor])
      expect(JSON.parse(stdout).clusters.map(({ cluster, clusterId }) => [cluster, clusterId])).to.deep.equal(expected);
    await promtool(['check', 'metrics'], metrics.stdout);
    expect(metrics.stdout)
      .to.include('quorate_quorum{cluster="dead"} 0')
      .and.match(/quorate_quorum\{cluster="prod",.*\} 1/);

    const saved = join(lab.dir, 'plan.json');
    const untouched = await prod.fingerprint();
    await run(0, 'plan', 'redeploy-certificates', '--cluster', 'test', '--out', saved);
    await apply(lab, inventory, '--plan', saved);
    expect(await prod.fingerprint()).to.equal(untouched);
  });

  labTest('have a lock, intents and snapshots each, where they share hosts', async (lab) => {
    const hosts = await lab.addHosts('node1', 'node2', 'node3');
    const main = await installCluster(lab, { hosts, layout: 'kubespray', events: true });
    const groups = readFileSync(lab.inventory({ etcd: hosts, main: hosts, events: hosts }), 'utf8');
    const units = '[main:vars]\netcd_unit=etcd\n[events:vars]\netcd_unit=etcd-events\n';
    const inventory = lab.file('both.ini', groups + units);
    const on = (cluster: string, ...args: string[]) => [...args, '--cluster', cluster, '-i', inventory];
    const statusOf = async (cluster: string) => JSON.parse((await lab.quorate(on(cluster, 'status', '--json'))).stdout);
    const newCa = ['apply', 'redeploy-ca', '--yes', '--allow', 'unmanaged-clients'];

    // kubespray gives both the same certificate files.
    expect((await quorate(lab, 3, on('events', ...newCa))).output).to.include('etcd.service is of another cluster');
    // The main cluster's change of CA would restart the other's members, so it has to reckon with them.
    const planOfMain = async () =>
      JSON.parse((await lab.quorate(on('main', 'plan', 'redeploy-ca', '--format', 'json'))).stdout);
    expect((await planOfMain()).risks).to.not.include('downtime');
    await hosts[2].sh('systemctl stop etcd-events');
    expect(JSON.stringify((await planOfMain()).findings)).to.include('etcd-events loses its quorum');
    await hosts[2].sh('systemctl start etcd-events');
    const add = ['member', 'add', 'far', '--learner', '--peer-urls', 'https://192.0.2.99:2382'];
    const [, far] = /Member +(\w+)/.exec(await waitFor('a learner', () => main.events.etcdctl(add)));
    expect((await quorate(lab, 3, on('main', ...newCa))).output).to.include('its member at https://192.0.2.99:2382');
    await main.events.etcdctl(['member', 'remove', far]);

    for (const host of hosts)
      await host.sh(`cp -a /etc/ssl/etcd/ssl /etc/ssl/etcd/events; sed -i s,/etcd/ssl/,/etcd/events/,g /etc/etcd-events.env
        systemctl restart etcd-events`);

    const writers = [await main.startWriter(), await main.events.startWriter()];

    // Each run is held where it has its lock, its snapshot and its intent, and has changed nothing else.
    const held = [];
    for (const cluster of ['events', 'main']) {
      const run = lab.spawnQuorate(on(cluster, ...newCa), stoppingAt('create the new CA', 'SIGSTOP'));
      held.push(run);
      await waitFor(
        `the run on ${cluster}`,
        () => run.child.exitCode !== null || /\] .*create the new CA/.test(run.output()),
      );
      expect(run.child.exitCode, run.output()).to.equal(null);
    }
    const second = await quorate(lab, 3, on('events', 'apply', '--yes'));
    expect(second.output).to.include(`(process ${held[0].child.pid})`);
    // This is how the first release takes its lock.
    expect((await hosts[0].trySh('flock -n /run/quorate.lock true')).code).to.equal(1);
    held[1].child.kill('SIGKILL');
    await held[1].done;
    const reboot = await quorate(lab, 3, on('main', 'apply', 'reboot', '--yes'));
    expect(reboot.output).to.include('the lock is held');
    held[0].child.kill('SIGKILL');

    const eventsDir = '/var/lib/quorate/units/etcd-events';
    const pathsOf = async (cluster: string) => (await statusOf(cluster)).intents.map(({ path }) => path);
    expect(await pathsOf('main')).to.deep.equal(['/var/lib/quorate/intents/ca-change.json']);
    expect(await pathsOf('events')).to.deep.equal([`${eventsDir}/intents/ca-change.json`]);
    for (const dir of ['/var/lib/quorate', eventsDir]) {
      const snapshots = await Promise.all(hosts.map((host) => host.trySh(`ls ${dir}/snapshots`)));
      expect(snapshots.flatMap(({ stdout }) => stdout.match(/\.db$/gm) ?? [])).to.have.length(1);
    }
    await quorate(lab, 0, on('main', 'apply', 'abandon', '--yes'));
    expect([await pathsOf('main'), (await pathsOf('events')).length]).to.deep.equal([[], 1]);

    // As the first release would have left it: in the one directory, and with no stamp.
    const { incoming, outgoing } = JSON.parse(await hosts[0].read(`${eventsDir}/intents/ca-change.json`));
    for (const host of hosts) {
      await host.sh(`rm ${eventsDir}/intents/ca-change.json`);
      const intent = JSON.stringify({ formatVersion: 1, kind: 'ca-change', incoming, outgoing });
      await host.write('/var/lib/quorate/intents/ca-change.json', intent);
    }
    expect(await statusOf('events')).to.include({ unfinished: true });
    await quorate(lab, 0, on('events', 'apply', 'abandon', '--yes'));
    expect(await hosts[0].sh('find /var/lib/quorate -name ca-change.json')).to.equal('');

    await Promise.all([
      quorate(lab, 0, on('main', 'apply', 'restart', '--yes')),
      quorate(lab, 0, on('events', ...newCa)),
    ]);
    const { runs } = JSON.parse((await quorate(lab, 0, on('events', 'history', '--json'))).stdout);
    expect(runs.map(({ playbook }) => playbook)).to.deep.equal(['redeploy-ca', 'abandon', 'redeploy-ca']);
    for (const cluster of [main, main.events]) await cluster.assertHealthy();
    for (const writer of writers) expect(await writer.stop()).to.include({ lost: 0, failed: 0 });
  });
});
