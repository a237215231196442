import { tally, voters } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { type Facts, present } from '../../model/facts/facts.js';
import { risk } from '../../model/plan.js';
import { poll } from '../../remote/poll.js';
import type { StepKind } from '../../steps/step.js';
import { etcdOf } from '../../steps/support/members.js';
import type { Csr } from './csr.js';
import { Oc } from './oc.js';

export const OVERRIDE = 'useUnsupportedUnsafeNonHANonProductionUnstableEtcd';
export const CONFIG = ['etcds.operator.openshift.io', 'cluster'];
export const INTENT = 'quorate/intent';
/** The API is away while the operator restarts one of two members. */
const API_MS = 120_000;

export interface EtcdConfig {
  metadata: { resourceVersion: string; annotations?: Record<string, string> };
  spec?: { unsupportedConfigOverrides?: Record<string, unknown> | null };
  status?: {
    latestAvailableRevision?: number;
    nodeStatuses?: { nodeName: string; currentRevision?: number; targetRevision?: number }[];
  };
}

/** `earlier` is absent if the override was. */
interface OverrideIntent {
  formatVersion: 1;
  kind: 'override';
  earlier?: unknown;
}

/** What the role needs beyond the Nodes. */
export interface Details {
  intent?: OverrideIntent | 'unreadable';
  /** Nodes that have an etcd pod. */
  pods: string[];
  /** Nodes with a secret that is missing, or that does not name their address. */
  staleSecrets: string[];
  csrs: Csr[];
  /** From 4.17 on, the signer needs no override, and issues nothing while a revision rolls out. */
  signsBetweenRollouts?: boolean;
  /** Nodes on which an earlier release has left snapshots in etcd's directory. */
  oldSnapshots?: string[];
}

export function detailsOf(facts: Facts): Details {
  return { pods: [], staleSecrets: [], csrs: [], ...facts.controller?.details };
}

export function changeDetails(facts: Facts, change: Partial<Details>): void {
  present(facts.controller, 'controller').details = { ...detailsOf(facts), ...change };
}

export function intentIn({ metadata }: EtcdConfig): Details['intent'] {
  const text = metadata.annotations?.[INTENT];
  try {
    const intent = text === undefined ? undefined : JSON.parse(text);
    return intent === undefined || (intent.formatVersion === 1 && intent.kind === 'override') ? intent : 'unreadable';
  } catch {
    return 'unreadable';
  }
}

/** The intent and the override change in one write, so no run can leave one without the other. Null deletes a key. */
async function patch(
  oc: Oc,
  change: (config: EtcdConfig) => { intent: string | null; value: unknown } | undefined,
): Promise<string | undefined> {
  return poll(API_MS, async () => {
    const config = await oc.get<EtcdConfig>(...CONFIG);
    const wanted = change(config);
    if (!wanted) return undefined;
    const metadata = { resourceVersion: config.metadata.resourceVersion, annotations: { [INTENT]: wanted.intent } };
    const others = Object.keys(config.spec?.unsupportedConfigOverrides ?? {}).some((name) => name !== OVERRIDE);
    const spec = { unsupportedConfigOverrides: wanted.value === null && !others ? null : { [OVERRIDE]: wanted.value } };
    await oc.must('change the override', [
      'patch',
      ...CONFIG,
      '--type=merge',
      '-p',
      JSON.stringify({ metadata, spec }),
    ]);
    return undefined;
  });
}

/** It guards itself, and only the voters: the operator may have added the member again already. */
export const setOverride: StepKind<{ host: null }> = {
  kind: 'openshift-set-override',
  sign: '~',
  describe: () => `record the value of ${OVERRIDE}, and set it`,

  risks(_, before) {
    const { survives, up } = tally(before);
    const cost = `While the override is set, the operator may restart one of the ${up} voters that are up, and the API is then away`;
    const fix = 'The procedure needs the override, so apply when a short pause is acceptable.';
    return survives < 1 ? [risk('downtime', null, cost, fix)] : [];
  },

  simulate: (_, facts) => changeDetails(facts, { intent: { formatVersion: 1, kind: 'override' } }),

  async run(_, { before, fleet }) {
    const up = voters(before).filter((row) => row.up);
    await Promise.all(up.map(async (row) => (await etcdOf(fleet, before, row)).read()));
    const complaint = await patch(new Oc(before.desired), (config) => {
      const earlier = config.spec?.unsupportedConfigOverrides?.[OVERRIDE];
      // An intent that is there has the value from before an earlier run set it.
      const intent = config.metadata.annotations?.[INTENT];
      return { intent: intent ?? JSON.stringify({ formatVersion: 1, kind: 'override', earlier }), value: true };
    });
    if (complaint) throw new QuorateError(complaint, 'Run again once the API serves.');
  },
};

export const restoreOverride: StepKind<{ host: null }> = {
  kind: 'openshift-restore-override',
  sign: '~',
  always: true,
  describe: () => 'put the override back as it was (also if a step fails)',
  simulate: (_, facts) => changeDetails(facts, { intent: undefined }),

  async run(_, { before }) {
    const complaint = await patch(new Oc(before.desired), (config) => {
      const intent = intentIn(config);
      return typeof intent === 'object' ? { intent: null, value: intent.earlier ?? null } : undefined;
    });
    const fix = `Run again once the API serves. The earlier value is in the annotation ${INTENT} of etcd/cluster.`;
    if (complaint) throw new QuorateError(`${OVERRIDE} may still be set: ${complaint}`, fix);
  },
};
