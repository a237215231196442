// A stand-in for Docker Compose: real etcd in mount, process and network namespaces, and a `docker` that describes it.
import { createHash } from 'node:crypto';
import { artifactOnHost } from '../cache.js';
import { Cluster } from '../cluster.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import { quote, waitFor } from '../process.js';
import { rootfsScript } from './kubelet.js';
import {
  DEFAULT_VERSION,
  type EtcdVersion,
  envLines,
  pairFiles,
  type Settings,
  tlsSettings,
  unitFile,
} from './layout.js';

export const PROJECT = '/srv/etcd';
const CONTAINERS = '/var/lib/docker/containers';
const TUNING = { 'heartbeat-interval': 200, 'election-timeout': 1400, 'data-dir': '/etcd-data' };

const DOCKER = `#!/bin/sh
case $1 in
  ps) ls ${CONTAINERS} ;;
  inspect) gap='['; for id; do [ ! -d ${CONTAINERS}/$id ] || { echo "$gap"; cat ${CONTAINERS}/$id/inspect; gap=,; }; done; echo ']' ;;
  compose) id=$(basename "$(dirname "$(grep -l "\\"com.docker.compose.service\\":\\"$3\\"" ${CONTAINERS}/*/inspect)")")
    if [ "$2" = stop ]; then systemctl kill -s KILL "docker-$id.scope"; systemctl stop "docker-$id.scope" || :
    else systemd-run --quiet --scope --collect --unit "docker-$id" systemd-cat sh ${CONTAINERS}/$id/run >/dev/null 2>&1 </dev/null &
    fi ;;
  *) exit 1 ;;
esac
`;

export interface ComposeOptions {
  hosts: Host[];
  version?: EtcdVersion;
  tls?: boolean;
  settings?: Settings;
}

/** One service on each host, with `network_mode: host`. `docker compose stop etcd` and `start etcd` work there. */
export async function installCompose(lab: Lab, options: ComposeOptions): Promise<Cluster> {
  const { hosts, version = DEFAULT_VERSION, tls = true } = options;
  const ca = tls ? await lab.pki.newCa({ cn: 'etcd-ca' }) : undefined;
  const url = (address: string, port: number) => `${tls ? 'https' : 'http'}://${address}:${port}`;
  const start = async (host: Host) => {
    await installDocker(host);
    if (ca) {
      const leaf = await lab.pki.issue(ca, { cn: host.name, names: [host.ip] });
      await host.writeAll([
        { path: `${PROJECT}/certs/ca.crt`, content: ca.cert },
        ...pairFiles([`${PROJECT}/certs/etcd.crt`, `${PROJECT}/certs/etcd.key`], leaf),
      ]);
    }
    await startService(host, 'etcd', version, {
      name: host.name,
      'listen-client-urls': url('0.0.0.0', 2379),
      'listen-peer-urls': url('0.0.0.0', 2380),
      'advertise-client-urls': url(host.ip, 2379),
      'initial-advertise-peer-urls': url(host.ip, 2380),
      'initial-cluster': hosts.map(({ name, ip }) => `${name}=${url(ip, 2380)}`).join(),
      ...(tls && tlsSettings('/certs/ca.crt', ['/certs/etcd.crt', '/certs/etcd.key'])),
      ...options.settings,
    });
  };
  await Promise.all(hosts.map(start));
  lab.cluster = new Cluster(lab, hosts);
  await lab.cluster.assertHealthy(hosts);
  return lab.cluster;
}

/** Several services on one host's bridge, known to each other by names that the host cannot resolve. */
export async function installComposeOnOneHost(lab: Lab, host: Host, services: string[]): Promise<Cluster> {
  const ipOf = (service: string) => `172.18.0.${services.indexOf(service) + 2}`;
  await installDocker(host);
  await host.sh('ip link add br-etcd up type bridge; ip address add 172.18.0.1/16 dev br-etcd');
  const start = async (service: string, i: number) => {
    await host.sh(`ip netns add ${service}; ip link add veth${i} master br-etcd up type veth peer name eth0 netns ${service}
      printf '%s\\n' 'address add ${ipOf(service)}/16 dev eth0' 'link set eth0 up' 'link set lo up' | ip -n ${service} -batch -`);
    const settings = {
      name: service,
      'listen-client-urls': 'http://0.0.0.0:2379',
      'listen-peer-urls': 'http://0.0.0.0:2380',
      'advertise-client-urls': `http://${service}:2379`,
      'initial-advertise-peer-urls': `http://${service}:2380`,
      'initial-cluster': services.map((each) => `${each}=http://${each}:2380`).join(),
    };
    await startService(
      host,
      service,
      DEFAULT_VERSION,
      settings,
      services.map((each) => `${ipOf(each)} ${each}\n`).join(''),
    );
    // A published port, for the lab's own clients.
    await host.sh(`systemd-run --quiet --unit publish-${service} --socket-property ListenStream=${host.ip}:${publishedPort(i)} \\
      /lib/systemd/systemd-socket-proxyd ${ipOf(service)}:2379`);
  };
  await Promise.all(services.map(start));
  const processes = host.etcdProcesses.bind(host);
  host.etcdProcesses = () =>
    processes().map((etcd) => {
      const index = services.findIndex((service) => etcd.url === `http://${service}:2379`);
      return { ...etcd, url: `http://${host.ip}:${publishedPort(index)}` };
    });
  const cluster = new Cluster(lab, [host]);
  await waitFor('every service to run', () => cluster.running().length === services.length);
  await waitFor('every service to serve', () => cluster.etcdctl(['endpoint', 'health']).then(() => true));
  lab.cluster = cluster;
  return cluster;
}

function publishedPort(index: number): number {
  return index * 10000 + 2379;
}

async function installDocker(host: Host): Promise<void> {
  await host.writeAll([
    { path: '/usr/bin/docker', content: DOCKER, mode: 0o755 },
    unitFile('/etc/systemd/system/docker.service', 'Docker (stand-in)', ['ExecStart=/usr/bin/dockerd infinity']),
  ]);
  await host.sh('cp /bin/sleep /usr/bin/dockerd; systemctl enable --quiet --now docker');
}

/** With `hostsFile`, the container gets the network namespace that is named like the service. */
async function startService(host: Host, service: string, version: EtcdVersion, given: Settings, hostsFile?: string) {
  const id = createHash('sha256').update(`${host.name} ${service}`).digest('hex');
  const root = `${CONTAINERS}/${id}/root`;
  const env = [
    ...envLines({ ...TUNING, ...given })
      .trim()
      .split('\n'),
    'ETCD_ROOT_PASSWORD=hunter2',
  ];
  const mounts = [
    { Source: `/var/lib/docker/volumes/etcd_${service}/_data`, Destination: '/etcd-data' },
    { Source: `${PROJECT}/certs`, Destination: '/certs' },
  ];
  const Labels = { 'com.docker.compose.service': service, 'com.docker.compose.project.working_dir': PROJECT };
  const inspect = {
    Id: id,
    Path: '/bin/etcd',
    Args: [],
    Config: { Image: 'etcd:lab', Env: env, Labels },
    HostConfig: { NetworkMode: hostsFile ? 'etcd_default' : 'host' },
    Mounts: mounts,
  };
  const inside = `mount --bind ${root} ${root}; cd ${root}
    ${mounts.map(({ Source, Destination }) => `mkdir -p ${Source} .${Destination}; mount --bind ${Source} .${Destination}`).join('\n')}
    mkdir -p .old; pivot_root . .old; exec /bin/env -i ${env.map(quote).join(' ')} /bin/etcd`;
  const network = hostsFile ? `nsenter --net=/run/netns/${service}` : '';
  await host.writeAll([
    { path: `${CONTAINERS}/${id}/inspect`, content: JSON.stringify(inspect) },
    {
      path: `${CONTAINERS}/${id}/run`,
      content: `exec ${network} unshare --mount --pid --fork sh -ec ${quote(inside)}\n`,
    },
    { path: `${root}/etc/hosts`, content: `127.0.0.1 localhost\n${hostsFile ?? ''}` },
  ]);
  await host.sh(`${rootfsScript(root, [`${await artifactOnHost(`etcd-${version}`)}/usr/bin/etcd`, '/usr/bin/env'])}
    docker compose start ${service}`);
}
