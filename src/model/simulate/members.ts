import type { HostRow, Row } from '../cluster/cluster.js';
import { type Cluster, interpret, managedRows, tally, voters } from '../cluster/cluster.js';
import { isPackageDefault } from '../cluster/data.js';
import type { ControllerFacts, HostFacts } from '../facts/facts.js';
import { type Answer, etcdOn, type Facts, hostFacts, type Member, present } from '../facts/facts.js';
import { clientUrlsOf, dataDirOf, listenersOf, peerUrlsOf, trustFileOf } from '../facts/settings.js';
import { hostPort, parseUrl } from '../facts/urls.js';
import { PRESUMED_VERSION } from '../releases/table.js';
import type { Daemon } from '../tls/daemons.js';
import { ETCD, leafAt, loaded, memberDaemon } from '../tls/daemons.js';
import { accepts, daysFrom, inDate, shakeHands } from '../tls/trust.js';
import { entryAt } from '../words.js';

// What etcd does in answer to a step. Each function changes `facts`, a copy; `before` is the cluster as it was.

const CONTROLLER_CERT_DAYS = 365;

export function setMembers(facts: Facts, before: Cluster, members: Member[]): void {
  const ours = (answer: Answer): boolean => isOf(before, answer);
  facts.answers = facts.answers.filter((answer) => !ours(answer) || members.some(({ id }) => id === answer.memberId));
  for (const answer of facts.answers.filter(ours)) answer.members = members;
  settle(facts, before);
}

export function changeMember(facts: Facts, before: Cluster, id: string, change: Partial<Member>): void {
  setMembers(
    facts,
    before,
    before.members.map((member) => (member.id === id ? { ...member, ...change } : member)),
  );
}

/** The member's process starts, and answers if its certificates let it. */
export function bringUp(facts: Facts, before: Cluster, host: string, member: Member): void {
  const machine = hostFacts(facts, host);
  const etcd = etcdOn(facts, host);
  const dir = dataDirOf(etcd.settings);
  machine.disks[dir] = {
    freeBytes: machine.disks[dir]?.freeBytes ?? 0,
    used: true,
    memberId: member.id,
    clusterId: before.id,
  };
  etcd.running = true;
  if (facts.controller) startUnderController(facts, facts.controller, machine);
  for (const port of peerUrlsOf(etcd.settings).map(parseUrl).map(hostPort)) {
    for (const other of facts.hosts) if (other.reach[port] === 'refused') other.reach[port] = 'open';
  }
  delete etcd.liveSettings;
  delete etcd.configFileNewer;
  etcd.silence = { kind: 'tls', message: 'its certificates are not accepted' };
  delete machine.owed[ETCD];
  if (!certificatesWork(facts, before, host)) return;
  delete etcd.silence;
  wakeWaiting(facts, before, host);
  answerAs(facts, before, host, {
    ...member,
    name: member.name || (etcd.settings.name ?? host),
    clientUrls: clientUrlsOf(etcd.settings),
  });
}

/** A member that was started without quorum serves nothing until there is one. */
function wakeWaiting(facts: Facts, before: Cluster, except: string): void {
  const newcomer = memberDaemon(hostFacts(facts, except));
  // One that is owed a restart votes all the same, if the settings and CAs that it has loaded will do.
  const worksAsItRuns = (name: string): boolean => {
    const machine = hostFacts(facts, name);
    if (!machine.owed[ETCD]) return true;
    return !machine.etcd?.liveSettings && shakeHands({ ...before, facts }, newcomer, memberDaemon(machine));
  };
  for (const { name, machine, member, answer } of before.quorum ? [] : managedRows(before)) {
    const waiting = name !== except && machine.etcd?.running && !answer;
    if (waiting && worksAsItRuns(name) && ownCertificatesWork(facts, name)) answerAs(facts, before, name, member);
  }
}

/** A member that was silent because of its certificates answers as soon as they are right. */
export function reviveIfMended(facts: Facts, before: Cluster, host: string): void {
  const machine = hostFacts(facts, host);
  const row = managedRows(before).find(({ name }) => name === host);
  if (!row || !machine.etcd?.running || !certificatesWork(facts, before, host)) return;
  const wasBroken = !certificatesWork(before.facts, before, host) && !row.up;
  const reachesAnew = (other: HostRow): boolean =>
    other.machine.etcd?.running === true &&
    !shakeHands(before, memberDaemon(row.machine), memberDaemon(other.machine)) &&
    shakeHands({ ...before, facts }, memberDaemon(machine), memberDaemon(other.machine));
  const rejoins = !before.quorum && managedRows(before).some(reachesAnew);
  if (!wasBroken && !rejoins) return;
  delete machine.etcd.silence;
  if (rejoins) wakeWaiting(facts, before, host);
  answerAs(facts, before, host, row.member);
}

export function answerAs(facts: Facts, before: Cluster, host: string | null, member: Member): void {
  const like =
    before.rows.find((row) => row.member?.id === member.id && row.answer) ?? before.rows.find((row) => row.answer);
  const machine = host === null ? undefined : hostFacts(facts, host);
  const zero = { raftTerm: 0, raftIndex: 0, revision: 2, dbBytes: 0, dbBytesInUse: 0, alarms: [] };
  facts.answers = facts.answers.filter((answer) => answer.memberId !== member.id || !isOf(before, answer));
  facts.answers.push({
    ...(like?.answer ?? zero),
    // Without quorum it has nobody to catch up with.
    ...(!before.quorum && like?.member?.id !== member.id && machine?.appliedIndex
      ? { raftIndex: machine.appliedIndex }
      : {}),
    host,
    clusterId: present(before.id, 'cluster ID'),
    memberId: member.id,
    version:
      (machine && entryAt(machine.programs, machine.etcd?.binary)) ??
      like?.answer?.version ??
      before.version ??
      PRESUMED_VERSION,
    readable: before.quorum,
    presumed: !before.listed || undefined,
  });
  // It was down when the ports were probed. Without these results, no member could count as dead any more.
  if (machine) for (const other of facts.hosts) machine.reach = { ...other.reach, ...machine.reach };
  changeMember(facts, before, member.id, member);
}

export function takeDown(facts: Facts, before: Cluster, host: string): void {
  const machine = hostFacts(facts, host);
  const ports = machine.etcd?.running ? listenersOf(machine.etcd.settings).map((url) => url.port) : [];
  machine.listening = machine.listening.filter(({ port }) => !ports.includes(port));
  if (machine.etcd) Object.assign(machine.etcd, { running: false, silence: undefined });
  delete machine.owed[ETCD];
  // Only the running process showed that its database is empty.
  const disk = machine.etcd && machine.disks[dataDirOf(machine.etcd.settings)];
  if (disk && isPackageDefault(facts, machine)) disk.content = 'empty';
  facts.answers = facts.answers.filter((answer) => answer.host !== host);
  // A member without SSH is asked through one that has it.
  const askable = facts.answers.some((answer) => answer.host !== null && isOf(before, answer));
  if (!askable) facts.answers = facts.answers.filter((answer) => answer.host !== null);
  const urls = before.rows.find((row) => row.host?.name === host)?.member?.peerUrls ?? [];
  for (const other of facts.hosts) for (const url of urls) other.reach[hostPort(parseUrl(url))] = 'refused';
  settle(facts, before);
}

function isOf({ id, packageDefaults }: Cluster, answer: Answer): boolean {
  return answer.clusterId === id && !packageDefaults.some((host) => host === answer.host);
}

/** A controller issues new certificates as it starts, and its API may come back with it. */
function startUnderController(facts: Facts, controller: ControllerFacts, machine: HostFacts): void {
  if (controller.silence) controller.silence.mayEnd = true;
  for (const { cert } of memberDaemon(machine).leaves) {
    const [old, file] = [leafAt(facts, machine, cert), machine.pki[cert]];
    if (!old || !file) continue;
    const fingerprint = `renewed:${machine.name}:${cert}`;
    facts.certificates[fingerprint] = { ...old, fingerprint, notAfter: daysFrom(facts.now, CONTROLLER_CERT_DAYS) };
    machine.pki[cert] = { ...file, certs: [fingerprint] };
  }
}

/** Where there is quorum, a member must also be able to talk to one that serves. */
function certificatesWork(facts: Facts, before: Cluster, host: string): boolean {
  const daemonOn = (name: string): Daemon => memberDaemon(hostFacts(facts, name));
  const serving = before.quorum ? managedRows(before).filter((row) => row.up && row.name !== host) : [];
  const heard =
    serving.length === 0 ||
    serving.some(({ name }) => shakeHands({ ...before, facts }, daemonOn(host), daemonOn(name)));
  return heard && ownCertificatesWork(facts, host);
}

/** Whether enough of the voters that answer can talk to one of them. A voter whose files cannot be seen is taken to. */
function majorityCanTalk(cluster: Cluster): boolean {
  const up = voters(cluster).filter((row) => row.up);
  const talk = ({ machine: a }: Row, { machine: b }: Row): boolean =>
    a === b || !a?.etcd || !b?.etcd || shakeHands(cluster, memberDaemon(a), memberDaemon(b));
  return up.some((leader) => up.filter((row) => talk(leader, row)).length >= tally(cluster).needed);
}

function ownCertificatesWork(facts: Facts, host: string): boolean {
  const daemon = memberDaemon(hostFacts(facts, host));
  return daemon.leaves.every((leaf) => {
    const certificate = leafAt(facts, daemon.machine, leaf.cert);
    const file = leaf.use === 'peer' ? trustFileOf(daemon.machine.etcd?.settings ?? {}, 'peer') : undefined;
    if (daemon.machine.pki[leaf.key]?.keyId !== certificate?.keyId) return false;
    return file ? accepts(facts, loaded(daemon, file), certificate) : inDate(facts, certificate);
  });
}

/** Quorum comes and goes with the majority. A majority without quorum is mended only if certificates kept it apart. */
function settle(facts: Facts, before: Cluster): void {
  const after = interpret(before.desired, facts);
  const ours = after.answers;
  const majority = tally(after).survives >= 0;
  const gained = majority && (before.quorum ? !after.quorum : !majorityCanTalk(before) && majorityCanTalk(after));
  const voting = after.rows.filter((row) => row.up && row.member && !row.member.learner);
  const leader = voting.find((row) => row.leader) ?? voting.find((row) => row.host?.wanted) ?? voting[0];
  for (const answer of ours) {
    if (!majority || gained) answer.readable = majority;
    answer.leaderId = majority ? leader?.member?.id : undefined;
  }
}
