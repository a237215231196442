import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { resolveConfig } from '../../src/remote/ssh/config.js';
import { checkHostKey, hostKeyAlgorithms, knownKeys } from '../../src/remote/ssh/node-ssh/known-hosts.js';
import { needsOpenSsh } from '../../src/remote/ssh/transport.js';

describe('SSH settings', () => {
  let dir = '';
  let keys = [];
  before(() => {
    dir = mkdtempSync(join(tmpdir(), 'quorate-test-'));
    keys = ['a', 'b'].map((name) => {
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', join(dir, name)]);
      return readFileSync(join(dir, `${name}.pub`), 'utf8').trim();
    });
  });
  after(() => rmSync(dir, { recursive: true }));

  function resolve(text, connection = {}) {
    writeFileSync(join(dir, 'config'), text);
    const sshArgs = ['-F', join(dir, 'config'), ...(connection.sshArgs ?? [])];
    return resolveConfig({ name: 'h1', address: 'alias', ...connection, sshArgs });
  }

  it('follows the config file, where the inventory says nothing', async () => {
    const text = 'Host alias\n HostName Real.example\n Port 2222\n User ops\n IdentityFile ~/.ssh/%r-%h\n';
    const config = await resolve(text, { user: 'admin' });
    expect(config).to.include({ hostname: 'real.example', port: 2222, user: 'admin', knownAs: '[real.example]:2222' });
    expect(config.identityFiles).to.deep.equal([`${userInfo().homedir}/.ssh/admin-real.example`]);
  });

  it('hands the config file and the earlier hops to the last jump host', async () => {
    const { proxy } = await resolve('', { address: '2001:db8::1', sshArgs: ['-J', 'one,ops@two:2200'] });
    expect(proxy.join(' ')).to.equal(
      `ssh -F ${dir}/config -J one -o BatchMode=yes -W [2001:db8::1]:22 ssh://ops@two:2200`,
    );
  });

  it('refuses what a ProxyCommand would run, and options that ssh does not know', async () => {
    for (const connection of [{ address: '-oProxyCommand=x' }, { address: 'a;b' }, { user: '$(x)' }]) {
      expect(await resolve('', connection).catch((error) => error.message)).to.include('is not an SSH address');
    }
    expect(await resolve('', { sshArgs: ['-o', 'Nope=1'] }).catch((error) => error.message)).to.include('nope');
  });

  it('leaves a host to node-ssh, unless its settings call for OpenSSH', async () => {
    const plain = `IdentityFile ${dir}/a\nIdentityAgent none\nUserKnownHostsFile ${dir}/authorities\n`;
    const needs = async (text, known = '') => {
      writeFileSync(join(dir, 'authorities'), known);
      return needsOpenSsh(await resolve(plain + text));
    };
    expect(await needs('ControlMaster auto\nGSSAPIAuthentication yes\nProxyJump bastion\n')).to.equal(false);
    expect(await needs('', `@cert-authority other ${keys[1]}`)).to.equal(false);
    expect(await needs('', `@cert-authority ali* ${keys[1]}`)).to.equal(true);
    for (const option of [
      'CertificateFile /any',
      'RevokedHostKeys /any',
      'PKCS11Provider /any.so',
      'KexAlgorithms ecdh-sha2-nistp384',
      'Ciphers aes256-ctr',
    ])
      expect(await needs(option), option).to.equal(true);
  });

  describe('known_hosts', () => {
    async function judge(lines, strict = 'ask') {
      if (lines !== undefined) writeFileSync(join(dir, 'known hosts'), lines);
      const config = await resolve(
        `UserKnownHostsFile "${dir}/known hosts" ${dir}/other\nGlobalKnownHostsFile none\nStrictHostKeyChecking ${strict}\n`,
      );
      return (
        checkHostKey(config, await knownKeys(config), Buffer.from(keys[0].split(' ')[1], 'base64'))?.message ?? 'ok'
      );
    }

    it('matches lists, wildcards, hashes and CRLF lines', async () => {
      expect(await judge(`# note\r\n\r\nx,ALIAS\t${keys[0]}\r\n`)).to.equal('ok');
      expect(await judge(`al?a* ${keys[0]}\n`)).to.equal('ok');
      expect(await judge(`alias ${keys[1]}\nalias ${keys[0]}\n`)).to.equal('ok');
      execFileSync('ssh-keygen', ['-H', '-f', join(dir, 'known hosts')], { stdio: 'ignore' });
      expect(await judge()).to.equal('ok');
    });

    it('tells unknown, changed, revoked and certified keys apart', async () => {
      expect(await judge(`*,!alias ${keys[0]}\nalias2 ${keys[0]}\n[alias]:23 ${keys[0]}`)).to.include(
        'is not in known_hosts',
      );
      expect(await judge(`\nalias ${keys[1]}`)).to.match(/has changed.*known hosts:2/);
      expect(await judge(`alias ${keys[0]}\n@revoked * ${keys[0]}`, 'no')).to.include('is revoked');
      expect(await judge(`@cert-authority * ${keys[0]}`)).to.include('host certificates');
    });

    it('records a new key under accept-new, and takes a changed one only under no', async () => {
      expect(await judge(`other ${keys[1]}`, 'accept-new')).to.equal('ok');
      expect(await judge(undefined, 'yes')).to.equal('ok');
      expect(await judge(`alias ${keys[1]}`, 'accept-new')).to.include('has changed');
      expect(await judge(undefined, 'no')).to.equal('ok');
    });

    it('takes an entry without a port for another port, as ssh does, but never against a key', async () => {
      const onPort = async (lines) => {
        writeFileSync(join(dir, 'hosts'), lines);
        const config = await resolve(`UserKnownHostsFile ${dir}/hosts\nGlobalKnownHostsFile none\nPort 2222\n`);
        const key = Buffer.from(keys[0].split(' ')[1], 'base64');
        return checkHostKey(config, await knownKeys(config), key)?.message ?? 'ok';
      };
      expect(await onPort(`alias ${keys[0]}`)).to.equal('ok');
      expect(await onPort(`alias ${keys[1]}`)).to.include('is not in known_hosts');
      expect(await onPort(`alias ${keys[0]}\n[alias]:2222 ${keys[1]}`)).to.include('has changed');
      expect(await onPort(`alias ${keys[0]}\n@revoked alias ${keys[0]}`)).to.include('is revoked');
    });

    it('asks first for the type of key that is known', () => {
      expect(hostKeyAlgorithms([{ type: 'ssh-rsa' }])[0]).to.equal('rsa-sha2-512');
    });
  });
});
