import { aliasesOf } from '../../model/cluster/aliases.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { managedRows, rowOf } from '../../model/cluster/cluster.js';
import type { DesiredHost } from '../../model/facts/desired.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import type { HostFacts } from '../../model/facts/facts.js';
import { hostFacts } from '../../model/facts/facts.js';
import { hostOf } from '../../model/facts/urls.js';
import type { RiskFinding } from '../../model/plan.js';
import { risk } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { ETCD } from '../../model/tls/daemons.js';
import { listed, unique } from '../../model/words.js';
import type { CreateCa } from '../../steps/create-ca.js';
import { createCa } from '../../steps/create-ca.js';
import type { IssueCertificates } from '../../steps/issue-certificates.js';
import { issueCertificates } from '../../steps/issue-certificates.js';
import type { Params } from '../../steps/step.js';
import type { WriteTrust } from '../../steps/write-trust.js';
import { writeTrust } from '../../steps/write-trust.js';
import { temporaryVoterHoldsQuorum } from '../temporary-voter/index.js';
import { caHasExpired } from './begin.js';

export function risksOfCaChange(step: { kind: string; params: Params }, before: Cluster): RiskFinding[] {
  const risks =
    step.kind === createCa.kind ? riskOfNewCa(step.params as CreateCa, before) : riskToTemporaryVoter(step, before);
  const strangers = locksOutOldCa(step, before) ? unmanagedClients(before) : [];
  if (strangers.length === 0) return risks;
  const message = `Clients at ${listed(strangers)} are connected to etcd but are not in the inventory; the new CA will lock them out`;
  const fix = 'List their hosts under [etcd_clients], or give them the new CA and certificates yourself.';
  return [...risks, risk('unmanaged-clients', null, message, fix)];
}

function riskOfNewCa({ asked, needed }: CreateCa, before: Cluster): RiskFinding[] {
  const newCa = (message: string, fix: string): RiskFinding[] => [risk('new-ca', null, message, fix)];
  const everywhere = 'so the plan replaces the CA on all members and clients';
  if (asked) return [];
  if (!caChange(before)) {
    const fix = 'Clients outside the inventory will need its certificates.';
    return newCa('No host is set up for etcd, so the restored cluster gets a new CA', fix);
  }
  if (caHasExpired(before))
    return newCa(
      `The CA has expired, ${everywhere}`,
      'Nothing can be signed with it any more, so a new one is the way back.',
    );
  if (!needed)
    return newCa(`An earlier run began a change of CA, ${everywhere}`, 'To keep the present CA: quorate apply abandon');
  return newCa(
    `The CA's key is on no host in the inventory, ${everywhere}. These certificates are needed:${needed.map((each) => `\n    ${each}`).join('')}`,
    'If you have the key, set etcd_ca_key_file. If the CA signs elsewhere, put those certificates on the hosts and plan again.',
  );
}

/** A temporary voter that an earlier run left may not trust the new CA, and cannot be removed while quorum needs it. */
function riskToTemporaryVoter(step: { kind: string; params: Params }, before: Cluster): RiskFinding[] {
  if (step.kind !== issueCertificates.kind || !locksOutOldCa(step, before)) return [];
  const { host } = step.params as IssueCertificates;
  if (!rowOf(before, host).up || !temporaryVoterHoldsQuorum(before)) return [];
  const message = 'Quorum needs the temporary voter, and new certificates may cut it off, so writes may stop';
  return [risk('downtime', host, message, 'They go on once the voter that is down is back.')];
}

/** Whether a client that knows only the outgoing CA is on its way to being refused, or to refusing a member. */
function locksOutOldCa({ kind, params }: { kind: string; params: Params }, before: Cluster): boolean {
  const change = caChange(before);
  if (!change) return false;
  if (kind === issueCertificates.kind) {
    const { service, orders } = params as IssueCertificates;
    return service === ETCD && orders.some(({ ca }) => ca === change.incoming);
  }
  const dropped = kind === writeTrust.kind ? (params as WriteTrust).drop : [];
  return kind === createCa.kind || dropped.some((ca) => change.intent.outgoing.includes(ca));
}

function unmanagedClients(cluster: Cluster): string[] {
  const { desired, facts, members } = cluster;
  const namesOf = (among: (host: DesiredHost, machine: HostFacts) => unknown): string[] =>
    desired.hosts.flatMap((host) => {
      const machine = hostFacts(facts, host.name);
      return among(host, machine) ? aliasesOf(host, machine) : [];
    });
  // A member dials itself, and a host that was lost leaves its connections half open for minutes.
  const known = [
    ...namesOf((host, machine) => isEtcdHost(host) || host.newMaster || machine.clients.length > 0),
    ...members.flatMap((member) => member.peerUrls.map(hostOf)),
  ];
  const unrecognised = namesOf((_, machine) => machine.unrecognisedClient);
  return unique(managedRows(cluster).flatMap(({ machine }) => machine.connected))
    .filter((ip) => !known.includes(ip) || unrecognised.includes(ip))
    .sort();
}
