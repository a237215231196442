import { createTwoFilesPatch } from 'diff';
import { breaches } from '../model/checks/invariants.js';
import { precautions } from '../model/checks/precautions.js';
import { type Cluster, tally } from '../model/cluster/cluster.js';
import type { RiskFinding } from '../model/plan.js';
import { blocker, type Finding, isBlocked, type PlannedStep, RISKS, type Risk, risk } from '../model/plan.js';
import { Unrecognised } from '../platforms/platform.js';
import type { Draft } from '../procedures/draft.js';
import { PROCEDURES } from '../procedures/index.js';
import { pausePatroniBefore } from '../procedures/patroni-pause/index.js';
import { inPhase } from '../procedures/phases.js';
import { advance } from '../steps/advance.js';
import type { Edit, Params, StepKind } from '../steps/step.js';

/** Ends planning where a step cannot even be simulated. Its finding has been reported. */
export class Stuck extends Error {}

const FIXES = {
  quorum: 'Bring back the voters that are down, or remove the dead ones first: quorate plan shows both.',
  trust:
    'Renew the certificates first (quorate apply redeploy-certificates). In a playbook of your own, keep the order of converge.',
  clients: 'Bring back a member that the client knows, or let client_config come before this step.',
};

/** Copies the cluster, changes it by one step, and checks the invariants. */
export class PlanDraft implements Draft {
  readonly steps: PlannedStep[] = [];
  readonly findings: Finding[] = [];

  /** There is a cluster to begin with, so a step without quorum is worth showing. */
  private readonly adopted: boolean;

  constructor(public cluster: Cluster) {
    this.adopted = cluster.members.length > 0;
  }

  add<P extends Params>(kind: StepKind<P>, given: P, reason: string, phase?: string): void {
    // What is simulated is exactly what a saved plan would hold.
    const params: P = JSON.parse(JSON.stringify(given));
    const { host } = params;
    try {
      if (!isBlocked(this)) pausePatroniBefore(phase ? inPhase(this, phase) : this, kind, params);
      const before = this.cluster;
      const summary = kind.describe(params, before);
      const diffs = (kind.edits?.(params, before) ?? []).filter((edit) => edit.before !== edit.after).map(diffOf);
      const objections = kind.objections?.(params, before) ?? [];
      const risks = [
        ...(kind.risks?.(params, before) ?? []),
        ...PROCEDURES.flatMap((procedure) => procedure.risks?.({ kind: kind.kind, params }, before) ?? []),
      ];
      this.cluster = advance(before, kind, params);
      const pauses = kind.pauses && host !== null ? host : undefined;
      const { up, needed } = tally(this.cluster, pauses);
      const voters = kind.guarded || (up < needed && this.adopted) ? { up, needed } : undefined;
      // After a blocker the simulation runs on a cluster that will not be, so its breaches would only mislead.
      if (!isBlocked(this) && !this.report(...objections))
        risks.push(...this.check(kind, params, before, summary, pauses));
      for (const finding of risks) this.explain(finding);
      const names = RISKS.filter((name) => risks.some((finding) => finding.risk === name));
      this.steps.push({
        kind: kind.kind,
        host,
        phase,
        summary,
        reason,
        sign: kind.sign,
        risks: names,
        voters,
        diffs,
        params,
      });
    } catch (error) {
      if (!(error instanceof Unrecognised)) throw error;
      this.report(
        blocker(
          'config-uneditable',
          host,
          `Its config cannot be edited safely: ${error.message}`,
          'Make that setting a plain value in the config, and plan again.',
        ),
      );
      throw new Stuck();
    }
  }

  report(...findings: Finding[]): boolean {
    for (const finding of findings) {
      const known = this.findings.find((each) => each.host === finding.host && each.message === finding.message);
      if (!known) this.findings.push(finding);
      else if (finding.severity === 'blocker') known.severity = 'blocker';
    }
    return isBlocked({ findings });
  }

  /** The risks of the plan are those of its steps, and nothing else can add or hide one. */
  get risks(): Risk[] {
    return RISKS.filter((name) => this.steps.some((step) => step.risks.includes(name)));
  }

  /** A risk is explained once, by the first step that has it. Each removal is of another member, so each is told. */
  private explain(finding: RiskFinding): void {
    if (finding.risk === 'remove' || !this.findings.some((each) => each.risk === finding.risk)) this.report(finding);
  }

  /** Reports each invariant that the step breaks. Where the step may give one up, it gives that risk instead. */
  private check<P extends Params>(
    kind: StepKind<P>,
    params: P,
    before: Cluster,
    summary: string,
    pauses?: string,
  ): RiskFinding[] {
    const { host } = params;
    const risks: RiskFinding[] = [];
    if (kind.needsSnapshot?.(params, before) && !before.facts.snapshotSaved) {
      this.report(
        blocker(
          'no-source',
          host,
          `No member can give a snapshot before this step: ${summary}`,
          'Restore SSH to a member, and plan again.',
        ),
      );
    }
    this.report(...precautions(before, this.cluster, pauses));
    // One member's read proves quorum, even where too few others can be asked to count it.
    if (kind.readOnly) return risks;
    for (const { invariant, message } of breaches(before, this.cluster, pauses)) {
      // Whoever gives up the data has given up the clients' connections with it.
      if (kind.quorumRisk === 'data-loss' && invariant !== 'trust') continue;
      if (kind.quorumRisk && (invariant === 'quorum' || (invariant === 'clients' && !this.cluster.quorum))) {
        const cost = `Quorum is lost for a moment at "${summary}": ${message}`;
        risks.push(risk(kind.quorumRisk, host, cost, wayRound(before, pauses)));
      } else this.report(blocker('step-unsafe', host, `Refusing to ${summary}: ${message}`, FIXES[invariant]));
    }
    return risks;
  }
}

function wayRound(before: Cluster, pauses: string | undefined): string {
  const { voters, up } = tally(before);
  if (!pauses)
    return 'Before 3.4, etcd has no learners, so writes wait until the new member has started. Upgrading first avoids that.';
  if (voters === 2 && up === 2)
    return 'To have no outage, add -e etcd_temporary_voter=true, which runs a third voter for the time being.';
  return up < voters
    ? 'To avoid it, first bring back or remove the voters that are down.'
    : 'To avoid it, grow the cluster to three voters first.';
}

function diffOf({ path, before, after }: Edit): { path: string; patch: string } {
  const patch = createTwoFilesPatch(before ? path : '/dev/null', path, before, after, undefined, undefined, {
    context: 0,
  });
  return { path, patch: patch.slice(patch.indexOf('--- ')) };
}
