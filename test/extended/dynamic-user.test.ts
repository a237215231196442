import { expect } from 'chai';
import { apply, expectSettled, quorate } from '../e2e/support.js';
import { Cluster, DEFAULT_VERSION, installBinaries, labTest } from '../lab/index.js';

const unitFor = ({ name, ip }) => `[Service]
Type=notify
DynamicUser=yes
User=etcd-dynamic
StateDirectory=etcd
LogsDirectory=etcd
EnvironmentFile=-/etc/default/etcd
ExecStart=/opt/etcd/etcd --name ${name} --data-dir /var/lib/etcd --log-outputs /var/log/etcd/etcd.log \\
  --listen-client-urls http://${ip}:2379 --advertise-client-urls http://${ip}:2379 \\
  --listen-peer-urls http://${ip}:2380 --initial-advertise-peer-urls http://${ip}:2380 \\
  --initial-cluster ${name}=http://${ip}:2380
Restart=on-failure
[Install]
WantedBy=multi-user.target
`;

describe('a unit with DynamicUser and a log file', () => {
  labTest("has its quorum recovered, and a failed start shows the log file's last lines", async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, second] = hosts;
    await installBinaries(first, DEFAULT_VERSION, '/opt/etcd');
    await first.write('/etc/systemd/system/etcd.service', unitFor(first));
    await first.sh('systemctl enable --quiet --now etcd');
    const cluster = new Cluster(lab, hosts);
    await apply(lab, lab.inventory({ etcd: hosts }));
    await cluster.etcdctl(['put', 'kept', 'yes']);

    await first.powerOff();
    const inventory = lab.inventory({ etcd: [second], broken_etcd: [first] });
    await apply(lab, inventory, 'recover-quorum', '--allow', 'data-loss,unfenced');
    expect(await cluster.etcdctl(['get', 'kept', '--print-value-only'])).to.equal('yes\n');

    const alone = lab.inventory({ etcd: [second] });
    await second.sh('systemctl stop etcd');
    await second.write('/etc/default/etcd', 'ETCD_AUTH_TOKEN=jwt,sign-method=RS256,priv-key=/etc/os-release\n');
    const { stderr } = await quorate(lab, 1, ['apply', '-i', alone, '--yes']);
    expect(stderr).to.include('failed to create token provider').and.not.include('replace');

    await second.sh('rm /etc/default/etcd; systemctl stop etcd');
    await apply(lab, alone);
    await expectSettled(lab, cluster, await cluster.startWriter(), alone, [second]);
  });
});
