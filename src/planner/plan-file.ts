import { writeFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { ROLES } from '../../roles/index.js';
import type { Cluster } from '../model/cluster/cluster.js';
import { patroniClusters } from '../model/cluster/patroni.js';
import { messageOf, QuorateError, Refusal } from '../model/errors.js';
import type { Desired } from '../model/facts/desired.js';
import type { Finding, PlannedStep } from '../model/plan.js';
import { isBlocked, type Plan, RISKS } from '../model/plan.js';
import { listed, unique } from '../model/words.js';
import { digestOf } from '../platforms/survey.js';
import { createCa } from '../steps/create-ca.js';
import { PlanDraft } from './draft.js';
import { makePlan } from './plan.js';
import type { Playbook } from './playbook.js';
import { roleAmong } from './playbook-schema.js';
import type { Status } from './status.js';
import { statusOf } from './status.js';
import { STEP_KINDS, stepKind } from './step-kinds.js';
import { having, listOf, OBJECT, readStored, TEXT } from './validate.js';

/** A plan with what it was made from. */
export interface SavedPlan extends Plan {
  clusterId: string | null;
  /** Each thing that it rests on, by a name for messages. */
  basis: Record<string, string>;
  desired: Desired;
  /** The variables in `desired` that came from `-e`. */
  extraVars?: string[];
  definition: Playbook;
  /** The cluster as it was found. The plans of the first release have none. */
  status?: Status;
  checksum: string;
}

const AGAIN = 'Make a new plan with `quorate plan --out FILE`, and review that.';

const SCHEMA = having(
  {
    formatVersion: { const: 1 },
    risks: listOf({ enum: RISKS }),
    findings: listOf(having({ severity: { enum: ['blocker', 'warning'] }, message: TEXT, fix: TEXT })),
    steps: listOf(
      having({ kind: { enum: STEP_KINDS.map(({ kind }) => kind) }, summary: TEXT, reason: TEXT, params: OBJECT }),
    ),
    clusterId: { type: ['string', 'null'] },
    basis: { ...OBJECT, additionalProperties: TEXT },
    desired: having({ hosts: listOf(having({ name: TEXT, vars: OBJECT })), vars: OBJECT }),
    definition: having({ roles: listOf(having({ role: roleAmong(ROLES.map(({ name }) => name)), vars: OBJECT })) }),
    checksum: TEXT,
  },
  { extraVars: listOf(TEXT) },
);

/** The membership, the verdicts, and digests of the files on the hosts that the plan involves. Not the leader. */
export function basisOf(cluster: Cluster, plan: Plan): Record<string, string> {
  const basis: Record<string, string> = {};
  for (const { id, peerUrls, learner } of cluster.members)
    basis[`member ${id}`] = `${learner ? 'learner' : 'voter'} ${peerUrls.join()}`;
  for (const { name, verdict } of cluster.rows) basis[`the verdict on ${name}`] = verdict;
  for (const { scope, paused } of patroniClusters(cluster))
    if (paused) basis[`the pause of Patroni cluster ${scope}`] = 'paused';
  const { controller } = cluster.facts;
  if (controller) basis["the controller's objects"] = digestOf(JSON.stringify(controller.records));
  const givenCa = cluster.facts.operator?.ca;
  if (givenCa) basis.etcd_ca_file = digestOf(givenCa.certs.join());
  const mentioned = JSON.stringify(plan.steps.map((step) => step.params));
  for (const { name, etcd, clients, pki, intents, owed } of cluster.facts.hosts) {
    if (!mentioned.includes(JSON.stringify(name))) continue;
    for (const { path, digest } of etcd?.files ?? []) basis[`${path} on ${name}`] = digest;
    for (const { file, digest } of clients) basis[`${file} on ${name}`] = digest;
    for (const [path, { certs, keyId }] of Object.entries(pki))
      basis[`${path} on ${name}`] = digestOf(`${certs} ${keyId}`);
    basis[`unfinished work on ${name}`] = digestOf(JSON.stringify([intents, owed]));
  }
  return basis;
}

/** A plan with all that a later apply needs to tell whether it still holds. */
export function sealPlan(
  plan: Plan,
  cluster: Cluster,
  definition: Playbook,
  extraVars: string[] = [],
): Required<SavedPlan> {
  const content = {
    ...plan,
    clusterId: cluster.id ?? null,
    basis: basisOf(cluster, plan),
    desired: cluster.desired,
    extraVars,
    definition,
    status: statusOf(cluster),
  };
  return { ...content, checksum: digestOf(JSON.stringify(content)) };
}

export async function savePlan(path: string, plan: SavedPlan): Promise<void> {
  await writeFile(path, `${JSON.stringify(plan, null, 2)}\n`).catch((cause) => {
    const fix = 'Give --out a path that can be written.';
    throw new QuorateError(`The plan cannot be saved: ${messageOf(cause)}`, fix, { cause });
  });
}

/** A plan from its file, or as `plan` returned it. */
export async function readPlan(source: string | SavedPlan): Promise<SavedPlan> {
  const isFile = typeof source === 'string';
  const saved = isFile ? await readStored<SavedPlan>(source, 'a saved plan', SCHEMA, AGAIN) : source;
  const { checksum, ...content } = saved;
  if (checksum !== digestOf(JSON.stringify(content)))
    throw new Refusal(`${isFile ? source : 'The plan'} was edited after it was made`, AGAIN);
  return {
    ...saved,
    findings: saved.findings.map(coded),
    steps: saved.steps.map((step) => migrated(step, saved)),
    ...(saved.status && { status: { ...saved.status, findings: saved.status.findings.map(coded) } }),
  };
}

/** Earlier releases gave findings no code. */
function coded(finding: Finding): Finding {
  return finding.code ? finding : { ...finding, code: finding.risk ? `risk-${finding.risk}` : 'uncoded' };
}

/** The first release kept risks on the plan alone. It left out new-ca only where the playbook asked for a CA. */
function migrated(step: PlannedStep, { risks }: Plan): PlannedStep {
  if (step.risks !== undefined) return step;
  const asked = step.kind === createCa.kind && !risks.includes('new-ca');
  return { ...step, risks: [], params: { ...step.params, ...(asked && { asked }) } };
}

/** The inventory that a saved plan is applied with. Variables that were given with -e need not be given again. */
export function desiredFor(saved: SavedPlan, now: Desired, extraVars: string[] = []): Desired {
  if (now.cluster !== saved.desired.cluster) {
    const made = saved.desired.cluster === undefined ? 'without --cluster' : `for the cluster ${saved.desired.cluster}`;
    throw new Refusal(`The plan was made ${made}`, `Leave --cluster out, as a saved plan keeps its own. Or: ${AGAIN}`);
  }
  if (now.limit && !isDeepStrictEqual(now.limit, saved.desired.limit))
    throw new Refusal(
      'The plan was not made with this --limit',
      `Leave --limit out, as a saved plan keeps its own. Or: ${AGAIN}`,
    );
  const overridden = (name: string): boolean => !!saved.extraVars?.includes(name) && !extraVars.includes(name);
  const within = (part: object, whole: object = {}): boolean =>
    Object.entries(part).every(
      ([name, value]) => overridden(name) || isDeepStrictEqual(value, whole[name as keyof object]),
    );
  const before = new Map(saved.desired.hosts.map((host) => [host.name, host]));
  const changed = now.hosts.filter(
    ({ vars, groups: _, ...roles }) =>
      !within(roles, before.get(roles.name)) || !within(vars, before.get(roles.name)?.vars),
  );
  const gone = saved.desired.hosts.filter((host) => !now.hosts.some(({ name }) => name === host.name));
  const names = [...changed, ...gone].map((host) => host.name);
  if (names.length === 0 && within(now.vars, saved.desired.vars)) return saved.desired;
  throw new Refusal(`The plan is stale: the inventory has changed for ${listed(names) || 'the cluster'}`, AGAIN);
}

/** A plan that was reviewed a while ago, if it still holds for the cluster as it is now. */
export function revalidate(
  reviewed: Plan,
  was: Pick<SavedPlan, 'clusterId' | 'basis'>,
  cluster: Cluster,
  playbook: Playbook,
): Plan {
  if (was.clusterId !== (cluster.id ?? null)) {
    throw new Refusal(
      `The plan was made for another cluster: ${was.clusterId ?? 'none'}, not ${cluster.id ?? 'none'}`,
      AGAIN,
    );
  }
  const basis = basisOf(cluster, reviewed);
  const changed = unique([...Object.keys(was.basis), ...Object.keys(basis)]).filter(
    (name) => was.basis[name] !== basis[name],
  );
  if (changed.length > 0)
    throw new Refusal(`The plan is stale. These have changed: ${listed(changed.slice(0, 8))}`, AGAIN);

  // The steps are the reviewed ones. Pre-flight and the invariants are judged anew.
  const draft = new PlanDraft(cluster);
  if (!draft.report(...makePlan(cluster, playbook).findings.filter(({ risk }) => !risk))) {
    for (const { kind, params, reason } of reviewed.steps) draft.add(stepKind(kind), params, reason);
  }
  if (isBlocked(draft)) return { ...reviewed, findings: draft.findings, steps: [] };
  const unseen = draft.findings.find(({ risk }) => risk && !reviewed.risks.includes(risk));
  if (unseen) throw new Refusal(`The plan is stale. It now has risk ${unseen.risk}: ${unseen.message}`, AGAIN);
  return reviewed;
}
