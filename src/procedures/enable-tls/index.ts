import { everyVoterUp } from '../../model/checks/health.js';
import { knownFaults } from '../../model/checks/versions.js';
import { type Cluster, type HostRow, managedRows } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import { type IntentOf, sameWork } from '../../model/facts/intent.js';
import { trustFileOf } from '../../model/facts/settings.js';
import { asWarning, blocker, type Finding, warning } from '../../model/plan.js';
import { isPlain, isSecure, listenersOn } from '../../model/tls/plain.js';
import { listed } from '../../model/words.js';
import { newCaName } from '../certificates/issue.js';
import { type Draft, everywhere } from '../draft.js';
import { clear, record } from '../intents.js';
import { inPhase, PHASES } from '../phases.js';
import type { Procedure } from '../procedure.js';
import { repairMembers } from '../repair/repair.js';
import { restartOwedMembers } from '../restart.js';
import { ensureSnapshot } from '../snapshot.js';
import { clearLeftovers } from '../standing.js';
import { ensureAuthorities } from './certificates.js';
import { moveClients, plainClients, whyNotMovable } from './clients.js';
import {
  changesToOfferTls,
  closePlainHttp,
  loadPeerCertificates,
  offerTls,
  speaksPlainHttp,
  supplyMembers,
  unloadPeerCertificates,
} from './members.js';
import { obstaclesToTls } from './obstacles.js';
import { risksOfClosingPlainHttp } from './risks.js';

type Enabling = IntentOf<'enable-tls'>;

/**
 * Takes a cluster from plain HTTP to mutual TLS: the members get certificates, use them with one another and offer
 * them to clients, the clients move, and plain HTTP is closed. The configs show how far that has come.
 */
export const enableTls: Procedure<Enabling> = {
  kind: 'enable-tls',
  fields: () => ({ ca: 'text', keepHttp: 'boolean' }),
  title: () => 'the change from plain HTTP to TLS',
  risks: risksOfClosingPlainHttp,
  doubt: (intent, cluster) => (isBorneOut(cluster, intent) ? undefined : 'most of the members do not have it'),

  // A run that has other work, such as bringing a member back, is not held up by what is in the way of this.
  finish(draft, intent) {
    draft.report(...goOn(draft, intent).map(asWarning));
  },

  noWayBack(_, cluster) {
    if (isAllPlain(cluster)) {
      const [down] = everyVoterUp(cluster, 'calling off the change to TLS restarts members');
      return down && { message: down.message, fix: down.fix };
    }
    const message = 'The change to TLS cannot be called off: members already use it with one another';
    return {
      message,
      fix: 'Go on: quorate apply\n    To leave plain HTTP open for clients, add -e etcd_keep_http=true',
    };
  },

  abandon(draft, intent) {
    unloadPeerCertificates(draft);
    restartOwedMembers(draft, 'enabling TLS is called off');
    clear(draft, intent, 'enabling TLS is called off');
  },
};

/** The intent goes to every member before the first change, so a few copies are of work that is over or never began. */
function isBorneOut(cluster: Cluster, intent: Enabling): boolean {
  const members = managedRows(cluster).map(({ name }) => name);
  const holders = cluster.held.filter((each) => members.includes(each.holder) && sameWork(each.intent, intent));
  return holders.length * 2 > members.length;
}

function isAllPlain(cluster: Cluster): boolean {
  const configured = managedRows(cluster).flatMap(({ machine }) => listenersOn(machine.etcd?.settings ?? {}, 'peer'));
  return ![...configured, ...cluster.members.flatMap(({ peerUrls }) => peerUrls)].some(isSecure);
}

export function tlsUnderWay(cluster: Cluster): Enabling | undefined {
  return intents(cluster, 'enable-tls').find((intent) => isBorneOut(cluster, intent));
}

/** Begins the work, or goes on with it, unless the cluster has all the TLS that is asked for. */
export function beginTls(draft: Draft): void {
  const keepHttp = draft.cluster.desired.vars.etcd_keep_http === true;
  const earlier = tlsUnderWay(draft.cluster);
  if (earlier || hasWork(draft.cluster, keepHttp)) {
    const intent: Enabling = { kind: 'enable-tls', ca: earlier?.ca ?? newCaName(draft.cluster), keepHttp };
    draft.report(...goOn(draft, intent));
  }
  draft.report(...portsOpenToAnyone(draft.cluster));
}

function hasWork(cluster: Cluster, keepHttp: boolean): boolean {
  const rows = managedRows(cluster);
  const unseen = cluster.members.filter((member) => !rows.some((row) => row.member === member));
  if (unseen.some(({ peerUrls }) => peerUrls.some(isPlain))) return true;
  if (plainClients(cluster).some((each) => !whyNotMovable(each))) return true;
  if (!rows.some(speaksPlainHttp)) return false;
  return !keepHttp || obstaclesToTls(cluster).length > 0 || rows.some(lacksTls);
}

function lacksTls(row: HostRow): boolean {
  return Object.keys(changesToOfferTls(row)).length > 0;
}

/** Plans as much of the rest as can be done, and gives what stands in the way of more. */
function goOn(draft: Draft, noted: Enabling): Finding[] {
  // An earlier run may have stopped between a member's edit and its restart, or before its new URL was listed.
  repairMembers(inPhase(draft, PHASES.repair), everywhere(draft.cluster));
  const obstacles = obstaclesToTls(draft.cluster);
  if (obstacles.length > 0) return obstacles;

  const intent = { ...noted, keepHttp: draft.cluster.desired.vars.etcd_keep_http ?? noted.keepHttp };
  if (!tlsUnderWay(draft.cluster)) ensureSnapshot(draft, 'before TLS is enabled');
  clearLeftovers(draft, 'enable-tls');
  const members = managedRows(draft.cluster).map(({ name }) => name);
  record(draft, intent, members, 'so that any later run can finish the work');
  draft.report(...whatToExpect(draft.cluster, intent));

  const authorities = ensureAuthorities(draft, intent);
  if (!supplyMembers(draft, authorities)) return [NO_SIGNER];
  loadPeerCertificates(inPhase(draft, 'Load the certificates'));
  offerTls(inPhase(draft, 'Move the peers to TLS, and offer it to clients'));
  if (!moveClients(inPhase(draft, 'Move the clients to TLS'), authorities)) return [NO_SIGNER];
  const ending = inPhase(draft, intent.keepHttp ? 'Finish' : 'Close plain HTTP');
  if (!intent.keepHttp) closePlainHttp(ending);
  clear(ending, intent, 'TLS is enabled');
  return [];
}

const NO_SIGNER = blocker(
  'ca-key-missing',
  null,
  "Enabling TLS needs more certificates, and the key of the members' CA was not found",
  'Set etcd_ca_key_file or etcd_sign_command. Or replace the CA: quorate apply redeploy-ca',
);

function whatToExpect(cluster: Cluster, { keepHttp }: Enabling): Finding[] {
  const { installer } = cluster.desired;
  const findings = [
    ...knownFaults(cluster.version, 'enable-tls'),
    warning(
      'client-outage',
      null,
      "The members restart in turn, up to three times each. A restart ends that member's connections and watches; while quorum holds, the others go on taking writes",
      'A client that knows only one member waits until it is back. Give each client all the members first.',
    ),
  ];
  if (keepHttp) {
    const message = 'The members will go on taking clients over plain HTTP, without a certificate';
    const fix = 'Once all clients use TLS, close it: quorate apply enable-tls';
    findings.push(warning('plaintext', null, message, fix));
  }
  if (installer) {
    const message = `The next run of ${installer.name} would write plain HTTP back into the configs, and cut the members off`;
    const fix = `Afterwards, give ${installer.name} the settings that \`quorate plan enable-tls --diff\` shows now, or keep it away from etcd.`;
    findings.push(warning('installer-next-run', null, message, fix));
  }
  return findings;
}

/** Asking for certificates on such a port would lock out at once all who have none, so that is left to the operator. */
function portsOpenToAnyone(cluster: Cluster): Finding[] {
  return (['peer', 'client'] as const).flatMap((port) => {
    const open = managedRows(cluster).filter(({ machine: { etcd } }) => {
      const settings = etcd?.settings ?? {};
      return listenersOn(settings, port).some(isSecure) && !trustFileOf(settings, port);
    });
    const prefix = port === 'peer' ? 'peer-' : '';
    const message = `The ${port} port of ${listed(open.map(({ name }) => name))} has TLS, but asks for no certificate`;
    const fix = `enable-tls changes only ports that have no TLS. Once each ${port} has a certificate from a CA, set ${prefix}trusted-ca-file and ${prefix}client-cert-auth.`;
    return open.length > 0 ? [warning('tls-not-mutual', null, message, fix)] : [];
  });
}
