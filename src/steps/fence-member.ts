import { snapshotSources } from '../model/checks/survivors.js';
import { isPackageDefault } from '../model/cluster/data.js';
import { hostFacts } from '../model/facts/facts.js';
import type { StepKind } from './step.js';
import { stopMember } from './stop-member.js';

/** Stops a member of a cluster that is being given up, so that it cannot serve beside the new one. */
export const fenceMember: StepKind<{ host: string }> = {
  ...stopMember,
  kind: 'fence-member',
  guarded: false,
  quorumRisk: 'data-loss',
  needsSnapshot: ({ host }, before) =>
    snapshotSources(before).some((row) => row.name === host) &&
    !isPackageDefault(before.facts, hostFacts(before.facts, host)),
  describe: ({ host }, { facts }) => `fence: stop and disable ${hostFacts(facts, host).etcd?.service}`,
};
