import { expect } from 'chai';
import { type Host, installBinaries, installCluster, labTest, waitFor } from '../lab/index.js';
import { forbidForwarding } from '../lab/ssh.js';
import { quorate, refused, untouched } from './support.js';

/** Each blocker is one line about its host, and the next line says what to do. */
function expectBlockers(output: string, expected: RegExp[]) {
  const blockers = [...output.matchAll(/^Blocker: (.*)\n {2}→ \S/gm)].map(([, line]) => line);
  for (const pattern of expected) {
    expect(
      blockers.filter((line) => pattern.test(line)),
      `${pattern} in\n${output}`,
    ).to.have.length(1);
  }
  expect(blockers, output).to.have.length(expected.length);
}

const listen = (host: Host, port: number) =>
  host.sh(`systemd-run --quiet --socket-property=ListenStream=${port} /bin/true`);

describe('pre-flight', () => {
  labTest('reports what is wrong with each joiner, all at once, and touches nothing', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'unfit', 'walled', 'alien', 'no-sudo', 'off');
    const [first, unfit, walled, alien, , off] = hosts;
    await installCluster(lab, { hosts: [first] });
    await Promise.all([
      installBinaries(unfit, '3.4'),
      listen(unfit, 2380),
      unfit.mountSmallDisk('/var/lib/etcd', 50),
      unfit.skewClock(300),
      lab.partition([first], [walled]),
      // The operator reaches both sides, so only a probe made on the host itself sees the wall.
      forbidForwarding(walled),
      alien.write('/usr/local/bin/uname', '#!/bin/sh\n[ "$1" = -m ] && echo s390x || /usr/bin/uname "$@"\n', {
        mode: 0o755,
      }),
      off.powerOff(),
    ]);
    const hostVars = {
      walled: { etcd_member_name: 'etcd-1' },
      alien: { etcd_ip: first.ip },
      'no-sudo': { ansible_user: 'oncall' },
    };

    const output = await refused(lab, hosts, lab.inventory({ etcd: [first], new_etcd: hosts.slice(1), hostVars }));

    expectBlockers(output, [
      /^unfit: Its etcd 3\.4\.\d+ is older than the cluster's 3\.6/,
      /^unfit: Port 2380 is in use/,
      /^unfit: \/var\/lib\/etcd has 52 MB of disk free/,
      /^unfit: Its clock is (29|30)\d s off/,
      /^walled: Its name etcd-1 is already that of member/,
      /^walled: Its peer port .* cannot be reached from etcd-1/,
      /^walled: It cannot reach the peer port/,
      /^alien: .*no member has its architecture \(s390x\)/,
      /^alien: Its peer URL .* is already that of member etcd-1/,
      /^alien: It would listen on 192\.0\.2\.11/,
      /^no-sudo.*sudo.*password/,
      /^off/,
    ]);
  });

  labTest('refuses to grow a cluster that is unwell, and status says why', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4');
    const [first, second, third, joiner] = hosts;
    const etcd = [first, second, third];
    const cluster = await installCluster(lab, { hosts: etcd, settings: { 'quota-backend-bytes': 500_000 } });
    const inventory = lab.inventory({ etcd, new_etcd: [joiner] });
    const status = async (code: number) =>
      JSON.parse((await quorate(lab, code, ['status', '-i', inventory, '--json'])).stdout);

    const well = await status(0);
    const ids = (await cluster.members()).map(({ id }) => id);
    expect(well).to.include({ clusterId: (await cluster.status(first)).clusterId, quorum: true, survives: 1 });
    expect(well.members.map(({ id }) => id)).to.have.members([...ids, null]);
    expect(well.members.filter(({ leader }) => leader).map(({ host }) => host)).to.deep.equal([
      (await cluster.leader()).name,
    ]);

    await waitFor('a NOSPACE alarm', async () => {
      await cluster.tryEtcdctl(['put', 'filler'], { input: 'x'.repeat(400_000) });
      return (await cluster.etcdctl(['alarm', 'list'])).includes('NOSPACE');
    });
    await third.powerOff();
    await cluster.leader();
    expectBlockers(await refused(lab, hosts, inventory), [/^Voter etcd-3 is down/, /NOSPACE alarm/]);

    await second.powerOff();
    const [lost, refusal] = await untouched(hosts, () =>
      Promise.all([status(2), quorate(lab, 3, ['apply', '-i', inventory, '--yes'])]),
    );
    expect(lost).to.include({ clusterId: well.clusterId, quorum: false, votersUp: 1 });
    expect(lost.members.map(({ verdict }) => verdict)).to.deep.equal(['healthy', 'unreachable', 'unreachable', 'new']);
    expect(refusal.output).to.match(/Blocker: The cluster has no quorum.*\n.*recover-quorum/);
  });
});
