import { type Cluster, tally } from '../cluster/cluster.js';
import { strandedClients } from '../cluster/endpoints.js';
import { distrust, distrustAmongMembers } from '../tls/trust.js';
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
  const worst = tally(after, pauses);
  const quorum: Breach[] = [];
  if (before.quorum && worst.survives < 0) {
    const message = `only ${worst.up} of ${count(worst.voters, 'voter')} would be up, and quorum needs ${worst.needed}`;
    quorum.push({ invariant: 'quorum', message });
  }
  const added = (invariant: Breach['invariant'], find: (cluster: Cluster) => string[], from = before): Breach[] => {
    const found = find(after);
    const known = new Set(found.length > 0 ? find(from) : []);
    return found.filter((message) => !known.has(message)).map((message) => ({ invariant, message }));
  };
  // Without quorum no client is served, so none can be made worse off.
  if (!before.quorum) return added('trust', distrustAmongMembers, asIfRunning(before, after));
  return [...quorum, ...added('trust', distrust, asIfRunning(before, after)), ...added('clients', strandedClients)];
}

/** Starting a member is not to blame for certificates of others that have already expired. */
function asIfRunning(before: Cluster, after: Cluster): Cluster {
  const rows = before.rows.map((row) => {
    const starts = after.rows.some((other) => other.name === row.name && other.site?.etcd?.running);
    if (!starts || !row.site?.etcd || row.site.etcd.running || row.verdict === 'joining' || before.quorum) return row;
    return { ...row, site: { ...row.site, etcd: { ...row.site.etcd, running: true } } };
  });
  return rows.every((row, i) => row === before.rows[i]) ? before : { ...before, rows };
}
