import { expect } from 'chai';
import { installCluster, labTest, waitFor } from '../lab/index.js';
import { AT_GATE, gated } from '../support/gate.js';
import { watch } from '../support/watch.js';
import { apply, quorate, refused } from './support.js';

describe('the lock', () => {
  labTest('names its holder, and goes with a holder that is killed or drops off the network', async (lab) => {
    const hosts = await lab.addHosts('etcd-1');
    await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const hold = async (...roles: string[]) => {
      const gate = gated(lab, ...roles);
      const run = watch(lab, inventory, [gate.playbook]);
      expect(await run.at(AT_GATE), run.output()).to.be.an('object');
      await gate.reached();
      return { ...run, ...gate };
    };

    const killed = await hold();
    expect(await refused(lab, hosts, inventory)).to.match(
      new RegExp(`the lock is held by root@\\S+ \\(process ${killed.child.pid}\\) since \\d{4}-\\d\\d-\\d\\dT`),
    );
    await quorate(lab, 0, ['plan', '-i', inventory]);
    killed.child.kill('SIGKILL');
    await killed.done;
    killed.open();
    await apply(lab, inventory);

    const silent = await hold('etcd_renew');
    const before = await hosts[0].fingerprint();
    const sockets = await lab.exec('ss', ['-Htn', 'state', 'established', 'dport', '=', '22']);
    const ports = [...sockets.stdout.matchAll(/192\.0\.2\.1:(\d+)/g)].map(([, port]) => port);
    const chain = (hook: string, field: string) =>
      `chain ${hook}_hook { type filter hook ${hook} priority 0; tcp ${field} { ${ports} } drop; }\n`;
    const input = `table ip silence {\n${chain('input', 'dport')}${chain('output', 'sport')}}\n`;
    expect(await lab.exec('nft', ['-f', '-'], { input })).to.include({ code: 0 });
    const free = async () => (await hosts[0].trySh('flock -n /run/quorate.lock true')).code === 0;
    expect(await free()).to.equal(false);
    await waitFor('the lock to be free', free, { timeoutMs: 60_000, intervalMs: 1000 });
    await apply(lab, inventory);

    silent.open();
    expect(await silent.done, silent.output()).to.include({ code: 1 });
    expect(silent.output()).to.include('Lost the lock on etcd-1');
    expect(silent.begun()).to.have.length(1);
    expect(await hosts[0].fingerprint()).to.equal(before);
  });
});
