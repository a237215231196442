import { roomForMember, takenPorts } from '../../model/checks/joiner.js';
import { settingsFindings } from '../../model/checks/settings.js';
import { freshAddress, hasAddress } from '../../model/cluster/address.js';
import { type Cluster, type HostRow, hostRows } from '../../model/cluster/cluster.js';
import { usableName } from '../../model/cluster/member-name.js';
import type { Settings } from '../../model/facts/facts.js';
import { BINARY_PATHS, FRESH_DATA_DIR, FRESH_PKI, FRESH_TLS } from '../../model/facts/fresh-layout.js';
import {
  CLIENT_PORT,
  clientUrlsOf,
  dataDirOf,
  type Leaf,
  leavesOf,
  listenersOf,
  PEER_PORT,
  trustFilesOf,
} from '../../model/facts/settings.js';
import { canonicalHost, formatUrl, hostOf } from '../../model/facts/urls.js';
import { blocker } from '../../model/plan.js';
import { declaredSettings } from '../../model/settings/declared.js';
import { makesNoCa } from '../../model/tls/company-ca.js';
import { ETCD } from '../../model/tls/daemons.js';
import { altNames, needsFrom } from '../../model/tls/leaves.js';
import { entryAt, unique } from '../../model/words.js';
import { withoutEmpty } from '../../platforms/config/effective.js';
import { createCa, plannedCa } from '../../steps/create-ca.js';
import { installRelease } from '../../steps/install-release.js';
import { issueCertificates } from '../../steps/issue-certificates.js';
import { storeCa } from '../../steps/store-ca.js';
import { writeLayout } from '../../steps/write-layout.js';
import { writeTrust } from '../../steps/write-trust.js';
import { usableArchive } from '../archive.js';
import { adoptCompanyCa } from '../ca-change/adopt.js';
import { caDays, certDays, newCaName } from '../certificates/issue.js';
import type { Draft } from '../draft.js';
import { clearHost } from '../remove/clear-host.js';

/** For etcdctl. It is also what etcd would take for root, if authentication is turned on. */
const ADMIN: Leaf = { use: 'spare', cert: `${FRESH_PKI}/root.crt`, key: `${FRESH_PKI}/root.key` };

/** The hosts in [etcd] say which cluster is meant, so a seed among them leaves a later run in no doubt. */
export function establishedFirst<R extends HostRow>(rows: R[]): R[] {
  return [...rows].sort((a, b) => Number(b.host.established) - Number(a.host.established));
}

function binaryOn({ machine }: HostRow): string | undefined {
  return BINARY_PATHS.find((path) => machine.programs[path]);
}

/** Prepares the first member of a cluster that has no installer's layout to follow, and no CA. Gives its host. */
export function stageFreshMember(draft: Draft, rows: HostRow[], asksForCa: boolean): string | undefined {
  const { cluster } = draft;
  const candidates = establishedFirst(rows);
  const row = candidates.find(binaryOn) ?? candidates[0];
  if (!row) return undefined;
  const host = row.name;
  const reason = 'it is to be the first member';
  const archive =
    cluster.desired.vars.etcd_archive || !binaryOn(row) ? usableArchive(draft, [row], 'No host has etcd') : null;
  const own = settingsFor(cluster, row);
  const settings = withoutEmpty({ ...own, ...declaredSettings(row.host) });
  if (archive === undefined) return undefined;
  clearHost(draft, host, row.detail || reason);
  const machine = hostRows(draft.cluster).find((each) => each.name === host)?.machine ?? row.machine;
  const [listener] = listenersOf(settings);
  const version = archive?.version ?? entryAt(machine.programs, binaryOn(row)) ?? undefined;
  const unfit = draft.report(
    ...takenPorts(machine, listenersOf(settings)).map((port) =>
      blocker(
        'port-in-use',
        host,
        `Port ${port} is in use`,
        'Stop what listens there, or set etcd_peer_port or etcd_client_port.',
      ),
    ),
    ...(listener && !hasAddress(machine, listener.host)
      ? [blocker('address-not-local', host, `${listener.host} is not one of its addresses`, `Set etcd_ip for ${host}.`)]
      : []),
    ...roomForMember(cluster, machine, dataDirOf(settings)),
    ...settingsFindings(cluster, { row, settings: own, version }),
  );
  if (unfit) return undefined;

  const binary = (archive ? undefined : binaryOn(row)) ?? BINARY_PATHS[0] ?? '';
  if (archive) draft.add(installRelease, { host, archive, path: binary }, reason);
  draft.add(writeLayout, { host, binary, settings }, reason);

  const cas = firstCa(draft, rows, host, asksForCa);
  const [ca] = cas;
  if (!ca) return undefined;
  const stale = trustFilesOf(settings)
    .flatMap((path) => machine.pki[path]?.certs ?? [])
    .filter((each) => !cas.includes(each));
  draft.add(writeTrust, { host, services: [ETCD], files: trustFilesOf(settings), add: cas, drop: stale }, reason);
  const names = unique([
    listener?.host,
    ...clientUrlsOf(settings).map(hostOf),
    host,
    usableName(machine.hostname),
    'localhost',
    '127.0.0.1',
    ...altNames(row.host),
  ]);
  const needs = needsFrom(
    [...leavesOf(settings), ADMIN],
    (use) => (use === 'spare' ? [] : names.map(canonicalHost)),
    (leaf) => ({ commonName: leaf === ADMIN ? 'root' : host, names: [] }),
  );
  draft.add(
    issueCertificates,
    { host, service: ETCD, orders: needs.map((need) => ({ ...need, ca, mirrors: [] })), days: certDays(cluster) },
    reason,
  );
  return host;
}

/** Makes the cluster's CA, or adopts the company's. Gives the CAs to trust, the signing one first. */
function firstCa(draft: Draft, rows: HostRow[], seed: string, asked: boolean): string[] {
  const { cluster } = draft;
  const commonName = newCaName(cluster);
  const hosts = rows.map(({ name }) => name);
  if (makesNoCa(cluster)) return adoptCompanyCa(draft, commonName, hosts, true) ?? [];
  const ca = plannedCa(commonName);
  const [first = seed, ...others] = hosts.filter((name) => cluster.desired.vars.etcd_ca_hosts?.includes(name) ?? true);
  draft.add(createCa, { host: first, commonName, days: caDays(cluster), asked }, 'a new cluster needs a CA');
  for (const holder of others)
    draft.add(storeCa, { host: holder, ca }, 'so that the loss of one host does not lose the key');
  return [ca];
}

function settingsFor(cluster: Cluster, { name, host, machine }: HostRow): Settings {
  const { vars } = host;
  const neighbours = hostRows(cluster).flatMap((row) =>
    row.name === name ? [] : (row.host.vars.etcd_ip ?? row.machine.reachedAt ?? []),
  );
  const address = freshAddress(host, machine, neighbours) ?? name;
  const forClients = canonicalHost(vars.etcd_client_ip ?? address);
  const peer = (at: string): string => formatUrl({ scheme: 'https', host: at, port: vars.etcd_peer_port ?? PEER_PORT });
  const client = (at: string): string =>
    formatUrl({ scheme: 'https', host: at, port: vars.etcd_client_port ?? CLIENT_PORT });
  const member = vars.etcd_member_name ?? name;
  return {
    name: member,
    'data-dir': vars.etcd_data_dir ?? FRESH_DATA_DIR,
    'listen-peer-urls': peer(address),
    'listen-client-urls': `${client(forClients)},${client('127.0.0.1')}`,
    'initial-advertise-peer-urls': peer(vars.etcd_hostname ?? address),
    'advertise-client-urls': client(vars.etcd_hostname ?? forClients),
    'initial-cluster': `${member}=${peer(vars.etcd_hostname ?? address)}`,
    'initial-cluster-state': 'new',
    'initial-cluster-token': `quorate-${Date.parse(cluster.facts.now)}`,
    ...FRESH_TLS,
  };
}
