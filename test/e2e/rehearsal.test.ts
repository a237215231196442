import { expect } from 'chai';
import { type Host, installCluster, labTest, waitFor } from '../lab/index.js';
import { apply, expectNothingToDo, expectSettled, quorate, refused } from './support.js';

const CONF = '/etc/etcd/etcd.conf';
const LEFTOVERS = 'find /etc /var/lib /run/systemd/system -name "*rehearsal*"';
const DROP_IN = '/etc/systemd/system/etcd.service.d/local.conf';

/** The files, owners and modes where a member is installed, and the accounts. */
function installed(host: Host) {
  return host.sh(`getent passwd etcd || :; getent group etcd || :
    for d in /etc/etcd /etc/systemd/system /run/systemd/system /usr/lib/systemd/system/etcd* /usr/bin/etcd* /var/lib/quorate/intents; do
      [ ! -e $d ] || find $d -printf '%p %u:%g %m\\n' -type f -exec sha256sum {} +
    done | sort; ls -A /var/lib/etcd 2>/dev/null || :`);
}

describe('a rehearsal', () => {
  labTest('keeps the member list and the host as they were when a start would fail', async (lab) => {
    const all = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3', 'etcd-4');
    const [hosts, [, second, third, blank]] = [all.slice(0, 3), all];
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const ids = async () => (await cluster.members()).map(({ id }) => id).sort();
    const members = await ids();
    const fails = async (host: Host, ...args: string[]) => {
      const before = await installed(host);
      const { stderr } = await quorate(lab, 1, ['apply', ...args, '--yes']);
      expect(await ids()).to.deep.equal(members);
      expect(await installed(host)).to.equal(before);
      return stderr;
    };
    const pids = () => cluster.running().map(({ pid }) => pid);
    const serving = pids();

    // A blank host, with a drop-in for a unit that it does not have yet.
    await blank.write(DROP_IN, '[Service]\nEnvironment=ETCD_AUTO_COMPACTION_RETENTION=soon\n');
    expect(await fails(blank, '-i', lab.inventory({ etcd: hosts, new_etcd: [blank] }))).to.match(
      /etcd would not start: it exits[\s\S]*soon[\s\S]*etcd-4 is as it was\./,
    );

    // A member that serves, and that systemd could not start again. It is not even stopped.
    await second.write(DROP_IN, '[Service]\nWorkingDirectory=/srv/gone\n');
    expect(await fails(second, 'replace', '-e', 'member=etcd-2', '-i', inventory)).to.match(/CHDIR/);
    expect(pids()).to.deep.equal(serving);
    await second.sh(`rm ${DROP_IN}`);

    // A wiped member, whose peers it could not talk to.
    await third.sh('systemctl disable --now etcd; rm -rf /var/lib/etcd/member');
    await third.write(DROP_IN, '[Service]\nIPAddressDeny=any\nRestrictAddressFamilies=AF_UNIX\n');
    expect(await fails(third, '-i', inventory)).to.include('address family not supported');

    // quorate is killed in the middle of a rehearsal, and in the next one the power fails.
    await third.write(DROP_IN, '[Service]\nExecStartPre=/bin/sleep 60\n');
    const midway = async () => {
      const begun = lab.spawnQuorate(['apply', '-i', inventory, '--yes']);
      await waitFor('the rehearsal', () => third.sh('systemctl show -p SubState quorate-rehearsal | grep start-pre'));
      return begun;
    };
    (await midway()).child.kill('SIGKILL');
    await waitFor('the host to clear up', () =>
      third.sh(`[ -z "$(${LEFTOVERS})" ] && ! pgrep -f '^/bin/sleep 60' && echo clear`),
    );
    const run = await midway();
    await third.powerOff();
    run.child.kill('SIGKILL');
    await third.sh(`rm ${DROP_IN}`);
    await third.powerOn();
    expect(await third.sh('pgrep -x etcd || ls /var/lib/etcd')).to.equal('');
    expect((await quorate(lab, 2, ['status', '-i', inventory])).output).to.include('a rehearsal on etcd-3');
    await apply(lab, inventory, 'abandon');
    expect(await third.sh(LEFTOVERS)).to.equal('');
    expect(await ids()).to.deep.equal(members);

    await apply(lab, inventory);
    await cluster.assertHealthy(hosts);
    await expectNothingToDo(lab, inventory);
    expect(await third.sh(LEFTOVERS)).to.equal('');
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });

  labTest('leaves a member running whose files would not start it again', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts });
    const inventory = lab.inventory({ etcd: hosts });
    const writer = await cluster.startWriter();
    const [first] = hosts;
    const pid = async () => first.sh('pgrep -x etcd');
    const serving = await pid();

    // etcd opens this key only once it serves, and its user may no longer read it.
    await first.sh('chown root /etc/etcd/server.key');
    const { stderr } = await quorate(lab, 1, ['apply', 'restart', '-i', inventory, '--yes']);
    expect(stderr).to.match(
      /etcd-1: etcd would not start again, so it was left running[\s\S]*server.key, and cannot read it/,
    );
    expect(await pid()).to.equal(serving);
    await first.sh('chown etcd /etc/etcd/server.key');

    // The file is cut off within the member's address, which must not be taken for a move.
    const whole = await first.read(CONF);
    await first.write(CONF, whole.slice(0, whole.indexOf(first.ip) + first.ip.length - 1));
    const status = await quorate(lab, 2, ['status', '-i', inventory]);
    expect(status.output).to.match(/etcd-1 +healthy[\s\S]*would not start again as it is/);
    await expectNothingToDo(lab, inventory);
    expect(await refused(lab, hosts, inventory, 'restart')).to.include('quorate apply replace -e member=etcd-1');

    await apply(lab, inventory, 'replace', '-e', 'member=etcd-1');
    await expectSettled(lab, cluster, writer, inventory, hosts);
  });
});
