import { readFileSync } from 'node:fs';
import { installCluster } from '../../lab/index.js';
import type { Story } from '../story.js';

const playbook = 'inventory/own-playbook/join.yml';

export default {
  title: 'Join two hosts with a playbook of your own, which runs commands around the joins',
  playbook,

  async setUp(lab, say) {
    say('Installing etcd on the first of three hosts');
    const [first, ...blank] = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts: [first] });
    const text = readFileSync(playbook, 'utf8');
    lab.file(playbook, text);
    say(playbook);
    console.log(text.trimEnd());
    return { cluster, inventory: { etcd: [first], new_etcd: blank }, voters: [first, ...blank] };
  },
} satisfies Story;
