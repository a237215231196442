import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from './host.js';
import { run } from './process.js';

/** The password of the user `oncall`, for SSH and for sudo. */
export const ONCALL_PASSWORD = 'lab-password';

/** The operator's key, known_hosts and ssh_config. */
export class SshFiles {
  readonly key: string;
  readonly knownHosts: string;
  readonly config: string;
  publicKey = '';
  private readonly trusted = new Map<Host, string>();

  constructor(dir: string) {
    this.key = join(dir, 'id_ed25519');
    this.knownHosts = join(dir, 'known_hosts');
    this.config = join(dir, 'ssh_config');
  }

  async create(): Promise<void> {
    await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'operator', '-f', this.key]);
    this.publicKey = readFileSync(`${this.key}.pub`, 'utf8');
    const options = [`IdentityFile ${this.key}`, `UserKnownHostsFile ${this.knownHosts}`, 'StrictHostKeyChecking yes'];
    writeFileSync(this.config, `Host *\n${options.map((option) => `  ${option}\n`).join('')}`);
  }

  trust(host: Host): void {
    this.trusted.set(host, host.hostKey);
    this.writeKnownHosts();
  }

  writeKnownHosts(): void {
    const lines = [...this.trusted].map(([host, key]) => `${[host.name, ...host.ips]} ${key}\n`);
    writeFileSync(this.knownHosts, lines.join(''));
  }
}

export async function forbidForwarding(host: Host): Promise<void> {
  await host.sh("sed -i '1i AllowTcpForwarding no' /etc/ssh/sshd_config; systemctl restart ssh");
}
