import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { type Host, type Lab, ONCALL_PASSWORD, quote, waitFor } from '../lab/index.js';
import { run } from '../lab/process.js';
import { nodeArgs, sharedLab } from './ssh-operator.js';

/** What both transports must do, against real sshd and sudo. */
export function sshTests(transport) {
  const operator = sharedLab({ transport });
  let lab: Lab, plain: Host, strict: Host, doomed: Host;
  let silence: Promise<unknown>;

  /** Resolves with the error, or with who runs commands and whether binary data gets through and back. */
  const tryOut = (name, connection = {}) =>
    operator.run(
      async ({ connect, failure, randomBytes }, name, connection) => {
        const connecting = connect(name, connection, { timeoutMs: 20_000 });
        const shell = await connecting.catch(() => undefined);
        if (!shell) return failure(connecting);
        const stdin = randomBytes(300_000);
        const { code, stdout, stderr } = await shell.run('cat; id -un >&2; exit 7', { stdin });
        shell.close();
        return { code, intact: stdout.equals(stdin), stderr };
      },
      name,
      connection,
    );
  const ROOT = { code: 7, intact: true, stderr: 'root\n' };

  async function newKey(name, ...args) {
    const file = join(lab.dir, name);
    await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', ...args, '-f', file]);
    return file;
  }
  const authorize = (file) =>
    plain.sh('cat >>/home/admin/.ssh/authorized_keys', { input: readFileSync(`${file}.pub`) });
  /** Settings without the lab's own key. */
  const only = (...options) => ({
    sshArgs: [
      '-F',
      lab.file('bare', `UserKnownHostsFile ${lab.ssh.knownHosts}\nIdentityFile ${lab.dir}/none\n`),
      ...options,
    ],
  });

  before(async () => {
    lab = operator.lab;
    [plain, strict, doomed] = await lab.addHosts('plain', 'strict', 'doomed');
    await strict.writeAll([
      { path: '/etc/sudoers.d/tty', content: 'Defaults requiretty\n', mode: 0o440 },
      { path: '/home/admin/.bashrc', content: 'printf "Welcome"; echo "Authorized use only" >&2\n' },
      { path: '/etc/ssh/sshd_config.d/strict.conf', content: 'MaxSessions 2\nAllowTcpForwarding no\nPermitTTY no\n' },
    ]);
    await strict.sh('systemctl restart ssh');
    // Noticing a silent host takes seconds, which the other tests fill.
    await operator.run(async ({ connect, kept, failure }) => {
      const shell = await connect('doomed');
      kept.doomed = { shell, outcome: failure((await shell.start('sleep 99')).done) };
    });
    await doomed.powerOff();
    silence = operator.run(async ({ kept: { doomed }, failure }) => ({
      running: await doomed.outcome,
      later: await failure(doomed.shell.run('true')),
      connected: doomed.shell.connected,
    }));
  });

  it('runs commands as root, by sudo or by login', async () => {
    expect(await tryOut('plain')).to.deep.equal(ROOT);
    expect(await tryOut('plain', { user: 'root' })).to.deep.equal(ROOT);
    expect(await tryOut('plain', { become: false })).to.deep.equal({ ...ROOT, stderr: 'admin\n' });
  });

  it('runs a long script in a fixed environment, and reports it', async () => {
    const seen = await operator.run(async ({ connect, must }) => {
      const codes = [];
      const shell = await connect('plain', {}, { onCommand: ({ code }) => codes.push(code) });
      const output = await must(shell, 'print', `# ${'é!\\'.repeat(20_000)}\necho "$LC_ALL $PATH"; cat`);
      await shell.run('kill -9 $$');
      const { stderr } = await shell.run('echo own >&2; exit 255');
      return { output, codes, stderr, reachedAt: shell.reachedAt };
    });
    expect(seen.output).to.match(/^C \/usr\/local\/sbin:\/usr\/local\/bin:\/usr\/sbin:.*\/opt\/bin.*\n$/);
    expect(seen).to.deep.include({ codes: [0, 137, 255], stderr: 'own\n', reachedAt: plain.ip });
  });

  it('keeps one shell for reuseShell scripts, and nothing of one script for the next', async () => {
    const scripts = [
      'x=1; cd /etc; umask 077; set -e; trap "echo bye" EXIT; exec 7>/dev/null; echo oops >&2; exit 3',
      'echo "${x-unset} $(umask) $-"; [ "$PWD" != /etc ] && ! [ -e /dev/fd/7 ]',
      'cat; printf "no newline"',
      'if (',
      'head -c 3000000 /dev/zero | tr "\\0" .',
    ];
    for (const name of ['plain', 'strict']) {
      const { results, shells } = await operator.run(
        async ({ connect }, name, scripts) => {
          const shell = await connect(name);
          const [results, shells] = [[], new Set()];
          for (const script of scripts) {
            const { code, stdout, stderr } = await shell.run(script, { reuseShell: true });
            results.push([code, stdout.length > 99 ? stdout.length : String(stdout), stderr.slice(-5)]);
            shells.add(String((await shell.run('echo $$', { reuseShell: true })).stdout));
          }
          return { results, shells: shells.size };
        },
        name,
        scripts,
      );
      expect(shells).to.equal(1);
      expect(results.map(([code, stdout]) => [code, stdout])).to.deep.equal([
        [3, 'bye\n'],
        [0, 'unset 0022 \n'],
        [0, 'no newline'],
        [2, ''],
        [0, 3_000_000],
      ]);
      expect(results.slice(0, 2).map(([, , stderr]) => stderr)).to.deep.equal(['oops\n', '']);
    }
  });

  it('logs in and uses sudo with a password, which no command ever reads', async () => {
    const oncall = { user: 'oncall', password: ONCALL_PASSWORD, ...only() };
    const results = await Promise.all([
      tryOut('plain', { ...oncall, becomePassword: ONCALL_PASSWORD }),
      tryOut('strict', { ...oncall, becomePassword: ONCALL_PASSWORD }),
      tryOut('plain', { becomePassword: 'not needed' }),
      tryOut('plain', oncall),
      tryOut('plain', { ...oncall, becomePassword: 'wrong' }),
      tryOut('plain', { ...oncall, password: 'wrong' }),
    ]);
    expect(results.slice(0, 3)).to.deep.equal([ROOT, ROOT, ROOT]);
    expect(results[3]).to.include({ kind: 'sudo', fix: 'Pass -K, or set ansible_become_password.' });
    expect(results[4]).to.include({ kind: 'sudo', message: 'plain: sudo rejected the password for oncall' });
    expect(results[5]).to.include({
      kind: 'login',
      message: 'plain: cannot log in as oncall: the host rejected the password',
    });
  });

  it('copes with requiretty, a banner and a low MaxSessions at once', async () => {
    expect(await tryOut('strict')).to.deep.equal(ROOT);
    for (const [name, count] of [
      ['strict', 3],
      ['strict', 14],
      ['plain', 14],
    ]) {
      const numbers = Array.from({ length: count }, (_, number) => `${number}\n`);
      const printed = await operator.run(
        async ({ connect, must }, name, numbers) => {
          const shell = await connect(name);
          const holder = await shell.start('cat');
          const outputs = await Promise.all(numbers.map((number) => must(shell, 'print', `echo ${number}`)));
          holder.stdin.end();
          return [(await holder.done).code, outputs];
        },
        name,
        numbers,
      );
      expect(printed).to.deep.equal([0, numbers]);
    }
  });

  it('refuses an unknown or changed host key, and gives a command that mends it', async () => {
    const stranger = readFileSync(`${await newKey('stranger')}.pub`, 'utf8');
    for (const [known, cause] of [
      ['', 'is not in known_hosts'],
      [`plain ${stranger}`, 'has changed'],
    ]) {
      const connection = { sshArgs: ['-o', `UserKnownHostsFile=${lab.file('other_hosts', known)}`] };
      const { kind, message, fix } = await tryOut('plain', connection);
      expect([kind, message.includes(cause)]).to.deep.equal(['host-key', true]);
      expect(await lab.exec('sh', ['-c', fix.split('run: ')[1]])).to.include({ code: 0 });
      expect(await tryOut('plain', connection)).to.deep.equal(ROOT);
    }
  });

  it('goes through ProxyJump and ProxyCommand, and says why a proxy failed', async () => {
    const command = `ProxyCommand=ssh -F ${lab.ssh.config} -W %h:%p admin@plain`;
    expect(await tryOut('strict', { sshArgs: ['-J', 'admin@plain'] })).to.deep.equal(ROOT);
    expect(await tryOut('strict', { sshArgs: ['-o', command] })).to.deep.equal(ROOT);
    const failure = await tryOut('plain', { sshArgs: ['-J', 'admin@strict'] });
    expect(failure.message).to.match(/through the proxy: .*administratively prohibited/s);
  });

  it('uses the agent for an encrypted key, and says so when there is none', async () => {
    const key = await newKey('secret', '-a', '1');
    await authorize(key);
    const socket = join(lab.dir, 'agent');
    lab.spawn('ssh-agent', ['-D', '-a', socket]);
    const add = (file) => lab.exec('ssh-add', [file], { env: { SSH_AUTH_SOCK: socket } });
    // More wrong keys than sshd allows tries.
    const decoys = await Promise.all([1, 2, 3, 4, 5, 6].map((number) => newKey(`decoy${number}`)));
    for (const file of [...decoys, key]) await waitFor('the agent', async () => (await add(file)).code === 0);
    await run('ssh-keygen', ['-p', '-a', '1', '-N', 'open sesame', '-f', key]);

    const using = (agent) => tryOut('plain', { privateKeyFile: key, ...only('-o', `IdentityAgent=${agent}`) });
    expect(await using(socket)).to.deep.equal(ROOT);
    expect(await using(`${socket}.gone`)).to.include({ kind: 'login', fix: `Give it to the agent: ssh-add ${key}` });
  });

  it('asks once for a passphrase on a terminal, without echo', async () => {
    const key = await newKey('typed', '-a', '1', '-N', 'open sesame');
    await authorize(key);
    const connection = { name: 'plain', address: 'plain', user: 'admin', privateKeyFile: key, transport, ...only() };
    const program = lab.file(
      'twice.mjs',
      `import { connect } from ${JSON.stringify(nodeArgs('../../src/remote/connect.ts')[2])};
      for (const shell of await Promise.all([1, 2].map(() => connect(${JSON.stringify(connection)})))) shell.close();`,
    );
    const command = [process.execPath, ...nodeArgs(program)].map(quote).join(' ');
    const typist = `{ until grep -qsi passphrase screen; do sleep 0.05; done; printf 'open sesame\\r'; } | script -qefc "$0" screen`;
    const { code, stdout } = await lab.exec('sh', ['-c', typist, command]);
    const question = transport === 'openssh' ? `Enter passphrase for key '${key}':` : `Passphrase for ${key}:`;
    expect([code, stdout.trim()]).to.deep.equal([0, question]);
  });

  it('names a missing key file as the cause', async () => {
    expect((await tryOut('plain', { privateKeyFile: join(lab.dir, 'typo'), ...only() })).message).to.include(
      'cannot be read',
    );
  });

  it('takes a known_hosts entry without a port for another port', async () => {
    await plain.sh('/usr/sbin/sshd -p 2222 -o PidFile=none');
    expect(await tryOut('plain', { port: 2222 })).to.deep.equal(ROOT);
  });

  it('does not ask for a sudo password where sudo allows only some commands', async () => {
    await plain.sh(`useradd -m -p '*' narrow; cp -r /home/admin/.ssh /home/narrow; chown -R narrow /home/narrow
      echo 'narrow ALL=(ALL) NOPASSWD: /usr/bin/systemctl' >/etc/sudoers.d/narrow`);
    expect(await tryOut('plain', { user: 'narrow' })).to.include({
      kind: 'sudo',
      message: 'plain: sudo lets narrow run only some commands, and sh is not among them',
      fix: 'Let narrow run sh with sudo, or log in as root.',
    });
  });

  it('tells a refused, a silent and a prohibited forward apart', async () => {
    await strict.sh(
      `nft 'add table inet t; add chain inet t c { type filter hook input priority 0; }; add rule inet t c tcp dport 81 drop'`,
    );
    const outcomes = await operator.run(async ({ connect, failure }, ip) => {
      const [plain, strict] = await Promise.all(
        ['plain', 'strict'].map((name) => connect(name, {}, { timeoutMs: 1500 })),
      );
      const greeting = async (shell) => {
        for await (const chunk of await shell.forward(ip, 22)) return String(chunk).slice(0, 7);
      };
      const attempts = [
        plain.forward(ip, 80),
        plain.forward(ip, 81),
        strict.forward('127.0.0.1', 22),
        strict.forward('localhost', 22),
      ];
      const failures = await Promise.all(attempts.map(failure));
      return { greetings: [await greeting(plain), await greeting(strict)], failures };
    }, strict.ip);
    expect(outcomes.greetings).to.deep.equal(['SSH-2.0', 'SSH-2.0']);
    expect(outcomes.failures.map(({ kind }) => kind)).to.deep.equal(['refused', 'timeout', 'prohibited', 'prohibited']);
    expect(outcomes.failures[3].message).to.include('loopback');
    expect(outcomes.failures[3].fix).to.include('AllowTcpForwarding');
  });

  it('keeps what a tunnel has brought until it is read, though the other end has hung up', async () => {
    const said = await operator.run(async ({ connect, buffer }) => {
      const tunnel = await (await connect('plain')).forward('127.0.0.1', 22);
      tunnel.write('this is not SSH\n');
      await new Promise((resolve) => setTimeout(resolve, 500));
      return String(await buffer(tunnel));
    });
    expect(said).to.match(/^SSH-2.0.*Invalid SSH identification string/s);
  });

  it('keeps owners, copies large files between hosts, and survives a full disk', async () => {
    await plain.write('/srv/conf', 'old', { owner: 'oncall', mode: 0o640 });
    await plain.mountSmallDisk('/small', 1);
    await strict.sh('head -c 20000000 /dev/urandom >/srv/big');
    const seen = await operator.run(async ({ connect, writeFiles, writeStream, readStream, failure }) => {
      const [plain, strict] = await Promise.all([connect('plain'), connect('strict')]);
      const [{ backup }] = await writeFiles(plain, [
        { path: '/srv/conf', data: 'new' },
        { path: '/srv/a/key', data: 'key', owner: 'admin:oncall', mode: '600' },
      ]);
      const full = await failure(writeStream(plain, '/small/big', readStream(strict, '/srv/big')));
      return { backup, full, ...(await writeStream(plain, '/srv/big', readStream(strict, '/srv/big'))) };
    });
    expect(
      await plain.sh(`stat -c '%U:%G %a' /srv/conf ${seen.backup} /srv/a/key; cat /srv/conf ${seen.backup}`),
    ).to.equal('oncall:oncall 640\noncall:oncall 640\nadmin:oncall 600\nnewold');
    for (const host of [plain, strict]) expect(await host.sh('sha256sum /srv/big')).to.include(seen.sha256);
    expect(seen.full.fix).to.include('Free some disk space on plain');
    expect(await plain.sh('ls -A /small')).to.equal('');
  });

  it('keeps the old file when the connection drops during a write', async () => {
    await plain.write('/srv/drop/file', 'old');
    const failure = await operator.run(async ({ connect, writeStream, failure }) => {
      const shell = await connect('plain');
      async function* source() {
        yield Buffer.alloc(100_000);
        await shell.run('until ls /srv/drop/.quorate-new.*; do sleep 0.01; done');
        shell.close();
        yield Buffer.alloc(100_000);
      }
      return failure(writeStream(shell, '/srv/drop/file', source()));
    });
    expect(failure.type).to.equal('OutcomeUnknown');
    await waitFor('the host to reuseShell up', async () => (await plain.sh('ls -A /srv/drop')) === 'file\n');
    expect(await plain.read('/srv/drop/file')).to.equal('old');
  });

  it('calls the outcome unknown after a deadline or the death of its shell, and goes on working', async () => {
    const [failures, next] = await operator.run(async ({ connect, failure, must }) => {
      const shell = await connect('plain');
      const failures = [
        await failure(shell.run('sleep 9', { timeoutMs: 500 })),
        await failure(shell.run('sleep 1; echo late', { timeoutMs: 500, reuseShell: true })),
        await failure(shell.run('kill -9 $$', { reuseShell: true })),
      ];
      return [failures, await must(shell, 'print', 'sleep 1; echo on')];
    });
    expect(failures.map(({ type }) => type)).to.deep.equal(Array(3).fill('OutcomeUnknown'));
    expect(next).to.equal('on\n');
  });

  it('notices a host that lost power', async () => {
    const { running, later, connected } = await silence;
    expect([running.type, later.type, connected]).to.deep.equal(['OutcomeUnknown', 'OutcomeUnknown', false]);
    const [silent, closed] = await operator.run(({ connect, failure }) =>
      Promise.all([connect('doomed', {}, { timeoutMs: 300 }), connect('plain', { port: 23 })].map(failure)),
    );
    expect(silent).to.include({
      kind: 'network',
      message: 'doomed: no SSH connection to doomed port 22: no answer in 0.3 s',
    });
    expect(closed.message).to.include(transport === 'openssh' ? 'Connection refused' : 'ECONNREFUSED');
  });

  it('lets the process end once all is closed', async () => {
    expect(await operator.finish()).to.equal(0);
  });
}
