// What stands between a plan and the hosts. Every apply passes these, from the command line or from a program.

import type { Cluster } from '../model/cluster/cluster.js';
import { QuorateError, Refusal } from '../model/errors.js';
import type { Finding, Plan, Risk } from '../model/plan.js';
import { listed, unique } from '../model/words.js';
import { stepKind } from '../planner/step-kinds.js';
import { clearIntent } from '../steps/clear-intent.js';
import { discardRehearsal } from '../steps/discard-rehearsal.js';
import { discardUnpacked } from '../steps/discard-unpacked.js';
import { setAsideNote } from '../steps/set-aside-note.js';
import { startMember } from '../steps/start-member.js';
import type { Lock } from './lock.js';
import type { Session } from './session.js';

/** The plan has a blocker. Its findings say what to do about each. */
export class Blocked extends Refusal {
  constructor(
    readonly plan: Plan,
    { host, message, fix }: Finding,
  ) {
    super(host ? `${host}: ${message}` : message, fix);
  }
}

export function refuseBlockers(plan: Plan): void {
  const first = plan.findings.find(({ severity }) => severity === 'blocker');
  if (first) throw new Blocked(plan, first);
}

export function refuseRisks({ risks, findings }: Plan, allowed: readonly Risk[]): void {
  const open = risks.filter((name) => !allowed.includes(name));
  if (open.length === 0) return;
  const ways = findings
    .filter((finding) => finding.risk && open.includes(finding.risk))
    .map((finding) => `\n    ${finding.risk}: ${finding.fix}`);
  throw new Refusal(
    `The plan has risk ${listed(open)}. Nothing was changed.`,
    `To accept, run again with --allow ${risks.join()}${ways.join('')}`,
  );
}

/** Disaster recovery is for when a majority is gone, and so is calling it off. */
export function refuseWithoutLock(lock: Lock | undefined, { steps }: Plan, cluster: Cluster): void {
  const recovers = steps.some(({ kind }) => stepKind(kind).quorumRisk === 'data-loss');
  const onlyCallsOff = steps.every(({ kind }) => CALLING_OFF.includes(kind)) && steps[0]?.kind !== startMember.kind;
  if (!recovers && !onlyCallsOff) lock?.requireMajority(cluster);
}

const CALLING_OFF = [
  clearIntent.kind,
  setAsideNote.kind,
  discardRehearsal.kind,
  discardUnpacked.kind,
  startMember.kind,
];

/** A shorter password may well be an ordinary word of a command. */
const SHORTEST_SECRET = 8;

/** Commands are printed in plans and logs, and run from a command line. */
export function refuseSecretsInCommands({ desired, secrets }: Session): void {
  for (const { name, vars } of desired.hosts) {
    const commands = unique([
      desired.vars.run,
      desired.vars.etcd_sign_command,
      vars.master_install_command,
      vars.k0s_install_command,
      ...(vars.etcd_client_configs ?? []).flatMap(({ reload, health }) => [reload, health]),
    ]);
    if (
      !secrets.some(
        (secret) => secret.length >= SHORTEST_SECRET && commands.some((command) => command.includes(secret)),
      )
    )
      continue;
    throw new QuorateError(
      `${name}: a command in its variables holds a password`,
      'Have the command read it from a file.',
    );
  }
}
