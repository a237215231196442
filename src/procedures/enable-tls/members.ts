// The members' part: three rounds of restarts, each of which leaves every link between two members working.
import { type Cluster, type HostRow, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { present, type Settings } from '../../model/facts/facts.js';
import {
  addSecureClientUrls,
  certificateSettings,
  dropPlainClientUrls,
  isPlain,
  isSecure,
  listenersOn,
  securePeerUrls,
  type TlsFiles,
} from '../../model/tls/plain.js';
import { memberTlsFiles } from '../../platforms/first-certificates.js';
import { editConfig } from '../../steps/edit-config.js';
import type { Draft } from '../draft.js';
import { updatePeerUrls } from '../repair/follow-move.js';
import { inRestartOrder, restartOne } from '../restart.js';
import { addTemporaryVoterIfNeeded, removeTemporaryVoter } from '../temporary-voter/index.js';
import { type Authorities, authoritiesInUse, supplyMember } from './certificates.js';

function settingsOf({ machine, name }: HostRow): Settings {
  return present(machine.etcd, `etcd on ${name}`).settings;
}

function filesOf({ machine, name }: HostRow): TlsFiles {
  return present(machine.etcd && memberTlsFiles(machine.etcd), `place for the certificates of ${name}`);
}

function peerUrlsOf({ relocation, member }: HostRow): string[] {
  return relocation?.peerUrls ?? member?.peerUrls ?? [];
}

/** Whether a member still listens for plain HTTP on a port, or tells others to use it. */
export function speaksPlainHttp(row: HostRow): boolean {
  const settings = settingsOf(row);
  const urlChanges = { ...securePeerUrls(settings, peerUrlsOf(row)), ...dropPlainClientUrls(settings) };
  return Object.keys(urlChanges).length > 0 || row.member?.peerUrls.some(isPlain) === true;
}

/** What a member lacks to use TLS with its peers, and to offer it to clients beside plain HTTP. */
export function changesToOfferTls(row: HostRow): Settings {
  const settings = settingsOf(row);
  return {
    ...certificateSettings(settings, 'peer', filesOf(row)),
    ...securePeerUrls(settings, peerUrlsOf(row)),
    ...certificateSettings(settings, 'client', filesOf(row)),
    ...addSecureClientUrls(settings),
  };
}

/** False if some certificate cannot be signed. */
export function supplyMembers(draft: Draft, authorities: Authorities): boolean {
  return managedRows(draft.cluster).every((row) => supplyFor(draft, row, authorities));
}

function supplyFor(draft: Draft, row: HostRow, authorities: Authorities): boolean {
  const settings = { ...settingsOf(row), ...changesToOfferTls(row) };
  return supplyMember(draft, row.name, { files: filesOf(row), settings }, authorities);
}

/** The first round. A member dials an https peer only if it has loaded a certificate, so all do before any is one. */
export function loadPeerCertificates(draft: Draft): void {
  if (draft.cluster.members.length === 1) return;
  const changes = (row: HostRow): Settings => certificateSettings(settingsOf(row), 'peer', filesOf(row));
  // It has the settings that its host had before this round.
  if (managedRows(draft.cluster).some((row) => Object.keys(changes(row)).length > 0)) {
    inTurn(draft, changes, 'so that it can dial peers over TLS');
    removeTemporaryVoter(draft, 'it has no certificate, so it could not dial peers over TLS');
  }
}

/**
 * The second round. From a member's restart until its URL in the list is changed, its peers cannot dial it. It dials
 * them, which carries raft's messages both ways. So one member is finished before the next is begun.
 */
export function offerTls(draft: Draft): void {
  inTurn(draft, changesToOfferTls, 'to use TLS with its peers, and to offer it to clients beside plain HTTP');
}

/** The third round. */
export function closePlainHttp(draft: Draft): void {
  inTurn(draft, (row) => dropPlainClientUrls(settingsOf(row)), 'so that it takes no client without a certificate');
}

/** Takes back the first round. The files stay, as a later attempt can use them. */
export function unloadPeerCertificates(draft: Draft): void {
  const changes = (row: HostRow): Settings => {
    const own = Object.entries(certificateSettings({}, 'peer', filesOf(row)));
    const given = own.filter(([name, value]) => settingsOf(row)[name] === value).map(([name]) => name);
    return given.includes('peer-cert-file') ? Object.fromEntries(given.map((name) => [name, ''])) : {};
  };
  inTurn(draft, changes, 'enabling TLS is called off');
}

function inTurn(draft: Draft, changesOf: (row: HostRow) => Settings, reason: string): void {
  for (const host of inRestartOrder(draft, managedRows(draft.cluster))) {
    const changes = changesOf(rowOf(draft.cluster, host));
    if (Object.keys(changes).length === 0) continue;
    // It copies a member's settings, which must be those that the member runs with.
    addTemporaryVoterIfNeeded(draft, host);
    draft.add(editConfig, { host, renames: {}, changes }, reason);
    if (rowOf(draft.cluster, host).machine.etcd?.running) restartOne(draft, host, reason);
    updatePeerUrls(draft);
  }
}

/**
 * A member that the list has at an https URL, and whose config is from before TLS was enabled, gets TLS again. Taken
 * for a move, its old disk would turn the cluster back to plain HTTP.
 */
export function restoreLostTls(draft: Draft, hosts: string[]): void {
  const lost = managedRows(draft.cluster).filter(
    (row) =>
      hosts.includes(row.name) &&
      row.member.peerUrls.every(isSecure) &&
      listenersOn(settingsOf(row), 'peer').every(isPlain) &&
      row.verdict === 'moved' &&
      row.machine.etcd &&
      memberTlsFiles(row.machine.etcd),
  );
  for (const row of lost) {
    const authorities = authoritiesInUse(draft.cluster);
    if (!authorities?.signer) return;
    const offering = { ...settingsOf(row), ...changesToOfferTls(row) };
    const closing = othersTakePlainClients(draft.cluster, row) ? {} : dropPlainClientUrls(offering);
    // Files that its old config names are mended like any other member's.
    supplyFor(draft, row, authorities);
    const changes = { ...changesToOfferTls(row), ...closing };
    draft.add(editConfig, { host: row.name, renames: {}, changes }, 'its config is from before TLS was enabled');
  }
}

function othersTakePlainClients({ members }: Cluster, { member }: HostRow): boolean {
  return members.some((other) => other.id !== member?.id && other.clientUrls.some(isPlain));
}
