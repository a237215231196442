import { KUBEASZ_WOULD_UNDO } from '../../model/checks/kubernetes-installers.js';
import { isPigstys, pigstyWouldUndo } from '../../model/checks/next-run.js';
import { RESTART_CATALOG, serviceCatalogHosts } from '../../model/checks/service-catalog.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { rowOf } from '../../model/cluster/cluster.js';
import type { RiskFinding } from '../../model/plan.js';
import { risk } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { calicoHosts, howToTrustNewCa, someOf, workersWithCertificates } from '../../model/tls/calico.js';
import { ETCD } from '../../model/tls/daemons.js';
import { unknownAddresses, unknownPrograms } from '../../model/tls/strangers.js';
import { listed, unique } from '../../model/words.js';
import { type AdoptCa, adoptCa } from '../../steps/adopt-ca.js';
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
  if (step.kind === adoptCa.kind) return riskOfMove(step.params as AdoptCa, before);
  const risks =
    step.kind === createCa.kind ? riskOfNewCa(step.params as CreateCa, before) : riskToTemporaryVoter(step, before);
  return locksOutOldCa(step, before) ? [...risks, ...riskToUnmanagedClients(before)] : risks;
}

/** One finding, as a plan explains each risk once. */
function riskToUnmanagedClients(cluster: Cluster): RiskFinding[] {
  const kinds = [
    {
      who: unknownAddresses(cluster),
      what: (who: string) => `Clients at ${who} are connected to etcd but are not in the inventory`,
      fix: 'List their hosts under [etcd_clients], or give them the new CA and certificates yourself.',
    },
    {
      who: unknownPrograms(cluster),
      what: (who: string) => `Programs that quorate does not know are connected to etcd: ${who}`,
      fix: 'Describe each in etcd_client_configs, under the name of its program or unit. Or give it the new CA and a certificate, and restart it yourself.',
    },
    {
      who: someOf(calicoHosts(cluster)),
      what: (who: string) => `Calico on ${who} keeps its data in etcd`,
      fix: howToTrustNewCa(cluster),
    },
    {
      who: someOf(workersWithCertificates(cluster).filter((name) => !calicoHosts(cluster).includes(name))),
      what: (who: string) => `kubespray has issued client certificates for ${who}, as it does for Calico and Cilium`,
      fix: howToTrustNewCa(cluster),
    },
    {
      who: serviceCatalogHosts(cluster),
      what: (who: string) => `OpenShift's service catalog runs on ${who}, and reads its certificates only at its start`,
      fix: `The catalog uses the master's files, so restart it afterwards: ${RESTART_CATALOG}`,
    },
  ].filter(({ who }) => who.length > 0);
  if (kinds.length === 0) return [];
  const message = `${kinds.map(({ who, what }) => what(listed(who))).join('.\n    ')}; the new CA will lock them out`;
  return [risk('unmanaged-clients', null, message, unique(kinds.map(({ fix }) => fix)).join('\n    '))];
}

function riskOfNewCa({ asked, needed, host, commonName }: CreateCa, before: Cluster): RiskFinding[] {
  const newCa = (message: string, fix: string): RiskFinding[] => [risk('new-ca', null, message, fix)];
  const everywhere = 'so the plan replaces the CA on all members and clients';
  if (asked && before.desired.installer?.name === 'kubeasz' && caChange(before))
    return newCa(
      KUBEASZ_WOULD_UNDO.message,
      `To replace the one CA of both, run \`ezctl kca-renew NAME\` instead.\n    ${KUBEASZ_WOULD_UNDO.fix}`,
    );
  if (asked)
    return isPigstys(before) && caChange(before)
      ? [{ ...pigstyWouldUndo(before, commonName, host), risk: 'new-ca' }]
      : [];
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
    `The CA's key is on no host in the inventory, ${everywhere}. ${whatIsNeeded(needed)}`,
    'If you have the key, set etcd_ca_key_file. If the CA signs elsewhere, set etcd_sign_command, or put those certificates on the hosts and plan again.',
  );
}

/** A move to the company's CA that no playbook has asked for needs the same consent as a new CA of quorate's own. */
function riskOfMove({ needed }: AdoptCa, before: Cluster): RiskFinding[] {
  if (!needed || caChange(before)?.incoming) return [];
  const expired = caHasExpired(before);
  const why = expired ? 'The CA has expired' : "Nothing can sign for the members' CA";
  const message = `${why}, so the plan moves all members and clients to the CA in etcd_ca_file. ${whatIsNeeded(needed)}`;
  const fix = expired
    ? 'Nothing can be signed with it any more, so another is the way back.'
    : 'To stay on the present CA, unset etcd_ca_file, and set etcd_sign_command or etcd_ca_key_file for that CA.';
  return [risk('new-ca', null, message, fix)];
}

function whatIsNeeded(needed: string[]): string {
  return `These certificates are needed:${needed.map((each) => `\n    ${each}`).join('')}`;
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
