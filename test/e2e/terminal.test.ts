import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect } from 'chai';
import { installBinaries, installCluster, type Lab, labTest, quote, waitFor } from '../lab/index.js';
import { quorate, untouched } from './support.js';

/** Runs quorate on a terminal, and answers its question. */
async function onTerminal(lab: Lab, args: string[], answer: string) {
  const command = [process.execPath, resolve('dist/src/cli/main.js'), ...args].map(quote).join(' ');
  const script = ['-qec', `stty cols 120 rows 40; ${command}`, '/dev/null'];
  const child = spawn('/bin/sh', lab.asOperator('script', script), {
    cwd: lab.dir,
    env: { ...lab.environment, TERM: 'xterm' },
  });
  const closed = once(child, 'close');
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  await waitFor('the question', () => screen.includes('[y/N]') || child.exitCode !== null);
  child.stdin.write(answer);
  const [code] = await closed;
  return { code, screen };
}

describe('an operator at a terminal', () => {
  labTest('is asked first and sees progress, while hostile names and values stay text', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const bait = '$(touch /etc/baited)`touch /etc/baited`';
    const name = `it's${bait}\x1b[2J`;
    const settings = { name, 'initial-cluster': `${name}=https://${first.ip}:2380` };
    const [cluster] = await Promise.all([installCluster(lab, { hosts: [first], settings }), installBinaries(joiner)]);
    const uname = `#!/bin/sh\n[ "$1" = -n ] && echo ${quote(`'${bait}\x1b[2J`)} || /usr/bin/uname "$@"\n`;
    await joiner.write('/usr/local/bin/uname', uname, { mode: 0o755 });
    const dataDir = `/srv/it's "here" ${bait};\\ %n`;
    const withVars = (vars: object) => [
      ...['-i', lab.inventory({ etcd: [first], new_etcd: [`etcd-2 ansible_host=${joiner.ip}`] })],
      ...['-i', lab.file(`vars-${Object.keys(vars)}.yml`, JSON.stringify({ new_etcd: { hosts: { 'etcd-2': vars } } }))],
    ];
    const inventory = withVars({});
    const writer = await cluster.startWriter();

    await untouched(hosts, async () => {
      const refusals = await Promise.all([
        quorate(lab, 1, ['apply', '--yes', ...withVars({ etcd_member_name: `x\nETCD_FORCE_NEW_CLUSTER=true` })]),
        quorate(lab, 1, [
          'apply',
          '--yes',
          '-i',
          lab.inventory({ etcd: [first], new_etcd: [`"a${bait}\x1b[2J" ansible_host=${joiner.ip}`] }),
        ]),
        quorate(lab, 3, ['apply', ...inventory]),
        quorate(lab, 3, ['plan', ...withVars({ etcd_data_dir: dataDir })]),
      ]);
      for (const { output } of refusals) expect(output).to.include('→').and.not.include('\x1b');
      expect(refusals[2].stderr).to.include('--yes');
      const declined = await onTerminal(lab, ['apply', ...inventory], '\r');
      expect(declined.code, declined.screen).to.equal(3);
    });

    const { code, screen } = await onTerminal(lab, ['apply', ...inventory], 'y\r');
    expect(code, screen).to.equal(0);
    expect(screen)
      .to.match(/✔.*etcd-2: promote to voter/)
      .and.not.include('\x1b[2J');
    expect(screen).to.include('Recap:');
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    expect((await cluster.members()).map((member) => member.name)).to.have.members([name, 'etcd-2']);
    for (const host of hosts) expect(await host.exists('/etc/baited')).to.equal(false);
  });
});
