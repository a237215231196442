import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Flavour } from './boot.js';

import { Host } from './host.js';
import type { InstalledCluster } from './installers/cluster.js';
import { type InventorySpec, renderInventory } from './inventory.js';
import { LABS, labCgroup, newLabName, removeLab, sweep } from './leftovers.js';
import { LabUnavailable, labUnavailable, PROJECT, SYSTEM_PATH } from './machine.js';
import { Network, type NetworkOptions } from './network.js';
import { Pki } from './pki.js';
import { type Result, type Running, type RunOptions, start } from './process.js';
import { installMachinePackages } from './setup.js';
import { SshFiles } from './ssh.js';

export interface LabOptions extends NetworkOptions {
  /** Let fsync on the hosts reach the disk, as a benchmark should. */
  fsync?: boolean;
}

export class Lab {
  readonly name = newLabName();
  /** Goes with the lab. It is the operator's working directory. */
  readonly dir = join(LABS, this.name);
  /** Every host sees this directory at /opt/lab/shared, read-only. */
  readonly shared = join(this.dir, 'shared');
  readonly cgroup = labCgroup(this.name);
  readonly ssh = new SshFiles(this.dir);
  readonly pki = new Pki(join(this.dir, 'pki'));
  readonly hosts: Host[] = [];
  readonly network: Network;
  /** The cluster installed last. */
  cluster: InstalledCluster | undefined;
  /** Further variables of the operator's environment. */
  readonly variables: NodeJS.ProcessEnv = {};
  private inventories = 0;

  private constructor(readonly options: LabOptions) {
    this.network = new Network(this.name, options);
  }

  static async create(options: LabOptions = {}): Promise<Lab> {
    const reason = labUnavailable();
    if (reason) throw new LabUnavailable(reason);
    await installMachinePackages();
    await sweep();
    const lab = new Lab(options);
    for (const dir of [lab.shared, join(lab.dir, 'home'), join(lab.cgroup, 'operator'), `/etc/netns/${lab.name}`]) {
      mkdirSync(dir, { recursive: true });
    }
    symlinkSync(join(lab.shared, 'hosts'), `/etc/netns/${lab.name}/hosts`);
    lab.publishNames();
    await Promise.all([lab.network.create(), lab.ssh.create()]);
    return lab;
  }

  async destroy(): Promise<void> {
    for (const host of this.hosts) host.pid = undefined;
    await removeLab(this.name);
  }

  /** Boots a blank host. Addresses count up from 192.0.2.11. */
  async addHost(name: string, { ip, flavour = 'base' }: { ip?: string; flavour?: Flavour } = {}): Promise<Host> {
    const taken = this.hosts.map((host) => this.network.numberOf(host.ip));
    let free = 11 + this.hosts.length;
    while (taken.includes(free)) free++;
    const host = new Host(this, name, `port${this.hosts.length}`, ip ? this.network.numberOf(ip) : free, flavour);
    this.hosts.push(host);
    this.publishNames();
    await host.reinstall();
    return host;
  }

  addHosts<const Names extends string[]>(...names: Names): Promise<{ [N in keyof Names]: Host }> {
    return Promise.all(names.map((name) => this.addHost(name))) as Promise<{ [N in keyof Names]: Host }>;
  }

  /** Rewrites the one hosts file that everyone has mounted, and known_hosts. */
  publishNames(): void {
    const lines = this.hosts.map((host) => `${host.ip} ${host.name}\n`);
    writeFileSync(join(this.shared, 'hosts'), `127.0.0.1 localhost\n::1 ip6-localhost\n${lines.join('')}`);
    this.ssh.writeKnownHosts();
  }

  /** Drops all packets between the two sides. The operator still reaches both. */
  partition(a: Host[], b: Host[]): Promise<void> {
    const ports = (hosts: Host[]) => hosts.map((host) => host.port);
    return this.network.partition(ports(a), ports(b));
  }

  heal(): Promise<void> {
    return this.network.heal();
  }

  /** Pulls the plug on every host that is on, then boots those again. */
  async powerCut(): Promise<void> {
    const on = this.hosts.filter((host) => host.pid);
    await Promise.all(on.map((host) => host.powerOff()));
    await Promise.all(on.map((host) => host.powerOn()));
  }

  /** Writes an INI inventory and returns its path. */
  inventory(spec: InventorySpec): string {
    return this.file(`inventory-${++this.inventories}.ini`, renderInventory(spec, this.ssh));
  }

  /** Writes a file on the operator's side and returns its path. */
  file(name: string, content: string | Buffer): string {
    const path = join(this.dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** The arguments for `sh` that run a command as the operator: on the lab's network, and ended with the lab. */
  asOperator(command: string, args: string[]): string[] {
    const enter = 'echo $$ > "$0/operator/cgroup.procs" && exec ip netns exec "$@"';
    return ['-c', enter, this.cgroup, this.name, command, ...args];
  }

  /** The operator's. It is clean, so the machine's SSH agent, proxies and Ansible settings play no part. */
  get environment(): NodeJS.ProcessEnv {
    return {
      PATH: `${dirname(process.execPath)}:${SYSTEM_PATH}`,
      HOME: join(this.dir, 'home'),
      XDG_STATE_HOME: join(this.dir, 'state'),
      LANG: 'C.UTF-8',
      // Tests look for whole sentences, so none is broken over lines. The layout has tests of its own.
      COLUMNS: '10000',
      ...this.variables,
    };
  }

  spawn(command: string, args: string[], { env, cwd = this.dir, input }: RunOptions = {}): Running {
    return start('/bin/sh', this.asOperator(command, args), { env: { ...this.environment, ...env }, cwd, input });
  }

  exec(command: string, args: string[], options?: RunOptions): Promise<Result> {
    return this.spawn(command, args, options).done;
  }

  spawnQuorate(args: string[], options?: RunOptions): Running {
    const main = resolve(PROJECT, options?.env?.QUORATE_BIN ?? process.env.QUORATE_BIN ?? 'dist/src/cli/main.js');
    const loader = main.endsWith('.ts') ? ['--import', import.meta.resolve('tsx')] : [];
    return this.spawn(process.execPath, [...loader, main, ...args], options);
  }

  quorate(args: string[], options?: RunOptions): Promise<Result> {
    return this.spawnQuorate(args, options).done;
  }
}
