import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { boot, type Flavour, overlayOptions } from './boot.js';
import { formatDisk, listChanges } from './disk.js';
import { type EtcdProcess, etcdProcesses } from './etcd-process.js';
import type { Lab } from './lab.js';
import { removeCgroup } from './leftovers.js';
import { SYSTEM_PATH } from './machine.js';
import { checked, quote, type Result, type RunOptions, script, start, waitFor } from './process.js';

export interface HostFile {
  path: string;
  content: string;
  mode?: number;
  /** A user, whose group of the same name is used too. */
  owner?: string;
}

const RESCUE = `rm -rf "$1/work"; mkdir "$1/work"; mount -t overlay -o "$2" disk "$1/root"
  exec chroot "$1/root" sh -ec "$3"`;

export class Host {
  readonly dir: string;
  readonly disk: string;
  readonly cgroup: string;
  /** The public key that sshd presents. */
  hostKey = '';
  /** Of its systemd, as the machine sees it. Unset while the host is off. */
  pid: number | undefined;
  /** How often it has shut itself down to reboot. */
  reboots = 0;
  /** It does not come back from a reboot until `powerOn`. */
  hangsAtReboot = false;
  private rebooting: Promise<void> | undefined;

  constructor(
    readonly lab: Lab,
    readonly name: string,
    /** Its port on the bridge. */
    readonly port: string,
    private number: number,
    readonly flavour: Flavour,
  ) {
    this.dir = join(lab.dir, 'hosts', port);
    this.disk = join(this.dir, 'disk');
    this.cgroup = join(lab.cgroup, port);
    mkdirSync(join(this.dir, 'root'), { recursive: true });
  }

  /** One address on each of the lab's networks; IPv6 comes last. */
  get ips(): string[] {
    return this.lab.network.addresses(this.number);
  }

  get ip(): string {
    return this.ips[0] as string;
  }

  get ip6(): string | undefined {
    return this.ips.find((ip) => ip.includes(':'));
  }

  /** Runs `sh -e` as root, without SSH. On a host that is off, it runs in a chroot of its disk. */
  async trySh(script: string, { input }: Pick<RunOptions, 'input'> = {}): Promise<Result> {
    await this.rebooting;
    const options = { input, env: { PATH: SYSTEM_PATH, HOME: '/root', LANG: 'C.UTF-8' } };
    if (this.pid) return start('nsenter', ['--target', `${this.pid}`, '--all', 'sh', '-ec', script], options).done;
    const args = [this.dir, await overlayOptions(this), script];
    return start('unshare', ['--mount', '--net', '--kill-child', '--pid', 'sh', '-ec', RESCUE, 'sh', ...args], options)
      .done;
  }

  /** Like `trySh`, but returns standard output and throws if the script fails. */
  async sh(script: string, options?: Pick<RunOptions, 'input'>): Promise<string> {
    return checked(`${this.name}: ${script}`, await this.trySh(script, options));
  }

  read(path: string): Promise<string> {
    return this.sh(`cat ${quote(path)}`);
  }

  async exists(path: string): Promise<boolean> {
    return (await this.trySh(`test -e ${quote(path)}`)).code === 0;
  }

  /** Makes missing directories. An existing file keeps its mode and owner unless they are given. */
  write(path: string, content: string, options: Pick<HostFile, 'mode' | 'owner'> = {}): Promise<void> {
    return this.writeAll([{ path, content, ...options }]);
  }

  async writeAll(files: HostFile[]): Promise<void> {
    const lines = files.flatMap(({ path, content, mode, owner }) => [
      `[ -d ${quote(dirname(path))} ] || mkdir -p ${quote(dirname(path))}`,
      `printf %s ${quote(content)} > ${quote(path)}`,
      mode === undefined ? '' : `chmod ${mode.toString(8)} ${quote(path)}`,
      owner === undefined ? '' : `chown ${quote(`${owner}:`)} ${quote(path)}`,
    ]);
    await this.sh('umask 022; sh -e', { input: lines.join('\n') });
  }

  async powerOn(): Promise<void> {
    await this.rebooting;
    this.pid ??= await this.boot();
  }

  /** Returns once a reboot that has begun is over. */
  async afterReboot(): Promise<void> {
    const steady = async () => {
      const { pid } = this;
      await this.rebooting;
      return (
        this.pid === pid && (!pid || /running|degraded/.test((await this.trySh('systemctl is-system-running')).stdout))
      );
    };
    await waitFor(`${this.name} to reboot`, steady);
  }

  private boot(): Promise<number> {
    return boot(this, this.number, () => {
      if (!this.pid) return;
      this.rebooting = this.bootAgain();
      // Whatever is done to the host next reports the error, unless the lab is gone by then.
      this.rebooting.catch(() => {});
    });
  }

  /** The firmware's part of a reboot. systemd has stopped every service by now. */
  private async bootAgain(): Promise<void> {
    this.pid = undefined;
    this.reboots++;
    await removeCgroup(this.cgroup);
    await this.unplug();
    if (!this.hangsAtReboot) this.pid = await this.boot();
  }

  /** The kernel deletes the link by itself, some time after the host's last process has ended. */
  private async unplug(): Promise<void> {
    await this.lab.network.ip(`link delete ${this.port}`).catch((error) => {
      if (!/Cannot find device|No such device/.test(error.message)) throw error;
    });
  }

  /** Pulls the plug. The link goes first, so that no peer hears a connection close. */
  async powerOff(): Promise<void> {
    await this.rebooting;
    if (!this.pid) return;
    this.pid = undefined;
    await this.unplug();
    await removeCgroup(this.cgroup);
  }

  /** A blank disk and a new host key, booted. */
  async reinstall({ updateKnownHosts = true } = {}): Promise<void> {
    await this.powerOff();
    this.hostKey = (await formatDisk(this.disk, this.name, this.lab.ssh.publicKey)).trim();
    if (updateKnownHosts) this.lab.ssh.trust(this);
    await this.powerOn();
  }

  /** Copies the disk as a hypervisor would, with the host paused. Gives the copy's path, for `rollBack`. */
  async copyDisk(): Promise<string> {
    const copy = mkdtempSync(join(this.dir, 'copy-'));
    const freeze = (state: '0' | '1') => this.pid && writeFileSync(join(this.cgroup, 'cgroup.freeze'), state);
    freeze('1');
    try {
      const frozen = () => !this.pid || readFileSync(join(this.cgroup, 'cgroup.events'), 'utf8').includes('frozen 1');
      await waitFor(`${this.name} to pause`, frozen, { intervalMs: 5 });
      await script('cp -a --sparse=always -T "$1" "$2"', this.disk, copy);
    } finally {
      freeze('0');
    }
    return copy;
  }

  /** Pulls the plug, and boots from a copy of the disk, which is used up. */
  async rollBack(copy: string): Promise<void> {
    await this.powerOff();
    await script('rm -rf "$1"; mv "$2" "$1"', this.disk, copy);
    this.hostKey = readFileSync(join(this.disk, 'etc/ssh/ssh_host_ed25519_key.pub'), 'utf8').trim();
    this.lab.ssh.trust(this);
    await this.powerOn();
  }

  /** Names and known_hosts follow. A host that is on is powered off, and boots at the new address. */
  async readdress(ip: string): Promise<void> {
    const wasOn = this.pid !== undefined;
    await this.powerOff();
    this.number = this.lab.network.numberOf(ip);
    this.lab.publishNames();
    if (wasOn) await this.powerOn();
  }

  /** Mounts an empty filesystem of this size until the next power-off. etcd's WAL alone takes 128 MB. */
  async mountSmallDisk(path: string, megabytes: number): Promise<void> {
    await this.sh(`mkdir -p ${quote(path)}; mount -t tmpfs -o size=${megabytes}m,mode=755 small ${quote(path)}`);
  }

  /** Fills a disk from `mountSmallDisk` with the file `filler`. */
  async fillDisk(path: string): Promise<void> {
    await this.sh(`cd ${quote(path)}; [ "$(findmnt -no SOURCE -T .)" = small ]; cat /dev/zero > filler || true`);
  }

  /** Only `date` is skewed: all hosts share the kernel's clock. */
  skewClock(seconds: number): Promise<void> {
    const shim = `#!/bin/sh\nexec /usr/bin/date -d '${seconds} seconds' "$@"\n`;
    return this.write('/usr/local/bin/date', shim, { mode: 0o755 });
  }

  etcdProcesses(): EtcdProcess[] {
    return this.pid ? etcdProcesses(this) : [];
  }

  /** Equal before and after if no file was touched and etcd was not restarted. A line a file, for readable diffs. */
  async fingerprint(): Promise<string> {
    return [...listChanges(this.disk), ...this.etcdProcesses().map(({ pid }) => `etcd runs as ${pid}`)].join('\n');
  }
}
