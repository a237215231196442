// What each kind of step does to the hosts. This follows the steps' `run`, and never their `simulate`.
import {
  changeMember,
  commit,
  disarm,
  force,
  newCluster,
  peerUrlOf,
  quorumOf,
  settle,
  start,
  stop,
  votesIn,
} from './etcd.js';
import type { Inventory } from './inventory.js';
import { reach } from './look.js';
import { minor } from './releases.js';
import { ROLLING_STEPS } from './rolling.js';
import { Failure } from './story.js';
import { certificatesIn, issue, masterIsServed, newCa, putCertificates, putKey, restartMaster } from './tls.js';
import {
  type Host,
  hasSsh,
  type Member,
  majorityOf,
  type Quorum,
  STATE_DIR,
  setAside,
  votersOf,
  type World,
} from './world.js';

/** One apply. */
export interface Run {
  world: World;
  inventory: Inventory;
  /** The cluster that the plan is about, as of this step. */
  clusterId?: string;
  /** The CAs that this run has made, by the names that stand for them in the plan. */
  cas: Map<string, string>;
  /** Its intents are written as release 0.1.0 wrote them. */
  unstamped?: boolean;
  /** It is killed in the middle of this step. Steps that change one thing are then whole all the same. */
  killed?: boolean;
}

/** A step has failed as the real one would, with the real one's advice. */
export class StepError extends Error {
  constructor(
    message: string,
    readonly fix = 'Run `quorate status` to see what changed, then run the same command again.',
  ) {
    super(message);
  }
}

/** The two sides of a forced cluster have one ID. quorate talks to the side that it can reach. */
export function quorumFor({ world, inventory, clusterId }: Run): Quorum | undefined {
  const sides = world.quorums.filter(({ leader }) => leader.data.clusterId === clusterId);
  return (
    sides.find(({ services }) => services.some(({ host }) => inventory.reaches(host))) ??
    sides.find(({ services }) => services.some(({ host }) => inventory.has(host)))
  );
}

function leading(run: Run): Quorum {
  const quorum = quorumFor(run);
  if (!quorum) throw new StepError('no member says that it is the leader');
  return quorum;
}

function listOf(run: Run): Member[] {
  return leading(run).leader.data.log.members;
}

function memberOn(run: Run, host: Host): Member | undefined {
  const members = listOf(run);
  const byId = members.find(({ id }) => id === host.etcd.data?.memberId);
  return byId ?? members.find(({ peerUrls }) => peerUrls[0].endsWith(`//${host.ip}:2380`));
}

function addMember(run: Run, peerUrls: string[], learner: boolean): void {
  const quorum = leading(run);
  const { log } = quorum.leader.data;
  if (log.members.some((member) => member.peerUrls[0] === peerUrls[0])) return;
  const up = quorum.services.filter((service) => votesIn(service, log));
  if (up.length < votersOf(log).length) throw new StepError('unhealthy cluster');
  if (learner && log.members.some((member) => member.learner)) throw new StepError('too many learner members');
  const member = { id: run.world.newId('a'), name: '', peerUrls, clientUrls: [], learner };
  commit(run.world, quorum, { members: [...log.members, member] });
}

/** etcd's own guard is blind to a dead peer for a minute, so it is not counted on. */
function removeMember(run: Run, member: Member): void {
  const quorum = leading(run);
  const { log } = quorum.leader.data;
  if (!member.learner && votersOf(log).length === 1) throw new StepError('not enough started members');
  const leaving = quorum.services.find(({ data }) => data.memberId === member.id);
  commit(run.world, quorum, {
    members: log.members.filter((each) => each !== member),
    removed: [...log.removed, member.id],
  });
  if (leaving) stop(leaving);
}

function promote(run: Run, service): void {
  const quorum = leading(run);
  if (!quorum.services.includes(service))
    throw new StepError('can only promote a learner which is in sync', 'If it is cut off, open the peer port.');
  changeMember(run.world, quorum, service.data.memberId, { learner: false });
}

function stopAndDisable(service): void {
  service.enabled = false;
  stop(service);
}

/** Starts a host's etcd, and says whether it then serves in the plan's cluster. */
function comesUp(run: Run, service): boolean {
  service.enabled = true;
  start(run.world, service);
  settle(run.world);
  return quorumOf(run.world, service)?.leader.data.clusterId === run.clusterId;
}

function expectsQuorum({ voters }): boolean {
  return voters === undefined || voters.up >= voters.needed;
}

/** Notes that a running process needs a restart, with the certificates that it holds until then. */
function owe(host: Host, service: string, files: string[]): void {
  if (service === 'etcd' ? !host.etcd.process : !host.master) return;
  const held = Object.fromEntries(files.map((path) => [path, certificatesIn(host, path)]));
  host.owed[service] = { ...held, ...host.owed[service] };
}

function edited(settings: Record<string, string>, { renames, changes }): Record<string, string> {
  const rename = (value: string) => renames[value] ?? value.replace(/\d+(\.\d+){3}/g, (ip) => renames[ip] ?? ip);
  return { ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, rename(value)])), ...changes };
}

function caOf(run: Run, name: string): string {
  return run.cas.get(name) ?? name;
}

function storeCa(run: Run, host: Host, { ca: name, paths }): void {
  const ca = caOf(run, name);
  const stem = `${STATE_DIR}/ca/${run.world.certificates[ca].commonName}`;
  const { cert, key } = paths ?? { cert: `${stem}.crt`, key: `${stem}.key` };
  if (cert) putCertificates(host, cert, [ca]);
  putKey(host, key, ca);
}

function intentPath({ kind, host, scope }): string {
  const about = host ?? scope;
  return `${STATE_DIR}/intents/${about ? `${kind}-${about}` : kind}.json`;
}

function holders(run: Run, names: string[]): Host[] {
  return (run.killed ? names.slice(0, 1) : names).map((name) => reached(run, name));
}

function reached({ world }: Run, name: string): Host {
  const host = world.host(name);
  if (!hasSsh(host)) throw new Failure('a step is planned on a host that had no SSH', name);
  return host;
}

function needsData(host: Host) {
  if (!host.etcd.data) throw new StepError(`${host.name}: there is no database`);
  return host.etcd.data;
}

const nothing = () => {};

const STEPS: Record<string, (run: Run, host: Host, params, step) => void> = {
  'prepare-host': nothing,
  'borrow-binary': nothing,
  'open-ports': nothing,
  'try-handshakes': nothing,
  // It starts a copy that cannot become a member, and the real start that follows is judged.
  'rehearse-member': nothing,
  'discard-rehearsal': nothing,
  'defragment-member': nothing,
  'compact-history': (run) => void leading(run),
  'save-snapshot': (_, host) => void needsData(host),
  'add-member': (run, _, { peerUrls, learner }) => addMember(run, peerUrls, learner),
  'promote-member': (run, host) => promote(run, host.etcd),
  'stop-member': (_, host) => stopAndDisable(host.etcd),
  'fence-member': (_, host) => stopAndDisable(host.etcd),
  'store-ca': storeCa,

  'write-ca-directory'(run, host, { authority }) {
    const paths = { cert: '/etc/etcd/ca/ca.crt', key: '/etc/etcd/ca/ca.key' };
    if (authority) storeCa(run, host, { ca: authority.ca, paths });
  },

  'download-snapshot'({ world, inventory: { owner } }, host) {
    world.backups[owner] = { owner, log: needsData(host).log };
  },

  'remove-member'(run, host, { id }, { host: name }) {
    // A member that the plan itself adds has no ID in it. The temporary voter has no host either.
    const added = () => (host ? memberOn(run, host) : listOf(run).find((each) => each.peerUrls[0].endsWith(':12380')));
    const member = id.startsWith('?') ? added() : listOf(run).find((each) => each.id === id);
    const temporary = member?.peerUrls[0].endsWith(':12380');
    if (member && !name && !temporary && reach(run.world, leading(run).leader.host, member.peerUrls[0]) === 'open') {
      throw new StepError(`${member.name} has come back since the plan was made`);
    }
    if (member) removeMember(run, member);
  },

  'update-member'(run, host, { peerUrls }) {
    const member = memberOn(run, host);
    if (!member) throw new StepError('member not found');
    changeMember(run.world, leading(run), member.id, { peerUrls });
  },

  'start-member'(run, host, { afresh }, step) {
    const member = quorumFor(run) && memberOn(run, host);
    if (afresh) stop(host.etcd);
    if (comesUp(run, host.etcd) || !expectsQuorum(step)) return;
    if (!member || (!member.learner && member.name !== '')) {
      const fix = `Mend what the log shows and run again, or rebuild the member: quorate apply replace -e member=${host.name}`;
      throw new StepError(`${host.name}: etcd did not come up`, fix);
    }
    removeMember(run, memberOn(run, host));
    stopAndDisable(host.etcd);
    setAside(host.etcd);
    throw new StepError(`${host.name}: etcd did not join`, `Mend the cause on ${host.name}, then run again.`);
  },

  'restart-member'(run, host, _, { voters }) {
    const { enabled } = host.etcd;
    stop(host.etcd);
    settle(run.world);
    const back = comesUp(run, host.etcd);
    host.etcd.enabled = enabled;
    if (back || voters.up + 1 < voters.needed) return;
    throw new StepError(`${host.name}: etcd did not come back`, `Mend the cause on ${host.name}, then run again.`);
  },

  'set-aside-data'(_, host) {
    if (host.etcd.process) throw new Failure('data is set aside under a running etcd', host.name);
    setAside(host.etcd);
  },

  'force-new-cluster'({ world }, host) {
    needsData(host);
    if (host.etcd.process) throw new StepError(`${host.name}: the database is locked`);
    force(world, host.etcd);
  },

  'found-cluster'(run, host) {
    const { etcd } = host;
    if (!etcd.unit) throw new StepError(`${host.name}: there is no etcd.service`);
    const { settings } = etcd.unit;
    if (!etcd.data && settings['initial-cluster-state'] === 'new' && !settings['initial-cluster'].includes(',')) {
      etcd.data = newCluster(run.world, etcd, run.inventory.owner);
      run.world.foundings.set(settings['initial-cluster-token'], { ...etcd.data });
    }
    run.clusterId = etcd.data?.clusterId;
    if (comesUp(run, etcd) && etcd.data) return;
    throw new StepError(`${host.name}: etcd did not come up`, 'Mend what the log shows, and run again.');
  },

  'unpack-snapshot'({ world, inventory }, host) {
    host.unpacked = world.backups[inventory.owner];
  },

  'discard-unpacked'(_, host) {
    host.unpacked = undefined;
  },

  'install-restored-data'(run, host) {
    if (!host.unpacked || host.etcd.data) throw new StepError(`${host.name}: could not move the restored data`);
    host.etcd.data = newCluster(run.world, host.etcd, run.inventory.owner, host.unpacked.log);
    host.unpacked = undefined;
    run.clusterId = host.etcd.data.clusterId;
  },

  'disarm-alarm'(run, _, { alarm = 'NOSPACE', memberIds }) {
    disarm(run.world, leading(run), alarm, memberIds);
  },

  'start-temporary-voter'(run, host, { peerUrl, clientUrl, initialCluster, trust }) {
    const { unit } = host.etcd;
    const bundle = `${STATE_DIR}/quorate-temporary.crt`;
    const cas = [...trust.map((ca) => caOf(run, ca)), ...certificatesIn(host, unit.settings['trusted-ca-file'])];
    putCertificates(host, bundle, cas);
    const settings = {
      name: 'quorate-temporary',
      'cert-file': unit.settings['cert-file'],
      'peer-cert-file': unit.settings['peer-cert-file'],
      'peer-trusted-ca-file': bundle,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'advertise-client-urls': clientUrl,
      'initial-cluster': initialCluster,
      'initial-cluster-state': 'existing',
    };
    host.temporary.unit = { ...unit, settings };
    const learner = !run.world.version.startsWith('3.3');
    addMember(run, [peerUrl], learner);
    if (run.killed) return;
    if (!comesUp(run, host.temporary)) {
      const fix = 'Mend the cause and run again, which first removes it; or leave out etcd_temporary_voter.';
      throw new StepError(`${host.name}: the temporary voter did not come up`, fix);
    }
    if (learner) promote(run, host.temporary);
  },

  'stop-temporary-voter'(_, host) {
    stopAndDisable(host.temporary);
    setAside(host.temporary);
    host.temporary.unit = undefined;
    delete host.pki[`${STATE_DIR}/quorate-temporary.crt`];
  },

  'write-intent'(run, _, { hosts, intent }) {
    const { clusterId, service, operator, time, ...bare } = intent;
    const stamp = { clusterId: run.clusterId ?? null, operator: 'operator@example', time: run.world.now() };
    for (const host of holders(run, hosts)) {
      const stamped = { ...bare, ...stamp, ...(host.etcd.unit && { service: 'etcd.service' }) };
      host.intents[intentPath(intent)] = run.unstamped ? bare : stamped;
    }
  },

  'clear-intent'(run, _, { hosts, intent }) {
    for (const host of holders(run, hosts)) delete host.intents[intentPath(intent)];
  },

  'set-aside-note'(_, host, { path }) {
    delete host.intents[path];
  },

  'write-layout'(_, host, { binary, settings }) {
    host.etcd.unit = { binary, envFile: '/etc/etcd/etcd.env', settings };
  },

  'write-config'(run, host, params) {
    const { unit } = reached(run, params.from).etcd;
    host.etcd.unit = { ...unit, settings: edited(unit.settings, params) };
  },

  'edit-config'(_, host, params) {
    owe(host, 'etcd', []);
    host.etcd.unit = { ...host.etcd.unit, settings: edited(host.etcd.unit.settings, params) };
  },

  'change-settings'(run, host, { changes }, step) {
    const { etcd } = host;
    const [unit, served] = [etcd.unit, quorumOf(run.world, etcd) !== undefined];
    STEPS['edit-config'](run, host, { renames: {}, changes }, step);
    if (run.killed) return;
    try {
      STEPS[served ? 'restart-member' : 'start-member'](run, host, { afresh: true }, step);
    } catch (error) {
      if (!(error instanceof StepError)) throw error;
      etcd.unit = unit;
      if (served) start(run.world, etcd);
      throw new StepError(error.message, `If a new value is the cause, correct etcd_settings. ${error.fix}`);
    }
  },

  // Its script goes on to the end even if the run is killed.
  'move-data'(run, host, params, step) {
    const { etcd } = host;
    const [unit, data, served] = [etcd.unit, needsData(host), quorumOf(run.world, etcd) !== undefined];
    stop(etcd);
    data.dir = params.changes['data-dir'];
    etcd.unit = { ...unit, settings: edited(unit.settings, params) };
    if (!served) return;
    try {
      STEPS['restart-member'](run, host, params, step);
    } catch (error) {
      if (!(error instanceof StepError)) throw error;
      if (run.killed) return;
      stop(etcd);
      etcd.unit = unit;
      data.dir = unit.settings['data-dir'];
      start(run.world, etcd);
      throw error;
    }
  },

  'copy-binaries'(run, host, { from, source, path }) {
    host.programs[path] = reached(run, from).programs[source];
  },

  'install-release'(_, host, { archive, path }) {
    owe(host, 'etcd', []);
    host.programs[path] = archive.version;
  },

  'start-downgrade'(run, _, { version }) {
    const quorum = leading(run);
    const { clusterMinor, downgrading } = quorum.leader.data.log;
    if (downgrading && clusterMinor === minor(version)) return;
    if (clusterMinor !== minor(version) + 1) throw new StepError('invalid downgrade target version');
    commit(run.world, quorum, { clusterMinor: minor(version), downgrading: true });
  },

  'end-downgrade'(run) {
    commit(run.world, leading(run), { downgrading: false });
  },

  'await-cluster-version'(run, _, { version }) {
    if (leading(run).leader.data.log.clusterMinor !== minor(version))
      throw new StepError('the cluster version has not changed');
  },

  'await-raft-snapshot'(_, host) {
    if (needsData(host).replaysV2) throw new StepError(`${host.name}: etcd has written no raft snapshot`);
  },

  'copy-files'(run, host, { from, files }) {
    for (const [source, path] of files) {
      const file = reached(run, from).pki[source];
      if (!file) throw new StepError(`${from}: ${source} is not there`, 'Put it back, and plan again.');
      host.pki[path] = file;
    }
  },

  'create-ca'(run, host, { commonName }) {
    const name = `planned:${commonName}`;
    run.cas.set(name, newCa(run.world, commonName));
    storeCa(run, host, { ca: name, paths: undefined });
  },

  'write-trust'(run, host, { services, files, add, drop }) {
    const [added, dropped] = [add, drop].map((cas) => cas.map((ca) => caOf(run, ca)));
    for (const service of services) owe(host, service, files);
    for (const path of files) {
      const kept = certificatesIn(host, path).filter((ca) => !dropped.includes(ca));
      putCertificates(host, path, [...added.filter((ca) => !kept.includes(ca)), ...kept]);
    }
  },

  'issue-certificates'(run, host, { service, orders }) {
    const members = (quorumFor(run)?.services ?? []).filter((each) => each === each.host.etcd);
    for (const { ca } of orders.filter(({ uses }) => uses.includes('peer') || uses.includes('client'))) {
      // The real step does not ask a member whose note of an owed restart shows that it would refuse.
      const wary = members.find(
        (each) =>
          run.inventory.reaches(each.host) &&
          peerUrlOf(each).startsWith('https:') &&
          !each.host.owed.etcd &&
          !each.process.trusts.includes(caOf(run, ca)),
      );
      if (!wary) continue;
      const fix = `If the trusted CA file on ${wary.host.name} was changed after etcd started, run \`quorate apply restart\`.`;
      throw new StepError(`${wary.host.name} does not accept a new certificate for ${host.name}`, fix);
    }
    if (service !== 'etcd')
      owe(
        host,
        service,
        orders.map((order) => order.cert),
      );
    for (const order of orders) issue(run.world, host, caOf(run, order.ca), order);
  },

  'edit-client'(_, host, { client, change }) {
    owe(host, client, []);
    host.master.endpoints = change.endpoints ?? host.master.endpoints;
  },

  'restart-client'({ world }, host) {
    restartMaster(host);
    if (masterIsServed(world, host)) return;
    const urls = world.quorums.flatMap(({ services }) =>
      services
        .filter(({ data }) => data.era.owner === 'ours')
        .map(({ process }) => process.settings['advertise-client-urls']),
    );
    const hint = host.master.endpoints.some((url) => urls.includes(url))
      ? ''
      : ` It names no member: point it at ${urls.join(', ')}.`;
    throw new StepError(
      `${host.name}: the master is not healthy`,
      `Mend the cause on ${host.name}, then run again.${hint}`,
    );
  },
};

export const PAUSING = [
  'restart-member',
  'change-settings',
  'move-data',
  'defragment-member',
  'run-in-turn',
  'reboot-host',
];

/**
 * The live guard stops before a restart if the plan counts on a quorum that is not as the plan has it. The real one
 * compares more, and before more steps, so a plan that is safe here does not lean on it.
 */
export function guard(run: Run, { kind, host: name, voters }): void {
  if (!PAUSING.includes(kind)) return;
  const { etcd } = run.world.host(name);
  const quorum = quorumFor(run);
  const counted = quorum ? quorum.services.includes(etcd) && votesIn(etcd, etcd.data.log) : etcd.process?.hadQuorum;
  const expected = voters.up + Number(counted === true);
  if (expected < voters.needed) return;
  const log = quorum?.leader.data.log;
  const up = quorum?.services.filter((service) => votesIn(service, log)).length;
  if (!quorum || up < expected || majorityOf(log) !== voters.needed) {
    throw new StepError('the cluster is no longer as planned');
  }
}

export function play(run: Run, step): void {
  const playStep = STEPS[step.kind] ?? ROLLING_STEPS[step.kind];
  if (!playStep) throw new Failure('the referee does not know a kind of step', step.kind);
  const onItsHost = step.host && step.kind !== 'remove-member';
  const host = onItsHost ? reached(run, step.host) : step.host && run.world.host(step.host);
  playStep(run, host, step.params, step);
}
