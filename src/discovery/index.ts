import { lookup } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { localAccess } from '../model/cluster/access.js';
import { type Cluster, hostRows, interpret } from '../model/cluster/cluster.js';
import { messageOf, QuorateError, Refusal } from '../model/errors.js';
import { likenessOf } from '../model/facts/certificate.js';
import type { Desired, DesiredHost } from '../model/facts/desired.js';
import { blankHost, type Facts, type HostFacts, hostFacts, underMaintenance } from '../model/facts/facts.js';
import { leafAt, memberDaemons } from '../model/tls/daemons.js';
import { unique } from '../model/words.js';
import { OWNERS } from '../owners/index.js';
import type { SharedLock } from '../owners/owner.js';
import { makeKeysAhead } from '../pki/new-keys.js';
import { Survey } from '../platforms/survey.js';
import { withToolsOf } from '../platforms/tools.js';
import { ConnectError } from '../remote/errors.js';
import { preloadEtcd } from '../remote/etcd.js';
import type { Fleet } from '../remote/fleet.js';
import { askEtcd, isAnswer } from './ask-etcd.js';
import { readCaFile } from './ca-file.js';
import { CertificateReader } from './certificates.js';
import { CrossChecks } from './cross-checks.js';
import { surveyDeclared } from './declared.js';
import { followUp } from './follow-up.js';
import { surveyHost } from './host.js';
import { surveyForKubeadm } from './kubeadm.js';
import { readOperatorFiles } from './operator-files.js';
import { askOtherEtcds } from './other-etcds.js';
import { surveyForRebuild } from './rebuild.js';
import { askClusterVersion, surveyProgram, surveyStores } from './releases.js';
import { noticeStaleTrust } from './stale-trust.js';
import { readState } from './state.js';
import { readStoredState } from './stored.js';

/** A playbook's read-only `unless` command, and a host to run it on. */
export interface Check {
  host: string;
  command: string;
  /** It runs one of etcd's tools. */
  usesTools?: boolean;
}

/** Hosts that are up have answered by then, so the wait for the others can be put to use. */
const HEAD_START_MS = 1000;
/** Long enough for an election, which must not be taken for a loss of quorum. */
const ELECTION_MS = 4000;

/** Looks at every host at once, and changes nothing. `onSurveyed` gets each host before its etcd is asked. */
export async function discover(
  desired: Desired,
  fleet: Fleet,
  checks: Check[] = [],
  lock?: SharedLock,
  onSurveyed?: (soFar: { facts: Facts; machine: HostFacts; survey: Survey }) => void,
): Promise<Facts> {
  const hosts = desired.hosts.map((host) => blankHost(host.name));
  const facts: Facts = { formatVersion: 1, now: '', hosts, answers: [], certificates: {}, caKeys: [] };
  const certificates = new CertificateReader();
  const surveys = new Map<string, Survey>();
  await readOperatorKey(desired, certificates);
  facts.operator = await readOperatorFiles(desired.vars);
  if (desired.vars.etcd_ca_file)
    facts.operator = { ...facts.operator, ca: await readCaFile(desired.vars.etcd_ca_file, certificates, facts) };

  const absorb = (survey: Survey, machine: HostFacts): void => {
    certificates.read(survey, machine);
    certificates.link(facts);
    for (const path of Object.keys(machine.pki)) fleet.remember(machine.name, path, survey.file(path)?.text ?? '');
  };
  const ask = async (machine: HostFacts): Promise<void> => {
    if (!machine.etcd?.running) return;
    const reply = await askEtcd(fleet, localAccess(facts, machine), machine.name);
    facts.answers = facts.answers.filter((answer) => answer.host !== machine.name);
    if (isAnswer(reply)) facts.answers.push(reply);
    if (isAnswer(reply) && machine.etcd.binary) machine.programs[machine.etcd.binary] ??= reply.version;
    machine.etcd.silence = isAnswer(reply) ? undefined : reply;
  };
  const visit = async (host: DesiredHost, machine: HostFacts): Promise<void> => {
    machine.knownAs = unique([fleet.connections.get(host.name)?.address]);
    if (host.vars.etcd_maintenance) return giveUpOn(facts, machine, underMaintenance(host.name));
    fleet.forget(host.name);
    const shell = await fleet.shell(host.name);
    machine.reachedAt = shell.reachedAt;
    const survey = new Survey(shell);
    // The etcd client takes a moment to load, which the host can use.
    await Promise.all([surveyHost(survey, host, machine), sleep(5).then(preloadEtcd)]);
    surveys.set(host.name, survey);
    readState(survey, machine, certificates);
    absorb(survey, machine);
    onSurveyed?.({ facts, machine, survey });
    for (const { command, usesTools } of checks.filter((check) => check.host === host.name)) {
      machine.checks[command] = (await shell.run(usesTools ? withToolsOf(machine.etcd, command) : command)).code === 0;
    }
    await Promise.all([ask(machine), askOtherEtcds(fleet, facts, machine)]);
  };
  const onEach = (work: (host: DesiredHost, machine: HostFacts) => Promise<void>): Promise<unknown> =>
    Promise.all(
      desired.hosts.map(async (host) => {
        const machine = hostFacts(facts, host.name);
        if (!machine.unreachable)
          await work(host, machine).catch((error) => giveUpOn(facts, machine, whyUnreachable(error)));
      }),
    );

  facts.now = new Date().toISOString();
  for (const each of OWNERS) facts.controller ??= await each.lookWithoutSsh?.(desired, facts, fleet, lock);
  if (facts.controller) return JSON.parse(JSON.stringify(facts));
  const crossChecks = new CrossChecks(fleet);
  const visits = onEach(visit);
  // What the final round needs of these, it waits for.
  const early = setInterval(() => crossChecks.run(interpret(desired, facts)).catch(() => {}), HEAD_START_MS);
  await visits.finally(() => clearInterval(early));
  await awaitElection(desired, facts, ask);
  await onEach(async (_, machine) => {
    const survey = surveys.get(machine.name);
    await Promise.all([
      readStoredState(survey, facts, machine),
      survey && noticeStaleTrust(survey, facts, machine, fleet),
    ]);
  });
  const cluster = interpret(desired, facts);
  const followUps = onEach(async (host, machine) => {
    const survey = surveys.get(host.name);
    if (!survey) return;
    await surveyForRebuild(survey, cluster, host, machine);
    await followUp(survey, cluster, host, machine);
    await surveyProgram(survey, cluster, machine);
    await surveyDeclared(await fleet.shell(host.name), cluster, host, machine);
    await surveyForKubeadm(survey, cluster, machine);
    absorb(survey, machine);
  });
  const checked = crossChecks.run(cluster);
  const issuer = lock && prepareToIssue(cluster);
  await Promise.all([checked, followUps, issuer]);
  // These depend on the programs of all the hosts, which are known only now.
  await onEach(async (_, machine) => {
    const survey = surveys.get(machine.name);
    if (survey) await surveyStores(survey, cluster, machine);
  });
  facts.clusterVersion = await askClusterVersion(cluster, fleet);
  for (const each of OWNERS) facts.controller ??= await each.look?.(cluster, fleet);

  // A member that was first asked from afar may have answered from its own host since.
  const local = facts.answers.filter((answer) => answer.host).map((answer) => answer.memberId);
  facts.answers = facts.answers
    .filter((answer) => answer.host || !local.includes(answer.memberId))
    .sort((a, b) => (`${a.host} ${a.memberId}` < `${b.host} ${b.memberId}` ? -1 : 1));
  return JSON.parse(JSON.stringify(facts));
}

/** An apply is likely to issue certificates for a host that has moved or is to join, so the wait for the hosts is put to use. */
async function prepareToIssue(cluster: Cluster): Promise<void> {
  if (cluster.rows.every((row) => row.verdict === 'healthy')) return;
  const [model] = memberDaemons(cluster);
  if (model && hostRows(cluster, 'moved', 'new').length > 0) {
    const leaves = unique(model.leaves.map(({ cert }) => leafAt(cluster.facts, model.machine, cert)));
    makeKeysAhead(leaves.flatMap((leaf) => likenessOf(leaf).keySpec ?? []));
  }
  await import('../pki/issue.js');
}

/** Asks again while members answer without a leader. */
async function awaitElection(
  desired: Desired,
  facts: Facts,
  ask: (machine: HostFacts) => Promise<void>,
): Promise<void> {
  const deadline = Date.now() + ELECTION_MS;
  do {
    const { rows, members } = interpret(desired, facts);
    const answering = rows.filter((row) => row.answer && !row.member?.learner);
    const doubtful = answering.flatMap((row) => (row.machine && !row.answer?.readable ? [row.machine] : []));
    if (doubtful.length === 0 || answering.length * 2 <= members.filter((member) => !member.learner).length) return;
    await sleep(200);
    await Promise.all(doubtful.map(ask));
  } while (Date.now() < deadline);
}

/** Replaces whatever was half learned of a host. */
async function giveUpOn(facts: Facts, machine: HostFacts, why: NonNullable<HostFacts['unreachable']>): Promise<void> {
  const { name, knownAs } = machine;
  const blank = { ...blankHost(name), knownAs, unreachable: why };
  facts.hosts = facts.hosts.map((each) => (each === machine ? blank : each));
  facts.answers = facts.answers.filter((answer) => answer.host !== name);
  // Its address is then all there is to tell which member it is.
  const found = await Promise.race([
    lookup(knownAs[0] ?? name, { all: true }).catch(() => []),
    sleep(500, [], { ref: false }),
  ]);
  blank.knownAs = unique([...knownAs, ...found.map((each) => each.address)]);
}

function whyUnreachable(error: unknown): NonNullable<HostFacts['unreachable']> {
  if (!(error instanceof QuorateError) || error instanceof Refusal) throw error;
  return { kind: error instanceof ConnectError ? error.kind : 'network', message: error.message, fix: error.fix };
}

async function readOperatorKey({ vars, installer }: Desired, certificates: CertificateReader): Promise<void> {
  // Nobody has asked for these keys, so one that cannot be read counts as absent.
  for (const path of installersKeys(installer))
    certificates.addKey(await readFile(path, 'utf8').catch(() => ''), { host: null, path });
  const path = vars.etcd_ca_key_file;
  if (!path) return;
  const fix = "Set etcd_ca_key_file to the CA's private key, as unencrypted PEM on this machine.";
  const text = await readFile(path, 'utf8').catch((error) => {
    throw new QuorateError(`etcd_ca_key_file cannot be read: ${messageOf(error)}`, fix);
  });
  if (!certificates.addKey(text, { host: null, path }))
    throw new QuorateError(`${path} holds no usable private key`, fix);
}

/** Where the installer keeps its CA's key on the operator's machine. */
function installersKeys(installer: Desired['installer']): string[] {
  if (installer?.name === 'kubeasz') return installer.caDirs.map((dir) => join(dir, 'ca-key.pem'));
  return installer?.name === 'Pigsty' && installer.caDir ? [join(installer.caDir, 'ca.key')] : [];
}
