import { posix } from 'node:path';
import { type Cluster, managedRows } from '../../model/cluster/cluster.js';
import { hostFacts, present } from '../../model/facts/facts.js';
import { blocker } from '../../model/plan.js';
import { CA_NAME_PREFIX } from '../../model/tls/ca-change.js';
import { describeNeed, type Need, needsOf } from '../../model/tls/leaves.js';
import { clientParty, memberParty, namesHost, type Party, sharedFiles } from '../../model/tls/parties.js';
import { signerFor } from '../../model/tls/trust.js';
import { renamedFile, stamp, unique } from '../../model/words.js';
import { copyFiles } from '../../steps/copy-files.js';
import { editClient } from '../../steps/edit-client.js';
import { editConfig } from '../../steps/edit-config.js';
import { issueCertificates } from '../../steps/issue-certificates.js';
import type { Draft } from '../draft.js';

const CERT_DAYS = 1825;
const CA_DAYS = 3650;
const RENEW_DAYS = 30;
/** New certificates are dated back by an hour. */
const CLOCK_SECONDS = 3000;

export function certDays({ desired }: Cluster): number {
  return desired.vars.etcd_cert_days ?? CERT_DAYS;
}

export function caDays(cluster: Cluster): number {
  return Math.max(CA_DAYS, certDays(cluster));
}

/** A subject of its own, or a member that has missed a change of CA would log a baffling signature error. */
export function newCaName(cluster: Cluster): string {
  return CA_NAME_PREFIX + stamp(new Date(cluster.facts.now));
}

/** Never so many that a new certificate would be due at once. */
export function renewDays(cluster: Cluster): number {
  return Math.min(cluster.desired.vars.etcd_renew_days ?? RENEW_DAYS, certDays(cluster) / 2);
}

/** A party as the plan has left it so far. */
export function current({ cluster }: Draft, party: Party): Party {
  const site = hostFacts(cluster.facts, party.site.name);
  if (!party.client) return memberParty(site);
  return clientParty(site, site.clients.find((client) => client.name === party.service) ?? party.client);
}

export function canSign(cluster: Cluster, need: Need): boolean {
  return signerFor(cluster, need.uses[0] ?? 'server') !== undefined;
}

/** Issues what `needs` describe. Refused where there is no CA to sign. */
export function issue(draft: Draft, host: string, service: string, needs: Need[], reason: string): boolean {
  const { cluster } = draft;
  const unsigned = needs.filter((need) => !canSign(cluster, need));
  if (unsigned.length > 0) {
    const fix = 'Set etcd_ca_key_file, or put those certificates there. Or replace the CA: quorate apply redeploy-ca';
    return !draft.report(
      blocker(
        host,
        `The key of a valid CA was not found, and it needs ${unsigned.map(describeNeed).join(' and ')}`,
        fix,
      ),
    );
  }
  const behind = cluster.facts.hosts.find((site) => (site.clockSkew ?? 0) < -CLOCK_SECONDS);
  if (behind) {
    const message = `Its clock is ${-(behind.clockSkew ?? 0)} s behind this machine's, so it would refuse new certificates`;
    draft.report(blocker(behind.name, message, 'Set whichever clock is wrong.'));
  }
  const orders = needs.map((need) => ({
    ...need,
    ca: present(signerFor(cluster, need.uses[0] ?? 'server'), 'CA').fingerprint,
    mirrors: mirrorsOf(cluster, host, need),
  }));
  if (orders.length > 0) draft.add(issueCertificates, { host, service, orders, days: certDays(cluster) }, reason);
  return true;
}

/** kubespray keeps each host's files on every member, and would copy old ones back at its next run. */
function mirrorsOf(cluster: Cluster, host: string, { cert }: Need): string[] {
  if (!namesHost(cert, host)) return [];
  const names = cluster.desired.hosts.map((each) => each.name);
  const keepsCopies = ({ name, site }: { name: string; site: Party['site'] }): boolean =>
    names.some((other) => other !== name && site.pki[renamedFile(cert, { [host]: other })]);
  return managedRows(cluster)
    .filter((row) => row.name !== host && keepsCopies(row))
    .map((row) => row.name);
}

/** Reissues each of a party's leaves for which `why` gives a reason. */
export function reissue(
  draft: Draft,
  party: Party,
  why: (need: Need) => string | undefined,
  spares: Need[] = [],
): boolean {
  const due = needsOf(draft.cluster, current(draft, party)).filter(why);
  const reason = [...due, ...spares].map(why).find(Boolean);
  if (!reason) return true;
  const moves = due.every((need) => canSign(draft.cluster, need))
    ? unshare(
        draft,
        party,
        due.flatMap((need) => [need.cert, need.key]),
      )
    : {};
  const own = due.map((need) => ({ ...need, cert: moves[need.cert] ?? need.cert, key: moves[need.key] ?? need.key }));
  return issue(draft, party.site.name, party.service, [...own, ...spares.filter(why)], reason);
}

/** Gives a party its own copies of those `paths` that also serve something else, and says where they are. */
export function unshare(draft: Draft, stale: Party, paths: string[]): Record<string, string> {
  const { site, client, service } = current(draft, stale);
  const shared = unique(paths).filter((path) => sharedFiles(site).includes(path));
  const moves = Object.fromEntries(
    shared.map((path) => [path, posix.join(posix.dirname(path), `etcd-${posix.basename(path)}`)]),
  );
  if (shared.length === 0) return moves;
  const host = site.name;
  const reason = `${shared[0]} also serves something else, so it is left alone`;
  const files = Object.entries(moves).filter(([, own]) => !site.pki[own]);
  if (files.length > 0) draft.add(copyFiles, { host, from: host, files }, reason);
  const moved = (values: object): Record<string, string> =>
    Object.fromEntries(Object.entries(values).flatMap(([name, path]) => (moves[path] ? [[name, moves[path]]] : [])));
  if (client)
    draft.add(
      editClient,
      {
        host,
        client: service,
        change: moved({ caFile: client.caFile, certFile: client.certFile, keyFile: client.keyFile }),
      },
      reason,
    );
  else draft.add(editConfig, { host, renames: {}, changes: moved(site.etcd?.settings ?? {}) }, reason);
  return moves;
}
