import type { Cluster } from '../../model/cluster/cluster.js';
import { incomingCas } from '../../model/tls/company-ca.js';
import { certsIn, clientDaemon, type Daemon, ETCD, memberDaemon } from '../../model/tls/daemons.js';
import { issuers, trustedFor } from '../../model/tls/trust.js';
import { unique } from '../../model/words.js';
import { writeTrust } from '../../steps/write-trust.js';
import type { Draft } from '../draft.js';
import { current, unshare } from './issue.js';

/** Changes the CAs in a daemon's trusted CA files, where they are not as asked. */
export function changeTrust(
  draft: Draft,
  stale: Daemon,
  change: { add?: string[]; drop?: string[] },
  reason: string,
): void {
  const { add = [], drop = [] } = change;
  const differing = ({ machine, trustFiles }: Daemon): string[] =>
    trustFiles.filter(
      (path) =>
        add.some((ca) => !certsIn(machine, path).includes(ca)) ||
        drop.some((ca) => certsIn(machine, path).includes(ca)),
    );
  unshare(draft, stale, differing(current(draft, stale)));
  const daemon = current(draft, stale);
  const { machine } = daemon;
  const files = differing(daemon);
  const readers = [memberDaemon(machine), ...machine.clients.map((client) => clientDaemon(machine, client))];
  const services = unique(
    [daemon, ...readers.filter((each) => each.trustFiles.some((path) => files.includes(path)))].map(
      (each) => each.service,
    ),
  );
  if (files.length > 0) draft.add(writeTrust, { host: machine.name, services, files, add, drop }, reason);
}

/** The CAs that a client lacks to accept the members, now and after a change of CA. */
export function lackingCas(cluster: Cluster, daemon: Daemon): string[] {
  if (daemon.service === ETCD) return [];
  const held = daemon.trustFiles.flatMap((path) => certsIn(daemon.machine, path));
  const signers = issuers(cluster, 'server');
  const inUse = signers.some((ca) => held.includes(ca))
    ? []
    : trustedFor(cluster, 'server').filter((ca) => signers.includes(ca));
  return unique([...incomingCas(cluster), ...inUse]).filter((ca) => !held.includes(ca));
}
