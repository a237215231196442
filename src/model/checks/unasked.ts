// Members that run, and would not let quorate ask them. They may well be serving their clients.

import { type Cluster, type Row, tally, voters } from '../cluster/cluster.js';
import { blocker, type Finding } from '../plan.js';
import { listed, unique } from '../words.js';
import { GIVE_CREDENTIALS } from './login.js';

const MEND_TLS = [
  'If the certificates have expired, renew them: quorate apply',
  'If certificate or CA files were changed after etcd started, restart etcd by hand, on one host at a time.',
  "If clients have a CA of their own, put a client certificate and its key beside the member's.",
].join('\n    ');

const STALE_TRUST = {
  what: 'it has yet to load its trusted CA file',
  fix: 'Restart etcd on those hosts, which may pause the clients that are still connected: quorate apply',
};

const OBSTACLES: Record<string, { what: string; fix: string }> = {
  tls: { what: 'the TLS handshake fails', fix: MEND_TLS },
  auth: { what: 'it wants a login', fix: GIVE_CREDENTIALS },
};

/** What kept quorate from asking a running member, if that was a handshake or a login. */
export function obstacleAt({ machine, answer, foreign }: Row): { what: string; fix: string } | undefined {
  const silence = machine?.etcd?.running && !answer && !foreign ? machine.etcd.silence : undefined;
  if (silence?.kind === 'tls' && machine?.etcd?.staleTrust?.fitting) return STALE_TRUST;
  return silence && Object.hasOwn(OBSTACLES, silence.kind) ? OBSTACLES[silence.kind] : undefined;
}

/** False if the voters that could not be asked are enough for a quorum of their own. */
export function isQuorumKnown(cluster: Cluster): boolean {
  return cluster.quorum || voters(cluster).filter(obstacleAt).length < tally(cluster).needed;
}

export function quorumUnknown(cluster: Cluster): Finding {
  const rows = voters(cluster).filter(obstacleAt);
  const obstacles = unique(rows.map(obstacleAt));
  const why = obstacles.map(({ what }) => what).join(', or ');
  const message = `Whether the cluster has quorum is not known: etcd runs on ${listed(rows.map(({ name }) => name))}, but ${why}`;
  const said = rows.map(({ machine }) => `\n    ${machine?.etcd?.silence?.message}`);
  return blocker(
    'quorum-unknown',
    null,
    message + unique(said).join(''),
    obstacles.map(({ fix }) => fix).join('\n    '),
  );
}
