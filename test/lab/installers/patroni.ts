import type { Host } from '../host.js';
import { quote, waitFor } from '../process.js';
import type { InstalledCluster } from './cluster.js';
import { pairFiles } from './layout.js';

export const PATRONI_CONFIG = '/etc/patroni/config.yml';
export const POSTGRES_PASSWORD = 'lab-postgres-password';
const TLS = '/etc/patroni/tls/etcd';

interface PatroniState {
  state: string;
  role: string;
  pause?: boolean;
  timeline: number;
  postmaster_start_time: string;
  dcs_last_seen: number;
}

export class Patroni {
  constructor(readonly host: Host) {}

  /** What its REST API says. */
  async state(): Promise<PatroniState> {
    return JSON.parse(
      (await this.host.lab.exec('curl', ['-s', '-m', '5', `http://${this.host.ip}:8008/patroni`])).stdout,
    );
  }

  sql(query: string): Promise<string> {
    return this.host.sh(`cd /; runuser -u postgres -- psql -h /tmp -Atc ${quote(query)}`);
  }

  async ctl(command: 'pause' | 'resume'): Promise<void> {
    await this.host.sh(`patronictl -c ${PATRONI_CONFIG} ${command} --wait`);
  }
}

/** Debian's Patroni and PostgreSQL, configured as autobase does. The first node leads, and a later one replicates. Flavour `patroni`. */
export async function installPatroni(host: Host, cluster: InstalledCluster): Promise<Patroni> {
  const { ca } = cluster;
  const pair = ca && (await host.lab.pki.issue(ca, { cn: 'patroni', usages: ['clientAuth'] }));
  const tls = `  protocol: https
  cacert: ${TLS}/ca.crt
  cert: ${TLS}/server.crt
  key: ${TLS}/server.key
`;
  const config = `scope: lab
name: ${host.name}

restapi:
  listen: ${host.ip}:8008
  connect_address: ${host.ip}:8008

etcd3:
  hosts: ${cluster.hosts.map(({ ip }) => `${ip}:2379`)}  # the DCS
${ca ? tls : ''}
bootstrap:
  dcs: {ttl: 30, loop_wait: 2, retry_timeout: 10}
  initdb: [no-sync]

postgresql:
  listen: ${host.ip}:5432
  connect_address: ${host.ip}:5432
  data_dir: /var/lib/postgresql/lab
  bin_dir: /usr/lib/postgresql/15/bin
  use_unix_socket: true
  pg_hba: [local all all trust, host all all all md5, host replication replicator all md5]
  basebackup: [no-sync, checkpoint: fast]
  parameters: {unix_socket_directories: /tmp, shared_buffers: 16MB, dynamic_shared_memory_type: mmap}
  authentication:
    superuser: {username: postgres, password: ${POSTGRES_PASSWORD}}
    replication:
      username: replicator
      password: ${POSTGRES_PASSWORD}
`;
  await host.writeAll([
    { path: PATRONI_CONFIG, content: config, mode: 0o640, owner: 'postgres' },
    ...(ca ? [{ path: `${TLS}/ca.crt`, content: ca.cert, owner: 'postgres' }] : []),
    ...(pair ? pairFiles([`${TLS}/server.crt`, `${TLS}/server.key`], pair, 'postgres') : []),
  ]);
  await host.sh('systemctl enable --quiet --now patroni');
  const patroni = new Patroni(host);
  const runs = async () => {
    const { state, role, timeline } = await patroni.state();
    return state === 'running' && /master|primary|replica/.test(role) && timeline > 0;
  };
  await waitFor(`Patroni on ${host.name} to run PostgreSQL`, runs, { timeoutMs: 120_000, intervalMs: 250 });
  return patroni;
}
