import { expect } from 'chai';
import { load } from './support.js';

const argsOf = async (files, options = {}, env = {}) =>
  (await load({ hosts: '[etcd]\na\n', ...files }, options, env)).connections.get('a').sshArgs.join(' ');
const config = (...lines) => ({ 'ansible.cfg': ['[ssh_connection]', ...lines].join('\r\n') });

describe("ssh's arguments", () => {
  it("come in Ansible's order, from the inventory, the flag, the environment or ansible.cfg", async () => {
    const files = config('ssh_args = -F ssh.cfg', 'ssh_common_args = -J cfg', 'ssh_extra_args = -4');
    expect(await argsOf(files)).to.equal('-F ssh.cfg -J cfg -4');
    expect(await argsOf(files, { sshCommonArgs: '-J flag' }, { ANSIBLE_SSH_ARGS: '-C' })).to.equal('-C -J flag -4');
    const hosts = '[etcd]\na ansible_ssh_args="-F own" ansible_ssh_common_args="-J own"\n';
    expect(await argsOf({ ...files, hosts }, { sshCommonArgs: '-J flag' })).to.equal('-F own -J own -4');
  });

  it("keep known_hosts in use under an installer's ansible.cfg, unless they say how to treat an unknown key", async () => {
    const forgetful = 'ssh_args = -o ControlMaster=auto -o UserKnownHostsFile=/dev/null';
    expect(await argsOf(config(forgetful))).to.equal('-o ControlMaster=auto');
    expect(await argsOf(config(`${forgetful} -o StrictHostKeyChecking=no`))).to.include('UserKnownHostsFile=/dev/null');
  });
});
