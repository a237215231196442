import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { binarySource } from '../../model/checks/joiner.js';
import type { Blueprint } from '../../model/cluster/blueprint.js';
import { type Cluster, type HostRow, managedRows, rowOf } from '../../model/cluster/cluster.js';
import { dataOf } from '../../model/cluster/data.js';
import { tuningLost } from '../../model/cluster/own-setup.js';
import type { PkiFile } from '../../model/facts/facts.js';
import { STATE_DIR } from '../../model/facts/intent.js';
import { dataDirOf, trustFilesOf } from '../../model/facts/settings.js';
import { type Finding, warning } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { certsIn, ETCD, keyBeside, memberDaemon, sharedFiles } from '../../model/tls/daemons.js';
import type { Need } from '../../model/tls/leaves.js';
import { leafProblem } from '../../model/tls/leaves.js';
import { issuers } from '../../model/tls/trust.js';
import { listed, unique } from '../../model/words.js';
import { copyBinaries } from '../../steps/copy-binaries.js';
import { copyFiles } from '../../steps/copy-files.js';
import { prepareHost } from '../../steps/prepare-host.js';
import { rehearseMember } from '../../steps/rehearse-member.js';
import { storeCa } from '../../steps/store-ca.js';
import { writeConfig } from '../../steps/write-config.js';
import { canSign, issue, renewDays } from '../certificates/issue.js';
import type { Draft } from '../draft.js';
import { clearOn } from '../intents.js';
import { clearHost, stopIfArmed } from '../remove/clear-host.js';
import { joinerEdit } from './edit.js';
import { openFirewall } from './firewall.js';
import { copyHelpers } from './helpers.js';
import { nameNotInInventory } from './naming.js';
import { pathsToMake } from './paths.js';

/** Everything that a joiner needs before it is added, so that nothing can fail in between but its start. */
export function stage(draft: Draft, row: HostRow, blueprint: Blueprint): boolean {
  if (!stageAndRehearse(draft, row, blueprint)) return false;
  const host = row.name;
  const from = blueprint.template.name;
  const reason = reasonFor(row);
  clearHost(draft, host, reason);
  // With this cluster's data on the host, the intent of a rebuild there would read as one that has got that far.
  for (const { holder, intent, standing } of draft.cluster.held) {
    if (holder === host && intent.kind === 'rebuild' && standing === 'leftover')
      clearOn(draft, intent, [host], 'it is a leftover, and the host is to join this cluster');
  }
  // A member that served during its rehearsal has kept its own until now.
  const trust = trustToCopy(rowOf(draft.cluster, host), blueprint).map((path): [string, string] => [path, path]);
  if (trust.length > 0) draft.add(copyFiles, { host, from, files: trust }, SAME_ON_ALL);

  draft.report(...tuningFindings(row, blueprint));
  draft.add(writeConfig, { host, from, ...joinerEdit(draft.cluster, blueprint) }, reason);
  draft.report(...nameNotInInventory(draft.cluster, row, blueprint));
  return true;
}

/**
 * Gives a host all but its unit and settings, and starts a copy of those. Its own unit, settings and data are left as
 * they are, so this can come before its old member is removed. It is done once, unless the plan changes its terms.
 */
export function stageAndRehearse(draft: Draft, row: HostRow, blueprint: Blueprint): boolean {
  const { name: host, machine } = row;
  const proves = termsOf(draft.cluster, blueprint);
  if (machine.rehearsed === proves) return true;
  const reason = reasonFor(row);
  // A unit that keeps failing for want of a file would start once it has that, empty and under its old ID.
  const holdsData = dataOf(draft.cluster.facts, machine) !== undefined;
  const harmless = row.up || draft.cluster.packageDefaults.includes(host) || (holdsData && !machine.etcd?.running);
  if (!harmless) stopIfArmed(draft, host, reason, { staging: true });
  openFirewall(draft, row, blueprint);
  if (!giveFiles(draft, rowOf(draft.cluster, host), blueprint, reason)) return false;
  const params = { host, from: blueprint.template.name, ...joinerEdit(draft.cluster, blueprint), proves };
  draft.add(
    rehearseMember,
    params,
    `it must be able to start before ${row.member ? 'its member is touched' : 'it is added'}`,
  );
  return true;
}

function tuningFindings({ name, machine }: HostRow, { template, layout, settings }: Blueprint): Finding[] {
  const lost = tuningLost(machine, layout, settings);
  if (lost.length === 0) return [];
  const message = `It gets a config modelled on ${template.name}, and so loses its own ${listed(lost)}`;
  return [warning('tuning-replaced', name, message, `To keep that, declare it for ${name} under etcd_settings.`)];
}

const SAME_ON_ALL = 'all members have the same';

function reasonFor({ verdict, detail }: HostRow): string {
  return verdict === 'new' ? 'it is wanted, and not a member' : detail || 'it is to join again';
}

/** What a rehearsal depends on: the model, the joiner's identity, and the CAs. */
function termsOf(cluster: Cluster, { template, changes, settings }: Blueprint): string {
  const trust = trustFilesOf(settings).map((path) => certsIn(template.machine, path));
  const terms = JSON.stringify([template.name, changes, trust, issuers(cluster)]);
  return createHash('sha256').update(terms).digest('hex');
}

/** The user, the directories, the program and the certificates. */
function giveFiles(draft: Draft, row: HostRow, blueprint: Blueprint, reason: string): boolean {
  const { cluster } = draft;
  const { name: host, machine } = row;
  const { template, layout, settings } = blueprint;
  const from = template.name;
  const files = [
    ...layout.files.map((file) => file.path),
    ...trustFilesOf(settings),
    ...blueprint.needs.map((need) => need.key),
  ];
  const dirs = unique(files.map((path) => posix.dirname(path))).map((dir): [string, string] => [dir, dir]);
  const owned = [
    ...layout.files,
    ...[...trustFilesOf(layout.settings), ...memberDaemon(template.machine).leaves.map((leaf) => leaf.key)].map(
      (path) => template.machine.pki[path],
    ),
  ];
  const owners = unique([layout.user, ...owned.map((file) => file?.owner)]);
  dirs.push([dataDirOf(settings), dataDirOf(layout.settings)], ...pathsToMake(blueprint));
  const home = layout.paths?.find((path) => path === layout.host?.home);
  draft.add(prepareHost, { host, from, owners, dirs, home, adopt: filesToAdopt(row, blueprint) }, reason);

  const source =
    layout.binary && !(layout.binary in machine.programs) ? binarySource(cluster, row, blueprint) : undefined;
  if (layout.binary && source?.machine.etcd?.binary) {
    draft.add(
      copyBinaries,
      { host, from: source.name, source: source.machine.etcd.binary, path: layout.binary },
      'it has no etcd',
    );
  }
  const copies = filesToCopy(cluster, row, blueprint).map((path): [string, string] => [path, path]);
  if (copies.length > 0) draft.add(copyFiles, { host, from, files: copies }, SAME_ON_ALL);
  copyHelpers(draft, row, blueprint);
  for (const ca of ownCas(cluster, row))
    draft.add(storeCa, { host, ca }, 'each member holds the key of a CA that quorate made');
  return issue(draft, host, ETCD, dueCertificates(cluster, row, blueprint), 'its own, for its name and address');
}

/** Valid certificates that are already there are used as they are. Spare ones are no reason for a new CA. */
export function dueCertificates(cluster: Cluster, { machine }: HostRow, { needs }: Blueprint): Need[] {
  return needs.filter((need) => {
    const signable = canSign(cluster, need);
    return (
      (signable || !need.uses.includes('spare')) &&
      leafProblem(cluster, machine, need, signable ? renewDays(cluster) : 0)
    );
  });
}

/** Files that the joiner already has, under another owner than the member's. */
function filesToAdopt(
  { machine }: HostRow,
  { template, settings, needs }: Blueprint,
): (Pick<PkiFile, 'owner' | 'mode'> & { path: string })[] {
  const pairs = [
    ...trustFilesOf(settings).map((path) => [path, path]),
    ...needs.flatMap(({ cert, key, like }) => [
      [cert, like?.cert],
      [key, like?.key],
    ]),
  ];
  return pairs.flatMap(([path = '', like = '']) => {
    const [ours, theirs] = [machine.pki[path], template.machine.pki[like]];
    const differs = ours && theirs && ours.owner !== theirs.owner && !sharedFiles(machine).includes(path);
    return differs ? [{ path, owner: theirs.owner, mode: theirs.mode }] : [];
  });
}

function trustToCopy({ machine }: HostRow, { template, settings }: Blueprint): string[] {
  return trustFilesOf(settings).filter((path) => {
    const [ours, theirs] = [certsIn(machine, path), certsIn(template.machine, path)];
    return ours.join() !== theirs.join() && !(ours.length > 0 && sharedFiles(machine).includes(path));
  });
}

/** The trusted CAs, other files that the settings name, and the CA key if the installer puts it on every member. */
function filesToCopy(cluster: Cluster, row: HostRow, blueprint: Blueprint): string[] {
  const { machine, name } = row;
  const { template, settings } = blueprint;
  const trust = trustToCopy(row, blueprint).filter((path) => !row.up || certsIn(machine, path).length === 0);
  const named = Object.entries(settings).flatMap(([setting, value]) =>
    /crl-file$|^auth-token$/.test(setting) ? (value.match(/\/[^,]+/g) ?? []) : [],
  );
  const members = managedRows(cluster).filter((row) => row.name !== name);
  // Members that are all masters have the key of Kubernetes' own CA for that reason, and a joiner has no use for it.
  const keys = trustFilesOf(settings)
    .filter((path) => !sharedFiles(template.machine).includes(path))
    .flatMap(keyBeside)
    .filter(
      (path) =>
        members.length > 1 &&
        members.every((row) => cluster.facts.caKeys.some((key) => key.host === row.name && key.path === path)),
    )
    .filter((path) => mayHoldKey(cluster, name) && machine.pki[path]?.keyId !== template.machine.pki[path]?.keyId);
  return unique([...trust, ...named, ...keys]);
}

function mayHoldKey({ desired }: Cluster, host: string): boolean {
  return desired.vars.etcd_ca_hosts?.includes(host) ?? true;
}

function ownCas(cluster: Cluster, { name }: HostRow): string[] {
  const { caKeys, certificates } = cluster.facts;
  const inUse = unique([...issuers(cluster), caChange(cluster)?.incoming]);
  const made = inUse.filter(
    (ca) =>
      certificates[ca]?.commonName.startsWith('quorate-') &&
      caKeys.some((key) => key.ca === ca && key.path.startsWith(STATE_DIR)),
  );
  return mayHoldKey(cluster, name)
    ? made.filter((ca) => !caKeys.some((key) => key.ca === ca && key.host === name))
    : [];
}
