import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { artifact, CACHE } from './cache.js';
import type { Host } from './host.js';
import { LAB_SOURCE, SYSTEM_PATH } from './machine.js';
import { waitFor } from './process.js';

const LAYERS = {
  base: ['rootfs'],
  containers: ['containers', 'rootfs'],
  patroni: ['patroni'],
  firewalls: ['firewalls'],
} as const;
export type Flavour = keyof typeof LAYERS;

export async function overlayOptions(host: Host): Promise<string> {
  const layers = await Promise.all(LAYERS[host.flavour].map(artifact));
  const options = `lowerdir=${layers.join(':')},upperdir=${host.disk},workdir=${host.dir}/work,index=off`;
  return host.lab.options.fsync ? options : `${options},volatile`;
}

/** Starts the host's systemd and returns its process ID on the machine, once sshd listens. */
export async function boot(host: Host, number: number, onReboot: () => void): Promise<number> {
  const { lab } = host;
  const env = {
    PATH: SYSTEM_PATH,
    NAME: host.name,
    DIR: host.dir,
    CGROUP: host.cgroup,
    OVERLAY: await overlayOptions(host),
    LAB: lab.name,
    PORT: host.port,
    MAC: lab.network.mac(number),
    ADDRESSES: lab.network.prefixes(number).join(' '),
    CACHE,
    SHARED: lab.shared,
    PROGRAMS: join(LAB_SOURCE, 'programs'),
    NODE: process.execPath,
    YAML: dirname(createRequire(import.meta.url).resolve('yaml/package.json')),
  };
  const pidFile = join(host.dir, 'pid');
  rmSync(pidFile, { force: true });
  mkdirSync(host.cgroup);

  // Each process is killed when its parent goes, so no host outlives the test that booted it.
  const unshare = ['unshare', '--kill-child', '--mount', '--pid', '--uts', '--ipc', '--net'];
  const child = spawn('setpriv', ['--pdeathsig', 'KILL', ...unshare, 'sh', '-eu', join(env.PROGRAMS, 'boot.sh')], {
    env,
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  // In a PID namespace, reboot(2) only ends that namespace's init, with SIGHUP. unshare passes the signal on.
  child.on('exit', (_, signal) => signal === 'SIGHUP' && onReboot());
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });

  const pid = () => Number(readFileSync(pidFile, 'utf8'));
  // Until it has become systemd, the process still sees the machine's own /run.
  const listening = () =>
    readFileSync(`/proc/${pid()}/comm`, 'utf8') === 'systemd\n' && existsSync(`/proc/${pid()}/root/run/sshd.pid`);
  await waitFor(`${host.name} to boot`, () => child.exitCode !== null || listening(), { intervalMs: 15 });
  if (child.exitCode !== null) throw new Error(`${host.name} did not boot: ${errors}`);
  return pid();
}
