import { clientsWithinReach, quorumFindings } from '../../model/checks/health.js';
import { caIsPigstysAlone } from '../../model/checks/next-run.js';
import { canRegainQuorum } from '../../model/checks/survivors.js';
import { ADD_ITS_HOST } from '../../model/checks/verdicts.js';
import { selfSignedFileOf } from '../../model/cluster/auto-tls.js';
import { blueprintFor } from '../../model/cluster/blueprint.js';
import type { HostRow } from '../../model/cluster/cluster.js';
import { type Cluster, hostRows, managedRows } from '../../model/cluster/cluster.js';
import { likenessOf } from '../../model/facts/certificate.js';
import type { Certificate } from '../../model/facts/facts.js';
import type { Intent, IntentOf } from '../../model/facts/intent.js';
import { blocker, type Finding } from '../../model/plan.js';
import { caChange, casOnFile, generationOf } from '../../model/tls/ca-change.js';
import { canSignWith, givenCas, incomingCas, makesNoCa } from '../../model/tls/company-ca.js';
import { clientDaemons, daemons, expectedMasters, leafAt, memberDaemons } from '../../model/tls/daemons.js';
import type { Need } from '../../model/tls/leaves.js';
import { describeNeed, leafFault, leafProblem, needsOf } from '../../model/tls/leaves.js';
import { donorFor } from '../../model/tls/shared-certificate.js';
import { caName, inDate, issuers } from '../../model/tls/trust.js';
import { entryAt, listed, unique } from '../../model/words.js';
import type { CreateCa } from '../../steps/create-ca.js';
import { createCa } from '../../steps/create-ca.js';
import { storeCa } from '../../steps/store-ca.js';
import { caDays, canSign, newCaName, renewDays } from '../certificates/issue.js';
import type { Draft, Scope } from '../draft.js';
import { record } from '../intents.js';
import { joiners, outOfScope } from '../join/scope.js';
import { ensureSnapshot } from '../snapshot.js';
import { removeTemporaryVoter } from '../temporary-voter/index.js';
import { adoptCompanyCa, MOVE_TO_GIVEN_CA, objectionsToAdoption } from './adopt.js';

/** Why a CA is made, from which its risk follows. */
type Grounds = Pick<CreateCa, 'asked' | 'needed'>;

export function usesTls(cluster: Cluster): Finding[] {
  if (memberDaemons(cluster).some((daemon) => daemon.leaves.length > 0)) return [];
  const selfSigned = managedRows(cluster).flatMap(({ machine: { etcd } }) =>
    (['client', 'peer'] as const).flatMap((port) => (etcd && selfSignedFileOf(etcd.settings, port)) ?? []),
  );
  if (selfSigned.length > 0) {
    const fix =
      'To renew them, move the directory `fixtures` out of the data directory and restart etcd, on one member at a time.';
    return [blocker('no-ca', null, 'The members sign their own certificates (auto-tls), so there is no CA', fix)];
  }
  return [
    blocker(
      'no-ca',
      null,
      'The members use no certificates',
      'There is nothing to renew or replace. To turn TLS on: quorate apply enable-tls',
    ),
  ];
}

/** A member or client that misses a part of the change would be cut off by its end. */
export function everyoneWithinReach(cluster: Cluster): Finding[] {
  if (!cluster.quorum && !canRegainQuorum(cluster)) return quorumFindings(cluster);
  // Without quorum none can be shown dead or be removed, so the inventory's word must do.
  const isGone = ({ host, dead, verdict }: HostRow): boolean =>
    cluster.quorum && cluster.listed ? dead && verdict === 'retired' : host.retired || host.broken;
  const members = hostRows(cluster)
    .filter((row) => !isGone(row))
    .flatMap(({ name, member, machine }) =>
      member && machine.unreachable
        ? [
            blocker(
              'host-unreachable',
              name,
              `${machine.unreachable.message}, and a change of CA needs every member`,
              machine.unreachable.fix,
            ),
          ]
        : [],
    );
  const unlisted = cluster.rows
    // A learner that never started has nothing to be cut off from, and is removed once there is quorum.
    .filter(({ verdict, member }) => verdict === 'unlisted' && !(member?.learner && member.name === ''))
    .map(({ name }) =>
      blocker(
        'member-not-listed',
        null,
        `Member ${name} is not in the inventory, and a change of CA needs every member`,
        ADD_ITS_HOST,
      ),
    );
  return [...members, ...unlisted, ...clientsWithinReach(cluster, () => true)];
}

/** That etcd would present the new certificates at once, and its peers would refuse them. */
function sharedWithOtherEtcd(cluster: Cluster): Finding[] {
  const isMember = (name: string | undefined): boolean => cluster.members.some((member) => member.name === name);
  return managedRows(cluster).flatMap(({ name, machine }) =>
    (machine.otherEtcds ?? [])
      .filter((other) => !isMember(other.name) || other.name === machine.etcd?.settings.name)
      .map(({ unit, files }) => {
        const message = `${unit} is of another cluster and reads ${listed(files)} too, so a new CA would cut it off`;
        const fix = `Point one of the two at copies of those files first. On kubespray, change the CA of the main cluster, which takes etcd-events along.`;
        return blocker('ca-shared', name, message, fix);
      }),
  );
}

/** Marks the CAs in use as outgoing, and makes or adopts the new one. */
export function beginCaChange(draft: Draft, reason: string, grounds: Grounds): void {
  const { cluster } = draft;
  if (
    draft.report(
      ...usesTls(cluster),
      ...caIsPigstysAlone(cluster),
      ...sharedWithOtherEtcd(cluster),
      ...everyoneWithinReach(cluster),
    )
  )
    return;
  const adopted = makesNoCa(cluster);
  if (adopted && draft.report(...objectionsToAdoption(cluster, false))) return;
  // One that an earlier run has left would never come to trust the new CA.
  if (cluster.quorum) removeTemporaryVoter(draft, 'it does not trust the CA that is to come');
  const earlier = caChange(cluster);
  const ofClients = clientDaemons(cluster).flatMap(({ machine, leaves }) =>
    leaves.flatMap((leaf) => leafAt(cluster.facts, machine, leaf.cert)?.signedBy ?? []),
  );
  // A member that was being mended may trust one of quorate's earlier CAs, and have no certificate of it yet.
  const ownOnFile = memberDaemons(cluster)
    .flatMap(casOnFile)
    .filter((ca) => generationOf(cluster.facts, [ca]));
  const unfinished = [...incomingCas(cluster), ...(earlier?.intent.outgoing ?? [])];
  const outgoing = unique([...issuers(cluster), ...ofClients, ...ownOnFile, ...unfinished])
    .filter((ca) => !givenCas(cluster.facts).includes(ca))
    .sort();
  const incoming = newCaName(cluster);
  const intent = { kind: 'ca-change', incoming, outgoing, ...(adopted && { adopted }) } as const;
  recordOnMembers(draft, intent, reason);
  storeNewCa(draft, intent, grounds);
}

/** The members that are to hold the key of a CA that quorate makes. */
export function caHosts(cluster: Cluster): string[] {
  const members = managedRows(cluster)
    .filter((row) => row.host.wanted)
    .map((row) => row.name);
  const reachable = (host: string): boolean =>
    cluster.facts.hosts.some((machine) => machine.name === host && !machine.unreachable);
  return (
    cluster.desired.vars.etcd_ca_hosts?.filter(reachable) ??
    (members.length > 0 ? members : managedRows(cluster).map((row) => row.name))
  );
}

/** With `forRenewal`, every certificate is about to be renewed, due or not. */
export function beginIfNoCaCanSign(draft: Draft, scope: Scope, forRenewal: boolean): void {
  const { cluster } = draft;
  const change = caChange(cluster);
  // A change whose new key has been lost in turn is overtaken by another.
  const keyLost = change?.incoming !== undefined && !canSignWith(cluster, change.incoming);
  if (change ? !keyLost : outOfScope(cluster, scope)) return;
  const days = scope.onlyForJoins ? 0 : renewDays(cluster);
  const needed: { host: string; need: Need }[] = [
    ...[...daemons(cluster), ...expectedMasters(cluster)].flatMap((daemon) =>
      needsOf(cluster, daemon)
        .filter((need) => forRenewal || leafProblem(cluster, daemon.machine, need, days))
        .map((need) => ({ host: daemon.machine.name, need })),
    ),
    ...(forRenewal ? [] : joiners(cluster)).flatMap((row) =>
      (blueprintFor(cluster, row)?.needs ?? [])
        .filter((need) => !need.uses.includes('spare') && leafFault(cluster, row.machine, need))
        .filter((need) => !donorFor(cluster, row.name, need, renewDays(cluster)))
        .map((need) => ({ host: row.name, need })),
    ),
  ].filter(({ need }) => keyLost || !canSign(cluster, need));
  if (needed.length === 0) return;

  const expired = caHasExpired(cluster);
  const movesToGiven = !change && cluster.desired.vars.etcd_ca_file !== undefined;
  if (!movesToGiven && (change?.intent.adopted || makesNoCa(cluster))) {
    draft.report(whyCompanyCannotSign(cluster, expired));
    return;
  }
  const keyFile = cluster.desired.vars.etcd_ca_key_file;
  if (keyFile && !expired && !movesToGiven) {
    const cas = listed(issuers(cluster).map((ca) => caName(cluster, ca)));
    const fix = 'A CA of the same name may have another key. Name the right file, or unset it to plan a new CA.';
    draft.report(
      blocker('ca-key-wrong', null, `etcd_ca_key_file ${keyFile} is not the key of ${cas}, which the members use`, fix),
    );
    return;
  }
  const reason = expired ? 'the CA has expired' : 'certificates are needed, and the CA key is lost';
  beginCaChange(draft, reason, { needed: unique(needed.map(({ host, need }) => `${host}: ${describeNeed(need)}`)) });
}

/** quorate never puts a CA of its own in the place of a company's. */
function whyCompanyCannotSign(cluster: Cluster, expired: boolean): Finding {
  if (caChange(cluster)) {
    const fix = 'Set etcd_sign_command or etcd_ca_key_file as in the run that began it, and apply again.';
    return blocker('ca-key-missing', null, 'A change of CA is unfinished, and nothing can sign for the new CA', fix);
  }
  const why = expired ? "the members' CA has expired" : "nothing can sign for the members' CA";
  const fix = 'To move to the CA that is to sign, run the same command with -e etcd_ca_file=FILE';
  return blocker('ca-key-missing', null, `Certificates are needed, and ${why}`, fix);
}

export function caHasExpired(cluster: Cluster): boolean {
  return !issuers(cluster).some((ca) => inDate(cluster.facts, cluster.facts.certificates[ca]));
}

/** The key is safe on each of its hosts before anything trusts it. */
export function storeNewCa(draft: Draft, intent: IntentOf<'ca-change'>, grounds: Grounds = {}): string | undefined {
  if (intent.adopted) return noteAdoptedCa(draft, intent, grounds);
  if (makesNoCa(draft.cluster) && !caChange(draft.cluster)?.incoming) {
    const message = "An earlier run was about to make a CA of quorate's own, and these variables ask for the company's";
    draft.report(blocker('ca-file', null, message, 'Call that off first: quorate apply abandon'));
    return undefined;
  }
  const commonName = intent.incoming;
  const hosts = caHosts(draft.cluster);
  const [first] = hosts;
  const reason = 'so that the loss of one host does not lose the key';
  if (!first) {
    draft.report(
      blocker(
        'ca-hosts',
        null,
        'No host that etcd_ca_hosts names is in the inventory and reachable',
        'Correct etcd_ca_hosts.',
      ),
    );
    return undefined;
  }
  if (!caChange(draft.cluster)?.incoming) {
    recordOnMembers(draft, intent, 'an earlier run wrote it to only some of the members');
    draft.add(
      createCa,
      { host: first, commonName, days: caDays(draft.cluster), ...likenessOf(signingCa(draft.cluster)), ...grounds },
      'the CA is being replaced',
    );
  }
  const ca = caChange(draft.cluster)?.incoming;
  if (!ca) {
    const fix = "Give each member's trusted CA file the CA that signs its own certificates, and plan again.";
    draft.report(
      blocker('ca-unclear', null, "The members' trusted CA files do not agree on a CA that could be replaced", fix),
    );
    return undefined;
  }
  const holders = draft.cluster.facts.caKeys.filter((key) => key.ca === ca).map((key) => key.host);
  for (const host of holders.length > 0 ? hosts.filter((each) => !holders.includes(each)) : [])
    draft.add(storeCa, { host, ca }, reason);
  return ca;
}

function noteAdoptedCa(draft: Draft, intent: IntentOf<'ca-change'>, { needed }: Grounds): string | undefined {
  if (!caChange(draft.cluster)?.incoming) {
    if (!makesNoCa(draft.cluster)) {
      const fix = `Name it again: ${MOVE_TO_GIVEN_CA}\n    To keep the present CA: quorate apply abandon`;
      draft.report(
        blocker('ca-file', null, 'An earlier run began to move to a given CA, and did not get to note which', fix),
      );
      return undefined;
    }
    recordOnMembers(draft, intent, 'an earlier run wrote it to only some of the members');
  }
  const members = managedRows(draft.cluster).map((row) => row.name);
  return adoptCompanyCa(draft, intent.incoming, members, false, needed && { needed })?.[0];
}

/** The CA that has signed the members' certificates itself, and not a root above it. */
function signingCa(cluster: Cluster): Certificate | undefined {
  const [ca] = [...issuers(cluster, 'server'), ...issuers(cluster)];
  return entryAt(cluster.facts.certificates, ca);
}

function recordOnMembers(draft: Draft, intent: Intent, reason: string): void {
  ensureSnapshot(draft, 'before the CA is changed');
  record(
    draft,
    intent,
    managedRows(draft.cluster).map((row) => row.name),
    reason,
  );
}
