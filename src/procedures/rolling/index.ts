// A rolling job: a command, a reboot or both, on one member's host at a time.

import { alarmFindings } from '../../model/checks/alarms.js';
import { leftUnwell, quorumFindings } from '../../model/checks/health.js';
import { byCost, type Cluster, type HostRow, hostRows } from '../../model/cluster/cluster.js';
import { intents } from '../../model/cluster/intents.js';
import { mayRunPrimary, patroniClusters } from '../../model/cluster/patroni.js';
import { warning } from '../../model/plan.js';
import { listed } from '../../model/words.js';
import { digestOf } from '../../platforms/survey.js';
import { checkStart } from '../../steps/check-start.js';
import { forgetTurns } from '../../steps/forget-turns.js';
import { rebootHost } from '../../steps/reboot-host.js';
import { runInTurn } from '../../steps/run-in-turn.js';
import { knowsFiles } from '../../steps/support/turn.js';
import type { Draft } from '../draft.js';
import { addTemporaryVoterIfNeeded, removeTemporaryVoter } from '../temporary-voter/index.js';
import { type Job, objectionsToHost, objectionsToJob } from './objections.js';
import { afterReboot, beforeReboot, startPostgresLeftDown } from './patroni.js';

const DEFAULT_RUN_SECONDS = 3600;
/** Long enough for a night's work, and too short for the next patch night to be taken for the rest of this one. */
const RESUMABLE_HOURS = 12;
const REASON = 'the playbook asks for it';

export function rollThrough(draft: Draft, hosts: string[], job: Job): void {
  const { cluster } = draft;
  const members = hostRows(cluster).filter(({ name, member, foreign }) => hosts.includes(name) && member && !foreign);
  const resting = members.filter(({ host }) => host.vars.etcd_maintenance);
  const chosen = members.filter((row) => !resting.includes(row));
  // Under an alarm the run could only end in failure, as it would prove no write.
  const unwell = [...quorumFindings(cluster), ...alarmFindings(cluster)];
  if (draft.report(...objectionsToJob(cluster, job, members), ...unwell)) return;

  const digest = digestOf(JSON.stringify([job.run, job.reboot]));
  const done = chosen.filter((row) => isDone(cluster, row, digest));
  const due = chosen.filter((row) => !done.includes(row));
  if (draft.report(...due.flatMap((row) => objectionsToHost(cluster, row, job)))) return;
  reportSkipped(draft, resting, done);

  const order = inTurnOrder(cluster, due, job);
  for (const host of order.filter((name) => knowsFiles(cluster, name)))
    draft.add(checkStart, { host, boot: job.reboot }, 'before any host is touched');
  if (job.reboot) startPostgresLeftDown(draft);
  for (const host of order) takeTurn(draft, host, job, digest);
  if (chosen.length > 0)
    draft.add(forgetTurns, { host: null, hosts: chosen.map(({ name }) => name) }, 'the job is done');
  draft.report(...leftUnwell(draft.cluster));
}

function isDone({ facts }: Cluster, { machine: { rolled } }: HostRow, digest: string): boolean {
  return rolled?.job === digest && Date.parse(facts.now) - Date.parse(rolled.time) < RESUMABLE_HOURS * 3_600_000;
}

function reportSkipped(draft: Draft, resting: HostRow[], done: HostRow[]): void {
  for (const { name } of resting) {
    const fix = `Unset etcd_maintenance for ${name} once it may be touched, and run again with --limit ${name}`;
    draft.report(warning('host-skipped', name, 'It is skipped, as etcd_maintenance is set', fix));
  }
  if (done.length === 0) return;
  const message = `A run that stopped early has done ${listed(done.map(({ name }) => name))}, so this one does not`;
  draft.report(warning('host-skipped', null, message, 'To do every host again, let this run end and start another.'));
}

/** The leader goes last. A PostgreSQL primary goes after even that, as its successor must not be rebooted in turn. */
function inTurnOrder(cluster: Cluster, rows: HostRow[], { reboot }: Job): string[] {
  const isPrimary = (host: string): number =>
    Number(reboot && patroniClusters(cluster).some((patroni) => mayRunPrimary(patroni, host)));
  const byMember = byCost(cluster);
  return rows.map(({ name }) => name).sort((a, b) => isPrimary(a) - isPrimary(b) || byMember(a, b));
}

function takeTurn(draft: Draft, host: string, { run, reboot }: Job, job: string): void {
  if (reboot && intents(draft.cluster, 'temporary-voter').some((intent) => intent.host === host))
    removeTemporaryVoter(draft, 'its host is to be rebooted');
  addTemporaryVoterIfNeeded(draft, host, { elsewhere: reboot });
  if (run !== undefined) {
    const timeout = draft.cluster.desired.vars.etcd_run_timeout ?? DEFAULT_RUN_SECONDS;
    draft.add(runInTurn, { host, run, timeout, job: reboot ? undefined : job }, REASON);
  }
  if (!reboot) return;
  const running = beforeReboot(draft, host);
  draft.add(rebootHost, { host, job }, REASON);
  afterReboot(draft, host, running);
}
