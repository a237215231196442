import { split } from 'shlex';
import { installCluster } from '../../lab/index.js';
import type { Story } from '../story.js';

const QUOTA_BYTES = 24_000_000;

export default {
  title: 'Find out why a cluster refuses writes, starting from one host name',
  playbook: 'reconfigure',

  async setUp(lab, say) {
    say('Someone else installs etcd on three hosts, with a small quota, and leaves no inventory');
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts, settings: { 'quota-backend-bytes': QUOTA_BYTES } });
    // Where no lab can run, the demo shows the plan of the fix.
    const inventory = { etcd: hosts, 'etcd:vars': ["etcd_settings={'quota-backend-bytes': '64MiB'}"] };
    return { cluster, inventory, voters: hosts };
  },

  async tell({ lab, cluster, say, quorate }) {
    say('A program stores its reports in etcd, until:');
    const input = 'x'.repeat(1_000_000);
    let put = { code: 0, stderr: '' };
    for (let i = 0; put.code === 0; i++) put = await cluster.tryEtcdctl(['put', `/reports/daily/${i}`], { input });
    console.log(put.stderr.trim().split('\n').at(-1));

    say('You are paged. All that you know is the name etcd-2');
    const login = ['-u', 'root', '-e', `ansible_ssh_common_args='-F ${lab.ssh.config}'`];
    lab.file('hosts.ini', await quorate(['discover', 'etcd-2', ...login], { into: 'hosts.ini' }));
    const report = await quorate(['doctor', '-i', 'hosts.ini'], { exit: 2 });

    say('Run the command that the doctor names');
    const [, command] = /quorate (apply (?:.*\\\n)*.*)/.exec(report) ?? [];
    if (!command) throw new Error('The doctor named no command');
    await quorate([...split(command.replaceAll('\\\n', ' ')), '-i', 'hosts.ini', '--yes']);
    await quorate(['doctor', '-i', 'hosts.ini']);
  },
} satisfies Story;
