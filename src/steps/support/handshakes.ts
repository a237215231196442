import { localAccess } from '../../model/cluster/access.js';
import { type Cluster, managedRows } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import type { HostFacts } from '../../model/facts/facts.js';
import { hostFacts } from '../../model/facts/facts.js';
import { trustFileOf } from '../../model/facts/settings.js';
import { ETCD, loaded, memberDaemon } from '../../model/tls/daemons.js';
import type { Need } from '../../model/tls/leaves.js';
import { entryAt } from '../../model/words.js';
import { describeCertificate } from '../../pki/inspect.js';
import type { Authority } from '../../pki/issue.js';
import { handshake } from '../../remote/handshake.js';
import type { Live } from '../step.js';

export type NewLeaf = Need & { ca: string; pair: Authority };

/** A refusal comes at once. A member that is only slow must not cost a rollback. */
const HANDSHAKE_MS = 15_000;

/** A bundle on disk says nothing of what a process has loaded, so each member is shown the certificate first. */
export async function checkAccepted({ before, fleet }: Live, host: string, leaf: NewLeaf): Promise<void> {
  if (!leaf.uses.some((use) => use === 'peer' || use === 'client')) return;
  const checks = managedRows(before)
    .filter((row) => row.up && !knownToRefuse(before, row.machine, leaf))
    .map(async ({ name, machine, member }) => {
      const settings = machine.etcd?.settings ?? {};
      const access = localAccess(before.facts, machine);
      const trust = (port: 'peer' | 'client'): string | undefined =>
        entryAt(machine.pki, trustFileOf(settings, port))?.certs.join();
      const onPeerPort = leaf.uses.includes('peer') && trust('peer') !== trust('client');
      const way = onPeerPort ? { ...access, url: member.peerUrls[0] ?? '', verifyAs: undefined } : access;
      const credentials = await fleet.credentials(way);
      if (!credentials) return;
      const result = await handshake(
        await fleet.shell(onPeerPort ? host : name),
        way.url,
        {
          ...credentials,
          ...leaf.pair,
        },
        HANDSHAKE_MS,
      );
      if (result.ok) return;
      throw new QuorateError(
        `${name} does not accept a new certificate for ${host}, so it was not installed: ${result.reason}`,
        `If the trusted CA file on ${name} was changed after etcd started, run \`quorate apply restart\`. Also compare its clock with this machine's.`,
      );
    });
  await Promise.all(checks);
}

/** Open connections hide a broken certificate, so only a new handshake shows that the swap worked. */
export async function checkServed(
  { before, after, fleet, journal }: Live,
  host: string,
  issued: NewLeaf[],
): Promise<void> {
  const server = issued.find((leaf) => leaf.uses.includes('server'));
  if (
    !server ||
    !managedRows(before).some((row) => row.name === host && row.up && !knownToRefuse(before, row.machine, server))
  )
    return;
  const attempt = async ({ facts }: Cluster): Promise<string> => {
    const access = localAccess(facts, hostFacts(facts, host));
    const credentials = await fleet.credentials(access);
    const result = credentials && (await handshake(await fleet.shell(host), access.url, credentials, HANDSHAKE_MS));
    return !result || result.ok ? (result?.fingerprint ?? '') : `a handshake fails: ${result.reason}`;
  };
  const shown = await attempt(after);
  const moved = hostFacts(before.facts, host).etcd?.liveSettings !== undefined;
  if (shown === '' || shown === describeCertificate(server.pair.cert).fingerprint || (moved && !shown.includes(' '))) {
    return journal.confirm(host, ETCD, false);
  }
  const rolledBack = await journal.rollBack(host, ETCD, () =>
    attempt(before).then((now) => (now.includes(' ') ? now : undefined)),
  );
  throw new QuorateError(
    `${host}: etcd does not serve its new certificate: ${shown.includes(' ') ? shown : 'it shows another'}${rolledBack}`,
    `Check on ${host} that etcd may read ${server.cert} and ${server.key}, then run again.`,
  );
}

/** A member that has missed a change of CA is restarted only once it has new certificates. The plan allows for that. */
function knownToRefuse({ facts }: Cluster, machine: HostFacts, { ca }: NewLeaf): boolean {
  const member = memberDaemon(machine);
  const vouchers = [ca, ...(facts.certificates[ca]?.signedBy ?? [])];
  const held = member.trustFiles.flatMap((file) => loaded(member, file));
  return held.length > 0 && !vouchers.some((each) => held.includes(each));
}
