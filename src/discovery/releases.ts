// What matters only while some member is about to run another release. A cluster at rest is asked nothing.
import { accessTo } from '../model/cluster/access.js';
import { type Cluster, hostRows, managedRows } from '../model/cluster/cluster.js';
import type { HostFacts, Member } from '../model/facts/facts.js';
import { databaseOf } from '../model/facts/settings.js';
import type { StrayMember } from '../model/facts/stores.js';
import { minorOf, minorsAhead } from '../model/facts/version.js';
import { seriesOf } from '../model/releases/lookup.js';
import { downgradeTarget, installedOn } from '../model/releases/state.js';
import { ETCD } from '../model/tls/daemons.js';
import { etcdProcesses } from '../platforms/processes.js';
import type { Survey } from '../platforms/survey.js';
import { v2StoreIn, v2Survey } from '../platforms/v2-store.js';
import type { Fleet } from '../remote/fleet.js';
import { programSurvey, readResources } from './host.js';
import { readMemberBucket } from './stored.js';

/** The program of a member that runs is taken to be what it runs, unless a run, or its advice, may have replaced it since. */
export async function surveyProgram(survey: Survey, cluster: Cluster, machine: HostFacts): Promise<void> {
  const isMixed = new Set(cluster.answers.map(({ version }) => minorOf(version))).size > 1;
  const inDoubt = machine.owed[ETCD] || isMixed || cluster.facts.operator?.archive || downgradeTarget(cluster);
  const { running, binary } = machine.etcd ?? {};
  // The kernel shows where the program of a process is now, so one that was moved or deleted no longer matches.
  const isInPlace = etcdProcesses(survey).some(({ exe }) => exe === binary);
  if (!running || !binary || (!inDoubt && isInPlace)) return;
  await survey.ask(programSurvey(binary));
  if (!survey.all('program').some(({ key }) => key === binary)) delete machine.programs[binary];
  if (inDoubt) readResources(survey, machine);
}

/** Reads a member's stores, if the archive or some host has an etcd that is particular about them. */
export async function surveyStores(survey: Survey, cluster: Cluster, machine: HostFacts): Promise<void> {
  const row = managedRows(cluster).find(({ name }) => name === machine.name);
  const own = row?.answer?.version ?? installedOn(machine);
  if (!row || !own || !machine.etcd?.binary) return;
  const { operator, hosts } = cluster.facts;
  const coming = [operator?.archive?.version, ...hosts.flatMap(({ programs }) => Object.values(programs))];
  if (!coming.some((version) => version && minorsAhead(version, own) === 1 && seriesOf(version)?.cannotReplay)) return;
  const { settings } = machine.etcd;
  await survey.ask(v2Survey(settings));
  // One that is down may only be behind, and its start mends what else is wrong.
  const stored = row.up ? await readMemberBucket(survey, databaseOf(settings)) : cluster.members;
  machine.stores = { ...v2StoreIn(survey), strayMembers: stored && straysAmong(stored, cluster.members) };
}

export function straysAmong(stored: Member[], members: Member[]): StrayMember[] {
  const removed = stored.filter(({ id }) => !members.some((member) => member.id === id));
  return [
    ...removed.map(({ id }): StrayMember => ({ id, stored: 'member' })),
    ...members.flatMap(({ id, learner }): StrayMember[] => {
      const entry = stored.find((each) => each.id === id);
      if (!entry) return [{ id, stored: 'absent' }];
      return entry.learner === learner ? [] : [{ id, stored: entry.learner ? 'learner' : 'voter' }];
    }),
  ];
}

/** Asked only if a member's program is older than all that answer, as it alone tells whether that one can still start. */
export async function askClusterVersion(cluster: Cluster, fleet: Fleet): Promise<string | undefined> {
  const { version } = cluster;
  const installed = managedRows(cluster).map(({ machine }) => installedOn(machine));
  if (!version || !installed.some((each) => each && minorsAhead(each, version) < 0)) return undefined;
  const row = hostRows(cluster).find(({ answer }) => answer?.readable);
  const access = row && accessTo(cluster, row);
  const agreed =
    access &&
    (await fleet
      .etcd(access)
      .then((etcd) => etcd.clusterVersion())
      .catch(() => undefined));
  return agreed && minorOf(agreed);
}
