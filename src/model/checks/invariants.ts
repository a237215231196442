import type { Cluster } from '../cluster/cluster.js';
import { tally } from '../cluster/cluster.js';
import { isStranded } from '../cluster/endpoints.js';
import { isEtcdHost } from '../facts/desired.js';
import { hostFacts } from '../facts/facts.js';
import { membersInStep } from '../tls/ca-change.js';
import type { Daemon } from '../tls/daemons.js';
import { clientDaemons, clientsOn, daemonName, ETCD, loaded, memberDaemons } from '../tls/daemons.js';
import { isShutOut, refusals } from '../tls/trust.js';
import { count } from '../words.js';

export interface Breach {
  invariant: 'quorum' | 'trust' | 'clients';
  message: string;
}

/**
 * What a step makes worse. A cluster that is already broken may stay so, but may not break further.
 * `pauses` is a host whose member is down during the step.
 */
export function breaches(before: Cluster, after: Cluster, pauses: string | undefined): Breach[] {
  const concerned = clientsConcerned(before, after);
  // A client that is served nothing cannot be made worse off.
  const served = new Set(
    concerned(before)
      .filter((client) => before.quorum && client.running && !isShutOut(before, client))
      .map(daemonName),
  );
  // Nor has one that has loaded no CA, such as a master just installed, any connection to lose.
  const connected = (client: Daemon): boolean =>
    client.running && client.trustFiles.every((file) => loaded(client, file).length > 0);
  // A member that has missed a change of CA is cut off already, and stays so until its restart.
  const inStep = [...membersInStep(before), ...membersInStep(after)].map(({ machine }) => machine.name);
  const serves = (host: string): boolean => after.quorum && after.rows.some((row) => row.name === host && row.up);
  const awaitsRestart = (host: string): boolean =>
    after.quorum && hostFacts(after.facts, host).owed[ETCD] !== undefined;
  const counts = ({ machine: { name }, running }: Daemon): boolean =>
    running && (serves(name) || (inStep.includes(name) && !awaitsRestart(name)));
  const refused = (cluster: Cluster): string[] =>
    refusals(
      cluster,
      memberDaemons(cluster).filter(counts),
      concerned(cluster).filter((client) => connected(client) && served.has(daemonName(client))),
    );
  const trust = added('trust', refused(after), () => refused(asIfRunning(before, after)));
  if (!before.quorum) return trust;

  const { survives, up, voters, needed } = tally(after, pauses);
  const message = `only ${up} of ${count(voters, 'voter')} would be up, and quorum needs ${needed}`;
  const quorum: Breach[] = survives < 0 ? [{ invariant: 'quorum', message }] : [];
  const stranded = (cluster: Cluster): string[] =>
    concerned(cluster)
      .filter((client) => isStranded(cluster, client))
      .map((client) => `${daemonName(client)} would have no live endpoint`);
  return [...quorum, ...trust, ...added('clients', stranded(after), () => stranded(before))];
}

/**
 * The clients that a step may have made worse off. How a client fares depends only on its own host and on the members.
 * So where the members and their hosts are the very same, only a client whose host has changed can fare otherwise.
 */
function clientsConcerned(before: Cluster, after: Cluster): (cluster: Cluster) => Daemon[] {
  const changed = after.facts.hosts.filter((machine, i) => machine !== before.facts.hosts[i]).map(({ name }) => name);
  const sameMembers =
    before.facts.answers === after.facts.answers &&
    !after.desired.hosts.some((host) => isEtcdHost(host) && changed.includes(host.name));
  return sameMembers ? (cluster) => changed.flatMap((host) => clientsOn(cluster, host)) : clientDaemons;
}

function added(invariant: Breach['invariant'], now: string[], earlier: () => string[]): Breach[] {
  const known = new Set(now.length > 0 ? earlier() : []);
  return now.filter((message) => !known.has(message)).map((message) => ({ invariant, message }));
}

/** Starting a member is not to blame for certificates of others that have already expired. */
function asIfRunning(before: Cluster, after: Cluster): Cluster {
  const rows = before.rows.map((row) => {
    const starts = after.rows.some((other) => other.name === row.name && other.machine?.etcd?.running);
    if (!starts || !row.machine?.etcd || row.machine.etcd.running || row.verdict === 'joining' || before.quorum)
      return row;
    return { ...row, machine: { ...row.machine, etcd: { ...row.machine.etcd, running: true } } };
  });
  return rows.every((row, i) => row === before.rows[i]) ? before : { ...before, rows };
}
