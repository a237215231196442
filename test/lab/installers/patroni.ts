import type { Host } from '../host.js';
import { waitFor } from '../process.js';
import type { InstalledCluster } from './cluster.js';
import { pairFiles } from './layout.js';

export const PATRONI_CONFIG = '/etc/patroni/config.yml';
export const POSTGRES_PASSWORD = 'lab-postgres-password';
const TLS = '/etc/patroni/tls/etcd';

export class Patroni {
  constructor(readonly host: Host) {}

  /** What its REST API says. */
  async state(): Promise<{ role: string; timeline: number; postmaster_start_time: string; dcs_last_seen: number }> {
    return JSON.parse(
      (await this.host.lab.exec('curl', ['-s', '-m', '5', `http://${this.host.ip}:8008/patroni`])).stdout,
    );
  }

  async ctl(command: 'pause' | 'resume'): Promise<void> {
    await this.host.sh(`patronictl -c ${PATRONI_CONFIG} ${command} --wait`);
  }
}

/** Debian's Patroni and PostgreSQL, configured as autobase does. It returns once it leads. Flavour `patroni`. */
export async function installPatroni(host: Host, cluster: InstalledCluster): Promise<Patroni> {
  if (!cluster.ca) throw new Error('This installer needs a cluster with TLS');
  const pair = await host.lab.pki.issue(cluster.ca, { cn: 'patroni', usages: ['clientAuth'] });
  const config = `scope: lab
name: ${host.name}

restapi:
  listen: ${host.ip}:8008
  connect_address: ${host.ip}:8008

etcd3:
  hosts: ${cluster.hosts.map(({ ip }) => `${ip}:2379`)}  # the DCS
  protocol: https
  cacert: ${TLS}/ca.crt
  cert: ${TLS}/server.crt
  key: ${TLS}/server.key

bootstrap:
  dcs: {ttl: 30, loop_wait: 2, retry_timeout: 10}
  initdb: [no-sync]

postgresql:
  listen: ${host.ip}:5432
  connect_address: ${host.ip}:5432
  data_dir: /var/lib/postgresql/lab
  bin_dir: /usr/lib/postgresql/15/bin
  use_unix_socket: true
  parameters: {unix_socket_directories: /tmp, shared_buffers: 16MB, dynamic_shared_memory_type: mmap}
  authentication:
    superuser: {username: postgres, password: ${POSTGRES_PASSWORD}}
    replication:
      username: replicator
      password: ${POSTGRES_PASSWORD}
`;
  await host.writeAll([
    { path: PATRONI_CONFIG, content: config, mode: 0o640, owner: 'postgres' },
    { path: `${TLS}/ca.crt`, content: cluster.ca.cert, owner: 'postgres' },
    ...pairFiles([`${TLS}/server.crt`, `${TLS}/server.key`], pair, 'postgres'),
  ]);
  await host.sh('systemctl enable --quiet --now patroni');
  const patroni = new Patroni(host);
  const leads = async () => /master|primary/.test((await patroni.state()).role) && (await patroni.state()).timeline > 0;
  await waitFor(`Patroni on ${host.name} to lead`, leads, { timeoutMs: 120_000, intervalMs: 250 });
  return patroni;
}
