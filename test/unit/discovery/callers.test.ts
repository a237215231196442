import { expect } from 'chai';
import { callersIn } from '../../../src/discovery/callers.js';

const MEMBER = '0B0200C0';
const LOOPBACK = '0100007F';

/** What the survey reports of processes that each hold one connection to port 2379. */
function surveyOf(processes) {
  const line = (to, inode) =>
    `   3: 0C0200C0:A2B4 ${to}:094B 01 00000000:00000000 02:00000A1C 00000000     0        0 ${inode} 2 00000000 20 4\n`;
  const sections = processes.flatMap(({ args, unit, to = MEMBER, space = 'host' }, i) => [
    { tag: 'calls', key: space, text: line(to, 900 + i) },
    { tag: 'caller', key: `/proc/${i}`, text: `${args[0].split('/').at(-1)}\n[${900 + i}]\n` },
    { tag: 'caller-args', key: `/proc/${i}`, text: `${args.join('\0')}\0` },
    { tag: 'caller-groups', key: `/proc/${i}`, text: `1:name=systemd:/system.slice/${unit ?? 'session-1.scope'}\n` },
  ]);
  const all = (tag) => sections.filter((each) => each.tag === tag);
  return { all, text: (tag, key) => all(tag).find((each) => each.key === key).text };
}

function callers(processes, declared = []) {
  const clients = declared.map(({ name, file }) => ({ platform: 'declared', name, file, handle: {} }));
  return callersIn(surveyOf(processes), { vars: { etcd_client_configs: declared } }, { clients });
}

describe('programs that are connected to etcd', () => {
  it('leave out the member, sshd, a probe, and a container that talks to itself', () => {
    const processes = [
      { args: ['/usr/bin/etcd', '--name=a'] },
      { args: ['sshd'] },
      { args: ['etcdctl', '--cert=a', 'endpoint', 'health'] },
      { args: ['app'], to: LOOPBACK, space: 'container' },
    ];
    expect(callers(processes)).to.equal(undefined);
  });

  it('are named once each, with no argument and no control character', () => {
    const processes = [
      { args: ['etcd', 'grpc-proxy', 'start'], unit: 'proxy.service', to: LOOPBACK },
      { args: ['a\u001b[2J b', '--password=hunter2'], space: 'container' },
      { args: ['etcd', 'grpc-proxy', 'start'], unit: 'proxy.service' },
    ];
    expect(callers(processes)).to.deep.equal([
      { program: 'a??2J?b', unit: undefined, to: ['192.0.2.11:2379'] },
      { program: 'etcd', unit: 'proxy.service', to: ['127.0.0.1:2379', '192.0.2.11:2379'] },
    ]);
  });

  it('are a declared client by its name, its unit or its file, and never for being the only one', () => {
    const process = { args: ['/usr/bin/python3', '/opt/agent', '--config=/etc/agent.yml'], unit: 'watcher.service' };
    const other = { name: 'other', file: '/etc/other.yml', reload: 'systemctl restart other' };
    for (const hint of [
      { name: 'agent' },
      { file: '/etc/agent.yml' },
      { file: '/etc/systemd/system/watcher.service' },
      { reload: 'systemctl daemon-reload && systemctl restart watcher' },
      { reload: 'pkill -HUP python3' },
    ])
      expect(callers([process], [{ ...other, ...hint }]), JSON.stringify(hint)).to.equal(undefined);
    expect(callers([process], [other])).to.have.length(1);
  });
});
