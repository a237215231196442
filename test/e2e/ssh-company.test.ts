import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { type Host, type Lab, ONCALL_PASSWORD, quote, waitFor } from '../lab/index.js';
import { LAB_SOURCE } from '../lab/machine.js';
import { run } from '../lab/process.js';
import { nodeArgs, sharedLab } from './ssh-operator.js';

describe("a company's SSH, with no transport named", function () {
  this.timeout(60_000);
  const operator = sharedLab();
  let lab: Lab, host: Host, authority: string;
  let ports = 2200;

  /** Resolves with who runs commands and what a tunnel leads to, or with the error. */
  const tryOut = (port, options, connection = {}) => {
    const settings = [...options, `UserKnownHostsFile ${lab.ssh.knownHosts}`, `IdentityFile ${lab.dir}/none`];
    const sshArgs = ['-F', lab.file('company_config', settings.join('\n'))];
    return operator.run(
      async ({ connect, failure, must }, connection) => {
        const connecting = connect('host', connection);
        const shell = await connecting.catch(() => undefined);
        if (!shell) return failure(connecting);
        for await (const chunk of await shell.forward('127.0.0.1', 22, true)) {
          const user = await must(shell, 'ask', 'id -un');
          shell.close();
          return `${user.trim()} ${String(chunk).slice(0, 7)}`;
        }
      },
      { port, sshArgs, ...connection },
    );
  };
  const WORKS = 'root SSH-2.0';

  /** Another sshd on the host, with these settings. Gives its port. */
  async function sshdWith(...options) {
    const port = ++ports;
    await host.sh(`/usr/sbin/sshd -p ${port} -o PidFile=none ${options.map((option) => `-o '${option}'`).join(' ')}`);
    return port;
  }
  async function newKey(name) {
    const file = join(lab.dir, name);
    await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
    return file;
  }
  const certify = (file, ...args) => run('ssh-keygen', ['-q', '-s', authority, '-I', 'lab', ...args, file]);
  const labKey = () => `IdentityFile ${lab.ssh.key}`;
  const masters = async () =>
    readFileSync(join(lab.cgroup, 'operator/cgroup.procs'), 'utf8')
      .split('\n')
      .filter((pid) => pid && existsSync(`/proc/${pid}/cmdline`))
      .map((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))
      .filter((command) => command.includes('ControlPersist=no'));

  before(async () => {
    lab = operator.lab;
    [host, authority] = await Promise.all([lab.addHost('host'), newKey('authority')]);
    await host.write('/etc/ssh/authority.pub', readFileSync(`${authority}.pub`, 'utf8'));
  });

  it('logs in with a user certificate: beside the key, named, or in the agent', async () => {
    const port = await sshdWith('TrustedUserCAKeys /etc/ssh/authority.pub', 'AuthorizedKeysFile none');
    const key = await newKey('person');
    expect(await tryOut(port, [`IdentityFile ${key}`])).to.include({ kind: 'login' });
    await certify(`${key}.pub`, '-n', 'admin');
    expect(await tryOut(port, [], { privateKeyFile: key })).to.equal(WORKS);

    const agent = join(lab.dir, 'agent');
    lab.spawn('ssh-agent', ['-D', '-a', agent]);
    const env = { SSH_AUTH_SOCK: agent };
    await waitFor('the agent', async () => (await lab.exec('ssh-add', [key], { env })).code === 0);
    expect(await tryOut(port, [`IdentityAgent ${agent}`])).to.equal(WORKS);

    await run('mv', [`${key}-cert.pub`, `${key}.signed`]);
    expect(await tryOut(port, [`IdentityFile ${key}`, `CertificateFile ${key}.signed`])).to.equal(WORKS);

    await certify(`${key}.pub`, '-n', 'admin', '-V', '-2d:-1d');
    const expired = await tryOut(port, [`IdentityFile ${key}`]);
    expect(expired.message).to.include('the host rejected the SSH certificate');
    expect(expired.fix).to.include('expired');
  });

  it('logs in with a security key', async () => {
    const [agent, token] = [join(lab.dir, 'token-agent'), join(lab.dir, 'token.pub')];
    lab.spawn(process.execPath, [join(LAB_SOURCE, 'programs/security-key.mjs'), agent, token]);
    await waitFor('the token', () => existsSync(token));
    await host.write('/etc/ssh/token.pub', readFileSync(token, 'utf8'));
    const port = await sshdWith('AuthorizedKeysFile /etc/ssh/token.pub');
    expect(await tryOut(port, [`IdentityAgent ${agent}`])).to.equal(WORKS);
  });

  it('trusts a host by its certificate, unless that names another host or has expired', async () => {
    const known = `UserKnownHostsFile ${lab.file('authorities', `@cert-authority * ${readFileSync(`${authority}.pub`)}`)}`;
    const certified = async (...args) => {
      await certify(lab.file('host.pub', host.hostKey), '-h', ...args);
      await host.write(`/etc/ssh/cert-${ports}.pub`, readFileSync(join(lab.dir, 'host-cert.pub'), 'utf8'));
      return tryOut(await sshdWith(`HostCertificate /etc/ssh/cert-${ports}.pub`), [known, labKey()]);
    };
    expect(await certified('-n', 'host')).to.equal(WORKS);
    const [misnamed, expired] = [await certified('-n', 'other'), await certified('-n', 'host', '-V', '-2d:-1d')];
    expect([misnamed.kind, expired.kind]).to.deep.equal(['host-key', 'host-key']);
    expect(misnamed.message).to.include('name is not a listed principal');
    expect(expired.message).to.include('expired');
  });

  it('refuses a host whose key is in RevokedHostKeys, as a list of keys or as a KRL', async () => {
    const list = lab.file('revoked', `${host.hostKey}\n`);
    await run('ssh-keygen', ['-q', '-k', '-f', `${list}.krl`, list]);
    for (const file of [list, `${list}.krl`]) {
      const refusal = await tryOut(22, [`RevokedHostKeys ${file}`, labKey()]);
      expect([refusal.kind, refusal.message.endsWith(`is revoked in ${file}`)]).to.deep.equal(['host-key', true]);
    }
    expect(await tryOut(22, [`RevokedHostKeys ${authority}.pub`, labKey()])).to.equal(WORKS);
    const forced = await tryOut(22, [`RevokedHostKeys ${list}`, labKey()], { transport: 'node-ssh' });
    expect(forced).to.include({ kind: 'host-key' });
  });

  it('reaches an sshd that has only post-quantum key exchange', async () => {
    const port = await sshdWith('KexAlgorithms sntrup761x25519-sha512@openssh.com');
    expect(await tryOut(port, [labKey()])).to.equal(WORKS);
    expect((await tryOut(port, [labKey()], { transport: 'node-ssh' })).fix).to.include('quorate_ssh_transport');
    const neither = await tryOut(port, [labKey(), 'KexAlgorithms curve25519-sha256']);
    expect(neither.message).to.include('no key exchange method in common. The host offers sntrup761x25519');
  });

  it("uses the operator's own master where the login needs a second factor, and leaves it running", async () => {
    await host.sh('install -D -o oncall /home/admin/.ssh/authorized_keys /etc/ssh/oncall_keys');
    const port = await sshdWith('AuthenticationMethods publickey,password', 'AuthorizedKeysFile /etc/ssh/oncall_keys');
    const options = [labKey(), `ControlPath ${lab.dir}/master-%p`];
    const oncall = { user: 'oncall', becomePassword: ONCALL_PASSWORD };
    expect((await tryOut(port, options, oncall)).message).to.include('wants a second factor');

    const askpass = lab.file('askpass', `#!/bin/sh\necho ${ONCALL_PASSWORD}\n`);
    await run('chmod', ['+x', askpass]);
    const ssh = ['-F', join(lab.dir, 'company_config'), '-p', `${port}`, 'oncall@host'];
    lab.spawn('ssh', ['-M', '-N', ...ssh], { env: { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force' } });
    const isOpen = async () => (await lab.exec('ssh', ['-O', 'check', ...ssh])).code === 0;
    await waitFor('the master', isOpen);
    expect(await tryOut(port, options, oncall)).to.equal(WORKS);
    expect(await isOpen()).to.equal(true);
  });

  it('sends no empty password to a jump host that asks for one', async () => {
    const key = await newKey('unwelcome');
    const refusal = await tryOut(22, [`IdentityFile ${key}`, 'Host host', 'ProxyJump oncall@192.0.2.11', 'Host *']);
    expect(refusal).to.include({ kind: 'login' });
    expect(await host.sh('journalctl -u ssh')).to.not.include('Failed password for oncall');
  });

  it('asks once for the passphrase of a key that the jump host and the host both take, and not at a second login', async () => {
    const key = await newKey('locked');
    await host.sh('cat >>/root/.ssh/authorized_keys', { input: readFileSync(`${key}.pub`) });
    await run('ssh-keygen', ['-q', '-p', '-a', '1', '-N', 'open sesame', '-f', key]);
    const settings = `User root\nIdentityFile ${key}\nUserKnownHostsFile ${lab.ssh.knownHosts}\nHost host\nProxyJump ${host.ip}\n`;
    const connection = { name: 'host', address: 'host', sshArgs: ['-F', lab.file('jump_config', settings)] };
    const program = lab.file(
      'in-turn.mjs',
      `import { connect } from ${JSON.stringify(nodeArgs('../../src/remote/connect.ts')[2])};
      for (const _ of [1, 2]) (await connect(${JSON.stringify(connection)})).close();`,
    );
    const command = [process.execPath, ...nodeArgs(program)].map(quote).join(' ');
    const typist = `{ until grep -qs passphrase screen; do sleep 0.05; done; printf 'open sesame\\r'; } | script -qefc "$0" screen`;
    const { code, stdout } = await lab.exec('sh', ['-c', typist, command]);
    expect([code, stdout.trim()]).to.deep.equal([0, `Enter passphrase for key '${key}':`]);
  });

  it('leaves no ssh process and no directory behind, even when it is killed', async () => {
    await waitFor('the earlier masters to end', async () => (await masters()).length === 0);
    await operator.run(
      async ({ connect }) => void (await (await connect('host', { transport: 'openssh' })).start('cat')),
    );
    const [directory] = /\/tmp\/quorate-\w+/.exec((await masters()).join());
    operator.child.kill('SIGKILL');
    await waitFor('the master to end', async () => (await masters()).length === 0);
    expect(existsSync(directory)).to.equal(false);
  });
});
