import { hostFacts } from '../model/facts/facts.js';
import type { StepKind } from './step.js';
import { stopMember } from './stop-member.js';

/** Stops a member of a cluster that is being given up, so that it cannot serve beside the new one. */
export const fenceMember: StepKind<{ host: string }> = {
  ...stopMember,
  kind: 'fence-member',
  guarded: false,
  quorumRisk: 'data-loss',
  describe: ({ host }, { facts }) => `fence: stop and disable ${hostFacts(facts, host).etcd?.service}`,
};
