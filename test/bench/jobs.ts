import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, type EtcdVersion, type Host, installBinaries, installCluster, type Lab } from '../lab/index.js';

export interface Stage {
  cluster: Cluster;
  voters: Host[];
  /** The arguments of expert.sh, and of quorate. */
  script: string[];
  quorate: string[];
}

export interface Job {
  title: string;
  target: string;
  /** The most seconds that quorate may take, given the script's. */
  limit?: (script: number) => number;
  /** One run is enough, as it has no target. */
  once?: boolean;
  /** Milliseconds added to each round trip between the operator and the hosts. */
  linkMs?: number;
  prepare(lab: Lab): Promise<Stage>;
}

/** A joiner of etcd 3.6 often waits 8 s for a lost answer, by chance, which would drown what is being compared. */
const STEADY: EtcdVersion = '3.5';

const named = (hosts: Host[]) => hosts.map(({ name, ip }) => `${name}=${ip}`);

export async function members(lab: Lab, size: number, joining = 0, version?: EtcdVersion) {
  const hosts = await lab.addHosts(...Array.from({ length: size + joining }, (_, i) => `etcd-${i + 1}`));
  const [old, fresh] = [hosts.slice(0, size), hosts.slice(size)];
  const cluster = await installCluster(lab, { hosts: old, version });
  await Promise.all(fresh.map((host) => installBinaries(host, version)));
  return { cluster, hosts, old, fresh };
}

export async function fill(lab: Lab, cluster: Cluster, megabytes: number) {
  const [{ url, tls }] = cluster.running();
  const args = [join(import.meta.dirname, 'fill.mjs'), url, tls.ca, tls.cert, tls.key, String(megabytes)];
  const { code, stderr } = await lab.exec(process.execPath, args);
  if (code !== 0) throw new Error(`The database was not filled: ${stderr}`);
}

/** After 100 entries, etcd 3.6 sends a joiner a snapshot. Any real cluster has more, but a quick script could get in before. */
async function outgrowFirstSnapshot(cluster: Cluster) {
  const writer = await cluster.startWriter(5);
  await sleep(3000);
  await writer.stop();
}

function grow(size: number, joining: number, { megabytes = 0, version = STEADY } = {}) {
  return async (lab: Lab): Promise<Stage> => {
    const { cluster, hosts, old, fresh } = await members(lab, size, joining, version);
    if (megabytes > 0) await fill(lab, cluster, megabytes);
    if (version !== STEADY) await outgrowFirstSnapshot(cluster);
    const inventory = lab.inventory({ etcd: old, new_etcd: fresh });
    return { cluster, voters: hosts, script: ['grow', ...named([old[0], ...fresh])], quorate: ['-i', inventory] };
  };
}

export function oneJoinOver(transport: string): Job {
  const prepare = async (lab: Lab): Promise<Stage> => {
    const stage = await grow(1, 1)(lab);
    return { ...stage, quorate: [...stage.quorate, '-e', `quorate_ssh_transport=${transport}`] };
  };
  return { title: `1→2 over ${transport}`, target: '', prepare };
}

export const JOBS: Record<string, Job> = {
  '1-to-3': { title: '1→3', target: '1.3 × the script', limit: (s) => 1.3 * s, prepare: grow(1, 2) },
  '3-to-5': { title: '3→5', target: '1.3 × the script', limit: (s) => 1.3 * s, prepare: grow(3, 2) },
  '3-to-5-on-3.6': {
    title: '3→5 on etcd 3.6',
    target: '1.3 × the script',
    limit: (s) => 1.3 * s,
    prepare: grow(3, 2, { version: '3.6' }),
  },
  move: {
    title: 'Address change',
    target: 'the script + 1.5 s',
    limit: (s) => s + 1.5,
    async prepare(lab) {
      const { cluster, hosts } = await members(lab, 3);
      const leader = await cluster.leader();
      const moved = hosts.findLast((host) => host !== leader);
      const old = moved.ip;
      await moved.readdress('192.0.2.99');
      return {
        cluster,
        voters: hosts,
        script: ['move', ...named([hosts[0], moved]), old],
        quorate: ['-i', lab.inventory({ etcd: hosts })],
      };
    },
  },
  settings: {
    title: 'A setting on three members',
    target: '1.5 × the script',
    limit: (s) => 1.5 * s,
    async prepare(lab) {
      const { cluster, hosts } = await members(lab, 3);
      const inventory = lab.inventory({ etcd: hosts, vars: { etcd_settings: '{"quota-backend-bytes": "8GiB"}' } });
      return { cluster, voters: hosts, script: ['settings', ...named(hosts)], quorate: ['-i', inventory] };
    },
  },
  'new-ca': {
    title: 'CA change',
    target: '1.5 × the script',
    limit: (s) => 1.5 * s,
    async prepare(lab) {
      const { cluster, hosts } = await members(lab, 3);
      const quorate = ['redeploy-ca', '-i', lab.inventory({ etcd: hosts }), '--allow', 'unmanaged-clients'];
      return { cluster, voters: hosts, script: ['new-ca', ...named(hosts)], quorate };
    },
  },
  'lost-first': {
    title: 'Lost first host and CA key, temporary voter',
    target: '1.0 × the script',
    limit: (s) => s,
    async prepare(lab) {
      const { cluster, hosts } = await members(lab, 3, 0, STEADY);
      const [lost, ...survivors] = hosts;
      await lost.reinstall();
      await installBinaries(lost, STEADY);
      const inventory = lab.inventory({ etcd: survivors, new_etcd: [lost], vars: { etcd_temporary_voter: true } });
      return {
        cluster,
        voters: hosts,
        script: ['lost-first', ...named(hosts)],
        quorate: ['-i', inventory, '--allow', 'new-ca,unmanaged-clients'],
      };
    },
  },
  'slow-link': { title: '1→3 over a 50 ms link', target: '', once: true, linkMs: 50, prepare: grow(1, 2) },
  large: { title: '1→2 with a 1 GB database', target: '', once: true, prepare: grow(1, 1, { megabytes: 1000 }) },
};
