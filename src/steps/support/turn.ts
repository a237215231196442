// What the steps of a rolling job share. A turn is all that such a job does on one host.

import { unusableFiles } from '../../model/checks/files.js';
import { type Cluster, hostRows, rowOf } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { etcdOn, type Facts, hostFacts } from '../../model/facts/facts.js';
import { MAKE_STATE_DIR, STATE_DIR } from '../../model/facts/intent.js';
import { ROLLED_PATH } from '../../model/facts/rolled.js';
import { blocker, type Finding } from '../../model/plan.js';
import { bootObstacles, GOING_DOWN } from '../../platforms/boot.js';
import { Unrecognised } from '../../platforms/platform.js';
import { must } from '../../remote/commands.js';
import { writeFiles } from '../../remote/files.js';
import type { Live } from '../step.js';
import { objectionsToStart } from './may-start.js';
import { readAsEdited } from './member-config.js';
import { rehearse } from './rehearse.js';

export interface Turn {
  host: string;
  /** Set on the turn's last step, which notes on the host that this job has done it. */
  job?: string;
}

/** How the advice after a failed turn ends. */
export const GO_ON = 'then run again: the hosts that are done are skipped.';

/** Only then can quorate tell how the member starts. */
export function knowsFiles(cluster: Cluster, host: string): boolean {
  return !cluster.facts.controller && !etcdOn(cluster.facts, host).uneditable;
}

/** Why the member would not come back if its turn stopped it, as far as the facts show. */
export function objectionsToTurn({ host }: Turn, before: Cluster): Finding[] {
  if (!knowsFiles(before, host)) return [];
  const { enabled, service } = etcdOn(before.facts, host);
  const message = `${service} is not enabled, so it would not start at boot`;
  const fix = `Enable it on ${host}, and run again: systemctl enable ${service}`;
  return [
    ...objectionsToStart({ host }, before),
    ...unusableFiles(before, host),
    ...(enabled ? [] : [blocker('unit-disabled', host, message, fix)]),
  ];
}

/** The same by trial, from the files as they are now. */
export async function whyNoStart(host: string, live: Live, { boot }: { boot: boolean }): Promise<string | undefined> {
  const { before, fleet } = live;
  if (!knowsFiles(before, host)) return undefined;
  const { machine, up } = rowOf(before, host);
  const etcd = etcdOn(before.facts, host);
  const shell = await fleet.shell(host);
  const obstacles = boot ? (await must(shell, 'see what it starts at boot', bootObstacles(etcd))).trim() : '';
  if (obstacles) return obstacles.replaceAll('\n', '; ');
  // A member that is down has nothing to lose.
  if (!up) return undefined;
  const files = readAsEdited(shell, etcd, machine);
  return rehearse(live, { host, etcd, files, hasData: true, withPeers: true }).catch((error) => {
    if (!(error instanceof Unrecognised)) throw error;
    return void live.progress(`not rehearsed, as no harmless copy can be made of its files: ${error.message}`);
  });
}

/** A host that is about to go down still answers, so the members alone would not show it. */
export async function expectNoShutdown({ before, fleet }: Live): Promise<void> {
  const rows = hostRows(before).filter(({ up, machine }) => up && !machine.unreachable);
  const look = async ({ name }: { name: string }): Promise<void> => {
    if ((await (await fleet.shell(name)).run(GOING_DOWN, { reuseShell: true })).code !== 0) return;
    throw new QuorateError(
      `${name} is shutting down, or has a shutdown scheduled`,
      `Wait until ${name} is back, or cancel that with \`shutdown -c\`. Leave reboots to: quorate apply reboot`,
    );
  };
  await Promise.all(rows.map(look));
}

export function simulateDone({ host, job }: Turn, facts: Facts): void {
  if (job) hostFacts(facts, host).rolled = { job, time: facts.now };
}

export async function noteDone({ host, job }: Turn, { fleet }: Live): Promise<void> {
  if (!job) return;
  const shell = await fleet.shell(host);
  const data = `${JSON.stringify({ formatVersion: 1, job, time: new Date().toISOString() })}\n`;
  await must(shell, `make ${STATE_DIR}`, MAKE_STATE_DIR);
  await writeFiles(shell, [{ path: ROLLED_PATH, data }], { backup: false });
}
