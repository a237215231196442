import { randomBytes } from 'node:crypto';
import { type Cluster, hostRows } from '../../model/cluster/cluster.js';
import { holdsDataOf } from '../../model/cluster/data.js';
import { messageOf } from '../../model/errors.js';
import { MAKE_STATE_DIR } from '../../model/facts/intent.js';
import type { Plan, PlannedStep } from '../../model/plan.js';
import { stamp, unique } from '../../model/words.js';
import { stepKind } from '../../planner/step-kinds.js';
import { must } from '../../remote/commands.js';
import { seconds, within } from '../../remote/deadline.js';
import { operator } from '../../remote/operator.js';
import { sh } from '../../remote/quote.js';
import { runCommand } from '../../steps/run-command.js';
import type { StepOutcome } from '../outcomes.js';
import type { Session } from '../session.js';
import { HISTORY_DIR, KEPT_RECORDS, type RunRecord, recordText } from './record.js';

/** A host that has gone away must not hold up the run, or the report of its failure. */
const WRITE_MS = 5000;

/**
 * Records one run on the members: before its first step that changes a host, so that a killed run leaves a trace, and
 * again at its end. A run that stops before such a step has left the hosts as they were, and so does this.
 */
export class Recorder {
  private readonly record: RunRecord;
  private readonly hosts: string[];
  private begun = false;

  constructor(
    private readonly session: Session,
    private readonly plan: Plan,
    start: Cluster,
    private readonly onNotice?: (text: string) => void,
  ) {
    const now = new Date();
    this.hosts = memberHosts(start);
    this.record = {
      formatVersion: 1,
      id: `${stamp(now)}-${randomBytes(4).toString('hex')}`,
      operator: operator(),
      playbook: plan.playbook,
      clusterId: start.id ?? null,
      namedUnit: unique(start.facts.hosts.map(({ namedUnit }) => namedUnit))[0] ?? null,
      started: now.toISOString(),
      outcome: 'started',
      phases: unique(plan.steps.map(({ phase }) => phase)),
      hosts: unique(plan.steps.map(({ host }) => host ?? undefined)),
      risks: plan.risks,
      variables: session.extraVars,
      steps: plan.steps.length,
      log: session.log.path,
    };
  }

  /** Called before these steps run. */
  async before(steps: PlannedStep[]): Promise<void> {
    if (this.begun || !steps.some(changesAHost)) return;
    this.begun = true;
    await this.write(this.record, this.hosts, 'start');
  }

  /** `end` is the cluster as the second look found it, if the run got that far. */
  async finish(outcome: RunRecord['outcome'], outcomes: StepOutcome[], end: Cluster | undefined): Promise<void> {
    if (!this.begun && outcome !== 'succeeded') return;
    const { steps } = this.plan;
    const failed = outcomes.findIndex((each) => each.outcome === 'failed');
    const failedStep = steps[failed];
    const record: RunRecord = {
      ...this.record,
      clusterId: end?.id ?? this.record.clusterId,
      ended: new Date().toISOString(),
      outcome,
      stepsDone: outcomes.filter((each) => each.outcome === 'done').length,
      failedStep: failedStep && { number: failed + 1, kind: failedStep.kind, host: failedStep.host },
    };
    await this.write(record, unique([...this.hosts, ...(end ? memberHosts(end) : [])]), 'end');
  }

  /** A record that cannot be written is no reason to leave a cluster unmended, so this never rejects. */
  private async write(record: RunRecord, hosts: string[], what: string): Promise<void> {
    const stdin = Buffer.from(recordText(record));
    const writeOn = async (host: string): Promise<unknown> =>
      must(await this.session.fleet.shell(host), `write in ${HISTORY_DIR}`, recordScript(record.id), { stdin });
    await Promise.all(
      hosts.map((host) =>
        within(WRITE_MS, writeOn(host), () => new Error(`${host}: no answer in ${seconds(WRITE_MS)}`)).catch((error) =>
          this.onNotice?.(`The history on ${host} lacks the ${what} of this run: ${messageOf(error)}`),
        ),
      ),
    );
  }
}

/** Writes standard input as the record `id`, and prunes the oldest. A host that is listed twice is written twice at once. */
export function recordScript(id: string, dir = HISTORY_DIR, prepare = MAKE_STATE_DIR): string {
  return `${prepare} && ${sh`mkdir -p -m 700 ${dir} && cd ${dir} || exit
new=${id}.$$.new
cat >"$new" && mv -f "$new" ${id}.json || { rm -f "$new"; exit 1; }
ls -t | grep -E '^[0-9]{8}T[0-9.]+Z-[0-9a-f]{8}[.]' | tail -n +${KEPT_RECORDS + 1} | while read -r old; do rm -f -- "$old"; done`}`;
}

function changesAHost({ kind, params }: PlannedStep): boolean {
  return !stepKind(kind).readOnly && !(kind === runCommand.kind && 'on' in params && params.on === 'operator');
}

/** Only a host that holds its member's data is shown to be this cluster's. */
function memberHosts(cluster: Cluster): string[] {
  if (cluster.facts.controller?.hostless) return [];
  return hostRows(cluster)
    .filter(({ name, machine, member, answer, foreign }) => {
      if (!member || foreign || machine.unreachable) return false;
      return answer?.host === name || holdsDataOf(cluster.facts, machine, member);
    })
    .map(({ name }) => name);
}
