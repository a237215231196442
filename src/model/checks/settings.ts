// Whether etcd will take the settings that the inventory declares, and run well with them.

import { isIP } from 'node:net';
import { hasAddress } from '../cluster/address.js';
import { type Cluster, databaseBytes, type HostRow, managedRows } from '../cluster/cluster.js';
import type { Installation, Settings } from '../facts/facts.js';
import { listenersOf, quotaOf, urlsOf } from '../facts/settings.js';
import { formatUrl, isSpecific, isWildcard, overlap, parseUrl, type Url } from '../facts/urls.js';
import { nearMiss } from '../near-miss.js';
import { blocker, type Finding, warning } from '../plan.js';
import { CONFIG_FILE_NAMES, SETTINGS } from '../releases/table.js';
import { declaredSettings, differing, usesConfigFile } from '../settings/declared.js';
import { whyReserved } from '../settings/reserved.js';
import { KNOWN_SETTINGS, kindOf, ruleFor, withoutExperimental } from '../settings/values.js';
import { size } from '../words.js';
import { authTokenFault } from './late-faults.js';

// etcd's own defaults and limits.
const HEARTBEAT_MS = 100;
const ELECTION_MS = 1000;
const HEARTBEATS_PER_ELECTION = 5;
const LONGEST_ELECTION_MS = 50_000;
const LARGEST_ADVISED_QUOTA = 8 * 1024 ** 3;
/** A config file has these under other keys or not at all, and etcd passes over a key that it does not know. */
const FLAGS_ONLY = [
  ...['socket-reuse-address', 'socket-reuse-port', 'raft-read-timeout', 'raft-write-timeout', 'log-output'],
  ...Object.keys(CONFIG_FILE_NAMES),
];
/** With less, a member starts and serves reads but refuses ordinary writes, so its restart would seem to have worked. */
const LEAST_FOR_WRITES: Record<string, number> = { 'max-request-bytes': 1024, 'max-txn-ops': 1 };

/** A member as it is, or a joiner as it would be, before the declared settings. */
export interface Subject {
  row: HostRow;
  layout?: Installation;
  settings: Settings;
  /** Of the etcd that will run with them. */
  version: string | undefined;
}

/** What is wrong with a host's `etcd_settings`. What holds for any host is said once, for none. */
export function settingsFindings(cluster: Cluster, subject: Subject): Finding[] {
  const { row, layout, settings, version } = subject;
  const entries = Object.entries(row.host.vars.etcd_settings ?? {});
  if (entries.length === 0) return [];
  const flags = cluster.facts.hosts.find((machine) => version && machine.flags?.version === version)?.flags?.names;
  const faults = entries.flatMap(([name, value]) => entryFindings(subject, flags, name, value));
  if (faults.some(({ severity }) => severity === 'blocker')) return faults;

  // A value that the files have already is still new to a process that has not read it.
  const declared = declaredSettings(row.host, layout);
  const changes = {
    ...differing(declared, settings),
    ...differing(declared, row.machine.etcd?.liveSettings ?? settings),
  };
  const after = { ...settings, ...changes };
  const changing = (pattern: RegExp): boolean => Object.keys(changes).some((name) => pattern.test(name));
  return [
    ...faults,
    ...(flags || !changing(/./) ? [] : [NAMES_UNCHECKED]),
    ...(changing(/^(heartbeat-interval|election-timeout)$/) ? timingFindings(cluster, row, after) : []),
    ...(changing(/^quota-backend-bytes$/) ? quotaFindings(cluster, row, after) : []),
    ...(changing(/^auto-compaction-/) ? compactionFindings(row, after) : []),
    ...(changing(/^(tls-|cipher-suites)/) ? [...tlsFindings(row, after), OLD_CLIENTS] : []),
    ...tokenFindings(row, changes),
    ...writeLimitFindings(row, changes),
    ...listenerFindings(subject, changes),
    ...probeFindings(subject, after),
    ...(changes['unsafe-no-fsync'] === 'true' ? [NO_FSYNC] : []),
  ];
}

const NAMES_UNCHECKED = warning(
  'setting-unchecked',
  null,
  "The facts do not say which settings this etcd has, so the names in etcd_settings are checked only against quorate's list",
  'Check them against `etcd --help`. If the facts are from a file, gather them again with this inventory.',
);

const OLD_CLIENTS = warning(
  'setting-risky',
  null,
  'A client that has none of the declared versions of TLS or cipher suites is locked out',
  'Check your oldest clients on one member first: quorate apply reconfigure --limit HOST',
);

const NO_FSYNC = warning(
  'setting-risky',
  null,
  'With unsafe-no-fsync, a power cut loses writes that were acknowledged, and can corrupt a member',
  'Take it out of etcd_settings, unless this cluster is only for tests.',
);

function entryFindings(
  { layout, version }: Subject,
  flags: string[] | undefined,
  name: string,
  value: string | null,
): Finding[] {
  const reserved = whyReserved(name);
  if (reserved)
    return [
      blocker('setting-reserved', null, `etcd_settings may not hold ${name}, as ${reserved.message}`, reserved.fix),
    ];
  // A setting that this release has dropped may still be taken out of the files.
  if (value === null && kindOf(name)) return [];
  if (flags ? !flags.includes(name) : !kindOf(name)) {
    const message = `etcd_settings has ${name}, which is no setting of etcd${flags ? ` ${version}` : ''}`;
    return [blocker('setting-unknown', null, message, insteadOf(name, flags ?? KNOWN_SETTINGS))];
  }
  if (!kindOf(name) || (FLAGS_ONLY.includes(name) && usesConfigFile(layout))) {
    const message = `quorate cannot write the setting ${name}${kindOf(name) ? ' into a config file' : ''}`;
    const fix = 'Take it out of etcd_settings. Edit the config by hand, and run: quorate apply restart';
    return [blocker('setting-reserved', null, message, fix)];
  }
  const { spell, expected } = ruleFor(name);
  if (value === null || spell(value) !== undefined) return [];
  const message = `etcd_settings gives ${name} the value ${JSON.stringify(value)}`;
  return [blocker('setting-invalid', null, message, `It must be ${expected}.`)];
}

function insteadOf(name: string, names: string[]): string {
  const { since, gate, successor } = Object.hasOwn(SETTINGS, name) ? (SETTINGS[name] ?? {}) : {};
  const meant = successor && names.includes(successor) ? successor : settingMeant(name, names);
  if (meant) return `Did you mean ${meant}?`;
  if (gate && names.includes('feature-gates')) return `It has become the entry ${gate}=true of feature-gates.`;
  const came = since ? ` It came with etcd ${since}.` : '';
  return `Correct it, or take it out.${came} \`etcd --help\` lists the settings.`;
}

/** Besides slips: the spelling of a variable or a flag, and a release that has added or dropped `experimental-`. */
function settingMeant(written: string, names: string[]): string | undefined {
  const dashed = written.toLowerCase().replaceAll('_', '-');
  const plain = withoutExperimental(dashed.replace(/^(-+|etcd-)/, ''));
  const meant = nearMiss(plain, names.map(withoutExperimental));
  return names.find((name) => name === meant) ?? names.find((name) => withoutExperimental(name) === meant);
}

function invalid({ name }: HostRow, message: string, fix: string): Finding[] {
  return [blocker('setting-invalid', name, message, fix)];
}

function timingOf(settings: Settings): { heartbeat: number; election: number } {
  return {
    heartbeat: Number(settings['heartbeat-interval'] || HEARTBEAT_MS),
    election: Number(settings['election-timeout'] || ELECTION_MS),
  };
}

function timingFindings(cluster: Cluster, row: HostRow, after: Settings): Finding[] {
  const { heartbeat, election } = timingOf(after);
  const least = HEARTBEATS_PER_ELECTION * heartbeat;
  if (heartbeat === 0) return invalid(row, 'Its heartbeat-interval would be 0', 'Declare one of 1 or more.');
  if (election > LONGEST_ELECTION_MS)
    return invalid(row, `Its election-timeout would be ${election} ms`, `etcd takes at most ${LONGEST_ELECTION_MS}.`);
  if (election < least) {
    const message = `Its election-timeout would be ${election} ms, and etcd needs ${HEARTBEATS_PER_ELECTION} times its heartbeat-interval of ${heartbeat} ms`;
    return invalid(row, message, `Declare an election-timeout of at least ${least}, or a shorter heartbeat-interval.`);
  }
  // A follower that gives up before the leader's next heartbeat is due calls one election after another.
  for (const { name, host, machine } of managedRows(cluster).filter(
    (each) => each.name !== row.name && each.host.wanted,
  )) {
    const now = machine.etcd?.liveSettings ?? machine.etcd?.settings ?? {};
    const [present, future] = [timingOf(now), timingOf({ ...now, ...declaredSettings(host) })];
    const slowest = Math.max(present.heartbeat, future.heartbeat);
    if (election <= slowest) {
      const message = `Its election-timeout of ${election} ms would run out between the heartbeats of ${name}, which come every ${slowest} ms`;
      return invalid(
        row,
        message,
        'Shorten heartbeat-interval on every member first, and election-timeout in a second run.',
      );
    }
    if (future.election <= heartbeat) {
      const message = `Its heartbeats, every ${heartbeat} ms, would come too late for the election-timeout of ${name}, ${future.election} ms`;
      return invalid(row, message, 'Declare the same heartbeat-interval and election-timeout for every member.');
    }
  }
  return [];
}

function quotaFindings(cluster: Cluster, row: HostRow, after: Settings): Finding[] {
  const [quota, bytes] = [quotaOf(after), databaseBytes(cluster)];
  if (quota <= bytes) {
    const message = `Its quota-backend-bytes of ${size(quota)} would be below the database of ${size(bytes)}, so etcd would refuse all writes`;
    return invalid(row, message, 'Declare a larger quota, or shrink the database first: quorate apply defrag');
  }
  if (quota <= LARGEST_ADVISED_QUOTA) return [];
  const message = `A quota-backend-bytes of ${size(quota)} is above the 8 GiB that etcd advises`;
  return [
    warning('setting-risky', null, message, 'A database of that size needs as much memory, and makes joins slow.'),
  ];
}

function writeLimitFindings(row: HostRow, changes: Settings): Finding[] {
  return Object.entries(LEAST_FOR_WRITES).flatMap(([name, least]) => {
    const value = changes[name];
    if (!value || Number(value) >= least) return [];
    const message = `Its ${name} would be ${value}, so it would refuse ordinary writes`;
    return invalid(row, message, `Declare at least ${least}, or null for etcd's default.`);
  });
}

function compactionFindings(row: HostRow, after: Settings): Finding[] {
  const retention = after['auto-compaction-retention'] || '0';
  if (after['auto-compaction-mode'] !== 'revision' || /^\d+$/.test(retention)) return [];
  const message = `Its auto-compaction-mode would be revision, and its auto-compaction-retention the time ${retention}`;
  return invalid(row, message, 'Declare a number of revisions to keep, or the mode periodic.');
}

function tokenFindings(row: HostRow, changes: Settings): Finding[] {
  const fault = authTokenFault(changes);
  const fix = 'Declare simple, or jwt,sign-method=METHOD,pub-key=FILE,priv-key=FILE.';
  return fault ? invalid(row, `As declared, ${fault}`, fix) : [];
}

function tlsFindings(row: HostRow, after: Settings): Finding[] {
  if (after['tls-min-version'] !== 'TLS1.3') return [];
  if (after['tls-max-version'] === 'TLS1.2')
    return invalid(row, 'Its tls-min-version would be above its tls-max-version', 'Declare the two so that they fit.');
  const message = 'It would have cipher-suites, which etcd refuses beside a tls-min-version of TLS1.3';
  return after['cipher-suites'] ? invalid(row, message, 'Declare cipher-suites as null.') : [];
}

/** A rehearsal listens on spare ports, so it would not find these. */
function listenerFindings({ row, settings }: Subject, changes: Settings): Finding[] {
  const { machine } = row;
  const own = listenersOf(machine.etcd?.liveSettings ?? settings).map(({ port }) => port);
  const all = listenersOf({ ...settings, ...changes });
  return (['listen-metrics-urls', 'listen-client-http-urls'] as const).flatMap((name) =>
    urlsOf(changes, name)
      .map(parseUrl)
      .flatMap(({ host, port }) => {
        if (isIP(host) && isSpecific(host) && !hasAddress(machine, host)) {
          const fix = 'Declare it for each host by itself, or use 127.0.0.1 or 0.0.0.0.';
          return invalid(row, `Its ${name} would name ${host}, which is not one of its addresses`, fix);
        }
        const taken =
          (!own.includes(port) &&
            machine.listening.some((open) => open.port === port && overlap(open.address, host))) ||
          all.filter((url) => url.port === port && overlap(url.host, host)).length > 1;
        return taken
          ? invalid(row, `Its ${name} would take port ${port}, which is in use`, 'Declare another port.')
          : [];
      }),
  );
}

/** The kubelet kills a pod whose probe fails, but only minutes after a restart that has seemed to work. */
function probeFindings({ row, layout, settings }: Subject, after: Settings): Finding[] {
  const manifest = layout?.files.find(({ syntax }) => syntax === 'manifest');
  if (!manifest?.text.includes('httpGet')) return [];
  const listeners = urlsOf(after, 'listen-metrics-urls').map(parseUrl);
  const isServed = ({ scheme, host, port }: Url): boolean =>
    listeners.some((url) => url.scheme === scheme && url.port === port && (url.host === host || isWildcard(url.host)));
  const [probed] = urlsOf(settings, 'listen-metrics-urls')
    .map(parseUrl)
    .filter(({ host }) => !isSpecific(host))
    .map((url) => (isWildcard(url.host) ? { ...url, host: '127.0.0.1' } : url));
  if (!probed || isServed(probed)) return [];
  const message = `The probes in ${manifest.path} ask ${formatUrl(probed)}, where it would no longer listen`;
  return invalid(row, message, 'Keep that URL in listen-metrics-urls, beside any other.');
}
