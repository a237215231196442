// Where etcdctl can be run, and the flags that it needs there.

import { isIP } from 'node:net';
import { urlsOf } from '../facts/settings.js';
import { hostOf, isSpecific, isWildcard } from '../facts/urls.js';
import { certsIn, leafAt } from '../tls/daemons.js';
import { covers } from '../tls/trust.js';
import { unique } from '../words.js';
import { type Access, localAccess } from './access.js';
import { hasAddress } from './address.js';
import { type Cluster, type HostRow, hostRows, type Row, voters } from './cluster.js';

export interface EtcdctlCall {
  row: HostRow;
  /** quorate's flags, and then the user's arguments. */
  args: string[];
  /** Whether a password, if there is one, is of use. */
  logsIn: boolean;
}

/** The ways to run etcdctl with these arguments, best first. With `only`, no other member is an endpoint. */
export function etcdctlCalls(cluster: Cluster, args: string[], only?: Row): EtcdctlCall[] {
  const { facts } = cluster;
  const rows = hostRows(cluster).filter(({ member, machine, foreign }) => member && machine.etcd?.running && !foreign);
  // etcdctl reads files on its own host alone, and root's certificate may be on one host only.
  const rank = (row: HostRow): number[] =>
    [!localAccess(facts, row.machine).holder, row === only, row.up && !row.member?.learner].map(Number);
  return rows
    .sort((a, b) => rank(b).join().localeCompare(rank(a).join()))
    .flatMap((row) => callOn(cluster, row, args, only) ?? []);
}

export function savesSnapshot(args: string[]): boolean {
  return args.some((arg, i) => arg === 'snapshot' && args[i + 1] === 'save');
}

function callOn(cluster: Cluster, row: HostRow, args: string[], only: Row | undefined): EtcdctlCall | undefined {
  const facts = { ...cluster.facts, hosts: [row.machine] };
  const access = localAccess(facts, row.machine);
  const verifiable = ownEndpoint(cluster, row, access);
  // SSH has proved which host this is, so its own member needs no proof. No other is asked without one.
  const reachable = (other: Row): string | undefined =>
    other === row ? (verifiable ?? access.url) : verifiable && endpointFrom(cluster, row, other);
  const everyone = [...(row.member?.learner ? [] : [row]), ...voters(cluster)];
  const endpoints = unique((only ? [only] : everyone).map(reachable)).slice(0, savesSnapshot(args) ? 1 : undefined);
  if (endpoints.length === 0) return undefined;

  const security = verifiable
    ? { cacert: caFileFor(cluster, row, access) }
    : { 'insecure-transport': 'false', 'insecure-skip-tls-verify': 'true' };
  const flags = { endpoints: endpoints.join(), ...security, cert: access.certFile, key: access.keyFile };
  const isGiven = (name: string): boolean => args.some((arg) => arg === `--${name}` || arg.startsWith(`--${name}=`));
  const added = Object.entries(flags).flatMap(([name, value]) =>
    value && !isGiven(name) ? [`--${name}=${value}`] : [],
  );
  const isRoot = leafAt(facts, row.machine, access.certFile)?.commonName === 'root';
  const hasOwnLogin = ['user', 'password', 'cert'].some(isGiven);
  // A login takes quorum, and some commands work without either.
  const logsIn =
    !hasOwnLogin && row.answer?.login !== 'impossible' && (!isRoot || cluster.desired.vars.etcd_user !== undefined);
  return { row, args: [...added, ...args], logsIn };
}

/** A URL of the host's own member under which its certificate is valid. */
function ownEndpoint({ facts }: Cluster, { machine, member }: HostRow, access: Access): string | undefined {
  if (access.selfSignedFile) return undefined;
  const settings = machine.etcd?.liveSettings ?? machine.etcd?.settings ?? {};
  const advertised = machine.etcd?.uneditable?.ownNetwork ? [] : (member?.clientUrls ?? []);
  const everywhere = urlsOf(settings, 'listen-client-urls').map(hostOf).some(isWildcard);
  // In a table of endpoints, an address says more than loopback does.
  const telling = advertised.filter((url) => everywhere && hasAddress(machine, hostOf(url)));
  const certificate = leafAt(facts, machine, settings['cert-file']);
  return [...telling, access.url, ...advertised].find(
    (url) => url.startsWith('http:') || (certificate && covers(certificate, hostOf(url))),
  );
}

function endpointFrom({ facts }: Cluster, from: HostRow, { machine, member }: Row): string | undefined {
  const advertised = member?.clientUrls.find((url) => isSpecific(hostOf(url)));
  if (!from.machine.etcd?.uneditable?.ownNetwork || isIP(hostOf(advertised ?? ''))) return advertised;
  // Containers on one host know each other by names that the host cannot resolve.
  if (!machine || machine.reachedAt !== from.machine.reachedAt) return advertised;
  return machine.etcd?.running ? localAccess(facts, machine).url : undefined;
}

/** etcdctl takes one file, and the CA that a member asks of its clients need not be that of its own certificate. */
function caFileFor({ facts }: Cluster, { machine }: HostRow, { caFiles }: Access): string | undefined {
  const issuers = leafAt(facts, machine, machine.etcd?.settings['cert-file'])?.signedBy ?? [];
  return caFiles.find((path) => certsIn(machine, path).some((ca) => issuers.includes(ca))) ?? caFiles[0];
}
