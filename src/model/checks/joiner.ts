import { isIP } from 'node:net';
import { hasAddress } from '../cluster/address.js';
import type { Blueprint } from '../cluster/blueprint.js';
import { type Cluster, databaseBytes, type HostRow, managedRows } from '../cluster/cluster.js';
import { openingsFor } from '../cluster/openings.js';
import type { HostFacts, Settings } from '../facts/facts.js';
import { isClosed } from '../facts/facts.js';
import { walDirOf } from '../facts/paths.js';
import { dataDirOf, listenersOf, peerUrlsOf, urlsOf } from '../facts/settings.js';
import { hostOf, hostPort, isLoopback, isSpecific, isWildcard, parseUrl, type Url } from '../facts/urls.js';
import { minorsAhead } from '../facts/version.js';
import { blocker, type Finding, isBlocked, warning } from '../plan.js';
import { entryAt, listed, size, unique } from '../words.js';
import { kubeletRuns } from './kubelet.js';
import { obstaclesToJoiner } from './release-path.js';
import { settingsFindings } from './settings.js';

const SKEW_SECONDS = 10;
/** etcd allocates two WAL files of 64 MB at its first start. */
const WAL_BYTES = 160e6;

type Check = (cluster: Cluster, joiner: HostRow, blueprint: Blueprint) => Finding[];

/** A member that can give the joiner its etcd. */
export function binarySource(cluster: Cluster, { machine }: HostRow, { template }: Blueprint): HostRow | undefined {
  return [template, ...managedRows(cluster)].find(
    (row) => row.machine.arch === machine.arch && row.machine.etcd?.binary && row.machine !== machine,
  );
}

const program: Check = (cluster, joiner, blueprint) => {
  const { name, machine } = joiner;
  const { binary, needs } = blueprint.layout;
  const missing = needs.filter((path) => !(path in machine.programs));
  if (missing.length > 0) {
    return [
      blocker(
        'binary-missing',
        name,
        `It lacks ${listed(missing)}, which runs etcd on ${blueprint.template.name}`,
        `Install that on ${name} as on the members.`,
      ),
    ];
  }
  if (!binary || !cluster.version) return [];
  const install = `Install etcd ${cluster.version} as ${binary} on ${name}.`;
  const version = machine.programs[binary];
  if (version === undefined) {
    const message = `It has no ${binary}, and no member has its architecture (${machine.arch}) to copy one from`;
    return binarySource(cluster, joiner, blueprint) ? [] : [blocker('binary-missing', name, message, install)];
  }
  if (version === null)
    return [blocker('binary-missing', name, `${binary} does not run on it (${machine.arch})`, install)];
  const gap = minorsAhead(version, cluster.version);
  if (gap < 0)
    return [
      blocker(
        'version-differs',
        name,
        `Its etcd ${version} is older than the cluster's ${cluster.version}`,
        `${install} Or remove it, and quorate copies a member's.`,
      ),
    ];
  if (gap === 0) return [];
  const message = `Its etcd ${version} is newer than the cluster's ${cluster.version}`;
  const obstacles = obstaclesToJoiner(cluster, version);
  return isBlocked({ findings: obstacles })
    ? [
        blocker(
          'version-differs',
          name,
          `${message}, which is not ready for that`,
          `${install} Or remove it, and quorate copies a member's.`,
        ),
        ...obstacles,
      ]
    : [warning('version-differs', name, message, `${install} Or upgrade the cluster next.`), ...obstacles];
};

const identity: Check = (cluster, { name, machine, member }, blueprint) => {
  const urls = peerUrlsOf(blueprint.settings);
  const others = cluster.members.filter((other) => other !== member);
  const findings: Finding[] = [];
  for (const other of others) {
    if (other.name === blueprint.name) {
      findings.push(
        blocker(
          'member-name-taken',
          name,
          `Its name ${blueprint.name} is already that of member ${other.id}`,
          `Set another etcd_member_name for ${name}.`,
        ),
      );
    }
    const shared = urls.find((url) =>
      other.peerUrls
        .map(parseUrl)
        .map(hostPort)
        .includes(hostPort(parseUrl(url))),
    );
    if (other.peerUrls.every((url) => isLoopback(hostOf(url)))) {
      const fix = "Set etcd_ip on that member's host to the address that its peers should use, and plan again.";
      findings.push(
        blocker(
          'peer-unreachable',
          null,
          `Member ${other.name} meets its peers on ${other.peerUrls.join(', ')}, which no other host can reach`,
          fix,
        ),
      );
    } else if (shared) {
      findings.push(
        blocker(
          'peer-url-taken',
          name,
          `Its peer URL ${shared} is already that of member ${other.name || other.id}`,
          `Correct etcd_ip for ${name}.`,
        ),
      );
    }
  }
  const foreign = listenersOf(blueprint.settings).find(
    ({ host }) => isIP(host) && isSpecific(host) && !hasAddress(machine, host),
  );
  const has = listed(machine.addresses.map(({ ip }) => ip));
  if (foreign)
    findings.push(
      blocker(
        'address-not-local',
        name,
        `It would listen on ${foreign.host}, but has only ${has}`,
        `Correct etcd_ip for ${name}.`,
      ),
    );
  return findings;
};

const declared: Check = (cluster, row, { layout }) => {
  const version = entryAt(row.machine.programs, layout.binary) ?? cluster.version;
  return settingsFindings(cluster, { row, layout, settings: layout.settings, version });
};

/** Ports that something else holds. */
export function takenPorts(machine: HostFacts, listeners: Url[]): number[] {
  const clashes = ({ host, port }: Url): boolean =>
    machine.listening.some(
      (open) =>
        open.port === port && (open.address === host || isWildcard(open.address) || isWildcard(host) || !isIP(host)),
    );
  return unique(listeners.filter(clashes).map((url) => url.port));
}

const ports: Check = (_, { name, machine }, { settings }) => {
  const own = machine.etcd?.running ? listenersOf(machine.etcd.settings).map((url) => url.port) : [];
  return takenPorts(machine, listenersOf(settings))
    .filter((port) => !own.includes(port))
    .map((port) =>
      blocker(
        'port-in-use',
        name,
        `Port ${port} is in use`,
        `Stop what listens there (ss -ltnp sport = ${port}), or set etcd_peer_port or etcd_client_port.`,
      ),
    );
};

const peerPort: Check = (cluster, { name, machine }, blueprint) => {
  const { settings } = blueprint;
  // The step that opens the port tries it again.
  const peerPorts = urlsOf(settings, 'listen-peer-urls').map((url) => parseUrl(url).port);
  const willOpen = openingsFor(machine, blueprint).some(({ port }) => peerPorts.includes(port));
  const live = managedRows(cluster).filter((row) => row.up && row.name !== name);
  const ours = peerUrlsOf(settings).map(parseUrl).map(hostPort);
  const cutOff = live
    .filter((row) => ours.every((target) => row.machine.reach[target] === 'blocked'))
    .map((row) => row.name);
  const theirs = live.flatMap((row) => row.member.peerUrls.map(parseUrl).map(hostPort));
  const closed = theirs.filter((target) => isClosed(machine.reach[target]));
  const fix =
    'Open the peer port between the members and this host, in both directions. If it has several networks, set etcd_ip.';
  return [
    ...(cutOff.length > 0 && !willOpen
      ? [
          blocker(
            'peer-unreachable',
            name,
            `Its peer port ${listed(ours)} cannot be reached from ${listed(cutOff)}`,
            fix,
          ),
        ]
      : []),
    ...(closed.length > 0
      ? [blocker('peer-unreachable', name, `It cannot reach the peer port at ${listed(closed)}`, fix)]
      : []),
  ];
};

/** Room for the database, the snapshot that brings it, and the WAL. */
export function roomForMember(cluster: Cluster, machine: HostFacts, dir: string): Finding[] {
  const needed = 2 * databaseBytes(cluster) + WAL_BYTES;
  const free = machine.disks[dir]?.freeBytes;
  if (free === undefined || free >= needed) return [];
  const message = `${dir} has ${size(free)} of disk free, and a member with a database of ${size(databaseBytes(cluster))} needs ${size(needed)}`;
  return [blocker('disk-full', machine.name, message, `Free or add disk space on ${machine.name}.`)];
}

/** etcd makes a new WAL beside its place, and renames it there. */
export function mountedWal({ name, disks }: HostFacts, settings: Settings): Finding[] {
  const { walDir, walIsMount } = disks[dataDirOf(settings)] ?? {};
  if (!walIsMount || walDir !== walDirOf(settings)) return [];
  const fix = `Mount that disk one level up on ${name}, or give the members a wal-dir within it, such as ${walDir}/wal.`;
  return [
    blocker('wal-dir-mount', name, `Its wal-dir ${walDir} is a mount point, where etcd cannot make a new WAL`, fix),
  ];
}

const disk: Check = (cluster, { machine }, { settings }) => [
  ...roomForMember(cluster, machine, dataDirOf(settings)),
  ...mountedWal(machine, settings),
];

const clock: Check = (cluster, { name, machine }) => {
  const gaps = managedRows(cluster)
    .filter((row) => row.name !== name)
    .map((row) => Math.abs((row.machine.clockSkew ?? 0) - (machine.clockSkew ?? 0)));
  const gap = Math.min(...gaps);
  const fix = `Set the clock of ${name} (chronyc makestep, or timedatectl set-ntp true).`;
  return gaps.length > 0 && gap > SKEW_SECONDS
    ? [blocker('clock', name, `Its clock is ${gap} s off the members'`, fix)]
    : [];
};

export function joinerReady(cluster: Cluster, joiner: HostRow, blueprint: Blueprint): Finding[] {
  return [program, kubeletRuns, identity, ports, peerPort, disk, clock, declared].flatMap((check) =>
    check(cluster, joiner, blueprint),
  );
}
