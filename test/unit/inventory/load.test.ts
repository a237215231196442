import { Vault } from 'ansible-vault';
import { expect } from 'chai';
import fc from 'fast-check';
import { failure, load } from './support.js';

const varsOf = async (line, options = {}) => (await load(`[etcd]\na ${line}`, options)).desired.hosts[0].vars;
const connectionOf = async (files, options = {}, env = {}) => (await load(files, options, env)).connections.get('a');

describe('inventory: the desired state', function () {
  this.timeout(20_000);

  it("holds the hosts of quorate's groups, and no others", async () => {
    const { desired, connections } = await load(`[etcd:children]\nmasters\n[masters]\nm\n[new_etcd]\nn\n[new_masters]\nn
      [retired_etcd]\nr\n[broken_etcd]\nb\n[postgres_cluster]\np\n[nodes]\n'$(x)' ip=nonsense`);
    const flags = desired.hosts.map((host) =>
      [host.name, ...Object.keys(host).filter((key) => host[key] === true)].join(' '),
    );
    expect(flags).to.deep.equal([
      'b broken',
      'm wanted established master',
      'n wanted master newMaster',
      'p client',
      'r retired',
    ]);
    expect(desired.hosts[1].groups).to.deep.equal(['all', 'etcd', 'masters']);
    expect([...connections.keys()]).to.deep.equal(['b', 'm', 'n', 'p', 'r']);
  });

  it('does not depend on the order of the file, but for which host installers sign on', async () => {
    const sections = [
      '[etcd]\nb',
      '[etcd]\na ip=192.0.2.1',
      '[new_etcd]\nc',
      '[masters]\na',
      '[all:vars]\netcd_ca_hosts={{ groups.etcd }}',
    ];
    const { desired } = await load(sections.join('\n'));
    const first = (order) => (order.indexOf(sections[0]) < order.indexOf(sections[1]) ? 'b' : 'a');
    const expected = (order) => JSON.stringify({ ...desired, firstEtcdHost: first(order) });
    const orders = fc.shuffledSubarray(sections, { minLength: sections.length });
    const same = async (order) => JSON.stringify((await load(order.join('\n'))).desired) === expected(order);
    await fc.assert(fc.asyncProperty(orders, same), { seed: 1, numRuns: 20 });
  });

  it('coerces values as Ansible users write them', async () => {
    const line = `etcd_peer_port="'2380'" etcd_maintenance=yes etcd_member_name=1.10 etcd_hostname=
      etcd_cert_alt_names=['y','*.x'] etcd_cert_alt_ips="192.0.2.1, ::1"`;
    expect(await varsOf(line.replace('\n', ' '))).to.deep.equal({
      etcd_member_name: '1.10',
      etcd_peer_port: 2380,
      etcd_maintenance: true,
      etcd_cert_alt_names: ['*.x', 'y'],
      etcd_cert_alt_ips: ['192.0.2.1', '::1'],
    });
  });

  for (const [text, id] of [
    ['1234567890123e45', '1234567890123e45'],
    ['9999999999999999', '9999999999999999'],
    ['0123456701234567', '123456701234567'],
    ['0b11', 'b11'],
    ['00F0BE7A', 'f0be7a'],
  ]) {
    it(`keeps the cluster ID ${text}`, async () => {
      const ini = await load(`[etcd]\na etcd_cluster_id=${text}`);
      const yaml = await load(`etcd:\n  hosts:\n    a: {etcd_cluster_id: ${text}}`);
      const indirect = await load(`etcd:\n  hosts:\n    a: {id: ${text}, etcd_cluster_id: "{{ id }}"}`);
      const viaIni = await load(`[etcd]\na id=${text} etcd_cluster_id={{id}}`);
      expect([ini, yaml, indirect, viaIni].map(({ desired }) => desired.vars.etcd_cluster_id)).to.deep.equal([
        id,
        id,
        id,
        id,
      ]);
    });
  }

  it('takes the address from the best alias, and passes over a wildcard', async () => {
    expect(await varsOf('ip=192.0.2.1 access_ip=192.0.2.2')).to.deep.equal({ etcd_ip: '192.0.2.2' });
    expect(await varsOf('etcd_bind_address=0.0.0.0 bind_address=192.0.2.3')).to.deep.equal({ etcd_ip: '192.0.2.3' });
    expect(await varsOf('etcd_ip=192.0.2.4 ip={{fact}}')).to.deep.equal({ etcd_ip: '192.0.2.4' });
  });

  it('reads the arguments of playbooks from -e alone', async () => {
    const { desired } = await load('[etcd]\na member=x snapshot=y', { extraVars: ['dest=~/a.db'] });
    expect(desired.vars).to.have.all.keys('dest');
    expect(desired.vars.dest).to.match(/^\/.*quorate-inventory-\w+\/a\.db$/);
  });

  it('accepts groups of other installers, and a near miss that loses no host', async () => {
    const { desired } = await load('[etcd]\na\n[master]\nb\n[kube_node]\nc\n[new-etcd]\na');
    expect(desired.hosts.map((host) => host.name)).to.deep.equal(['a']);
  });

  const client = 'etcd:\n  hosts:\n    a:\n      etcd_client_configs:\n        - {name: n, reload: r, health: h';
  const refused = {
    'no wanted host': ['[masters]\na', /no host is in the group etcd/],
    'wanted and retired': ['[etcd]\na\n[retired_etcd]\na', /^hosts:2: a is in both/],
    'two names for one address': [
      '[etcd]\na ansible_host=::1\n[masters]\nb:22 ansible_host=0::1',
      /^hosts:4: b and a \(hosts:2\)/,
    ],
    'hosts that disagree': [
      '[etcd]\na etcd_cert_days=1\nb etcd_cert_days=2',
      /^hosts:3: etcd_cert_days differs.*hosts:2/,
    ],
    'a port out of range': ['[etcd]\na\n[etcd:vars]\netcd_peer_port=70000', /^hosts:4: .*"70000"\n.*1 to 65535/],
    'a comment kept in a value': ['[etcd]\na\n[etcd:vars]\netcd_data_dir=/d # x', /^hosts:4: .*\n.*line of its own/],
    'a bad item': ['[etcd]\na etcd_cert_alt_ips=::1,x', /^hosts:2: etcd_cert_alt_ips\[1\] /],
    'a bad value in group_vars': [{ hosts: '[etcd]\na', 'group_vars/etcd': '\nip: x' }, /^group_vars\/etcd:2: ip of a/],
    'a wildcard etcd_ip': ['[etcd]\na etcd_ip=0.0.0.0', /wildcard/],
    'a local connection': ['[etcd]\na ansible_connection=local', /must be ssh/],
    'a variable with a hyphen': ['[etcd]\na etcd-maintenance=true', /^hosts:2: .*is not etcd_maintenance/],
    'a variable in another case': ['[etcd]\na\n[all:vars]\nAnsible_User=u', /^hosts:4: .*is not ansible_user/],
    'a client without a file': [`${client}, key: k}`, /^hosts:4: etcd_client_configs\[0\] of a lacks `file`/],
    'a client with key and flag': [`${client}, file: /f, key: k, flag: F}`, /exactly one of key and flag/],
    'an escape code in a command': ['etcd:\n  hosts:\n    a: {master_install_command: "x\\e[2J"}', /"x\\u001b\[2J"/],
    'an option as address': ['[etcd]\na ansible_host=-oProxyCommand=x', /^hosts:2: ansible_host/],
  };
  for (const group of ['new-etcd', 'Etcd', 'etcd_new', 'newetcd', 'etcd-client', 'Masters']) {
    refused[`the group ${group}`] = [`[etcd]\na\n[${group}]\nb`, /^hosts:3: .*passed over/];
  }
  for (const name of ["a'b", 'a"b', '$(id)', '`id`', 'a,b', 'a=b', 'a b', 'a\nb', 'a\u001bc', '-a', 'a/b']) {
    const text = JSON.stringify(name);
    refused[`the host ${text}`] = [`etcd:\n  hosts:\n    ${text}:`, /^hosts:3: \P{Cc}*name of a host\n/u];
    refused[`the member ${text}`] = [
      `etcd:\n  hosts:\n    a: {etcd_member_name: ${text}}`,
      /^hosts:3: etcd_member_name\P{Cc}*\n/u,
    ];
  }
  for (const [name, [files, pattern]] of Object.entries(refused)) {
    it(`refuses ${name}`, async () => {
      expect(await failure(load(files))).to.match(pattern);
    });
  }
});

describe('inventory: connections', function () {
  this.timeout(20_000);

  it('resolves the connection variables', async () => {
    const line = `a:2222 ansible_ssh_host=h ansible_user=u ansible_become=no ansible_ssh_pass=1e3 ansible_private_key_file=/k`;
    const args = `ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p j"'\nansible_ssh_extra_args=-4`;
    expect(await connectionOf(`[etcd]\n${line}\n[etcd:vars]\n${args}`)).to.deep.equal({
      name: 'a',
      address: 'h',
      port: 2222,
      user: 'u',
      become: false,
      password: '1e3',
      privateKeyFile: '/k',
      sshArgs: ['-o', 'ProxyCommand=ssh -W %h:%p j', '-4'],
    });
  });

  it('ranks ansible.cfg, the environment, flags, the inventory and -e', async () => {
    const files = {
      hosts: '[etcd]\na',
      set: 'a ansible_ssh_user=inventory',
      'ansible.cfg': '[defaults]\nremote_user = cfg ; x',
    };
    const env = { ANSIBLE_REMOTE_USER: 'env' };
    const both = { user: 'flag', inventory: ['hosts', 'set'] };
    const users = [
      await connectionOf(files),
      await connectionOf(files, {}, env),
      await connectionOf(files, { user: 'flag' }, env),
      await connectionOf(files, both),
      await connectionOf(files, { ...both, extraVars: ['ansible_user=extra'] }),
    ];
    expect(users.map(({ user }) => user)).to.deep.equal(['cfg', 'env', 'flag', 'inventory', 'extra']);
  });

  it('finds the inventory and paths relative to ansible.cfg', async () => {
    const cfg =
      '[defaults]\ninventory: ./inv\nprivate_key_file=id\nremote_port=2200\n[privilege_escalation]\nbecome=True';
    const files = { 'c/ansible.cfg': cfg, 'c/inv': '[etcd]\na', other: '[etcd]\na:1' };
    const connection = await connectionOf(files, { inventory: [] }, { ANSIBLE_CONFIG: 'c' });
    expect(connection).to.include({ port: 2200, become: true });
    expect(connection.privateKeyFile).to.match(/^\/.*\/c\/id$/);
    expect(
      await connectionOf(files, { inventory: [] }, { ANSIBLE_CONFIG: 'c', ANSIBLE_INVENTORY: 'other' }),
    ).to.include({ port: 1 });
  });
});

describe('inventory: secrets', function () {
  this.timeout(20_000);
  const encrypt = (text) => new Vault({ password: 'open' }).encryptSync(text);
  const inline = (name, text) => `${name}: !vault |\n${encrypt(text).replace(/^/gm, '  ')}\n`;
  const hosts = '[etcd]\na';

  it('decrypts values and files, and keeps passwords out of the desired state', async () => {
    const files = {
      hosts,
      pass: '#!/bin/sh\necho open',
      'group_vars/etcd/vars': `${inline('etcd_password', 'one\n')}ansible_become_pass: "{{ vault_sudo }}"`,
      'group_vars/etcd/vault': encrypt('vault_sudo: " two"'),
    };
    const loaded = await load(files, {}, { ANSIBLE_VAULT_PASSWORD_FILE: 'pass' });
    expect(loaded.etcdPassword).to.equal('one');
    expect(loaded.connections.get('a').becomePassword).to.equal(' two');
    expect(loaded.secrets).to.have.members(['one', ' two', 'open']);
    expect(loaded.desired.vars).to.deep.equal({});
  });

  it('needs no password for what it does not use', async () => {
    const files = {
      hosts: `${hosts}\n[web]\nw`,
      'group_vars/etcd': inline('other', 'x'),
      'group_vars/web': encrypt('x: 1'),
    };
    expect((await load(files)).secrets).to.deep.equal([]);
  });

  it('says when the password is missing or wrong', async () => {
    const files = { hosts, pass: 'wrong\n', 'host_vars/a': inline('ansible_password', 'x') };
    expect(await failure(load(files))).to.match(/^host_vars\/a:1: .*\nPass --vault-password-file/);
    expect(await failure(load(files, { vaultPasswordFile: 'pass' }))).to.match(/^host_vars\/a:1: cannot be decrypted/);
  });

  it('shows no password or decrypted value in an error', async () => {
    for (const vars of [
      inline('ip', 'hunter2'),
      'etcd_password: "hunter2\\0"',
      'etcd_password: "hunter2{{"',
      'etcd_password: !hunter2 x',
      'etcd_password: |hunter2',
      'etcd_password: "{{hunter2}}"',
    ]) {
      const files = { hosts, pass: 'open', 'host_vars/a': vars };
      expect(await failure(load(files, { vaultPasswordFile: 'pass' }))).not.to.contain('hunter2');
    }
  });
});
