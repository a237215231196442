import { managedRows } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { minorsAhead } from '../model/facts/version.js';
import { blocker } from '../model/plan.js';
import { installedOn } from '../model/releases/state.js';
import { poll } from '../remote/poll.js';
import type { StepKind } from './step.js';
import { VERSION_MS } from './support/cluster-version.js';
import { LOOK_AGAIN, leaderOf } from './support/members.js';

/** Takes back the order to downgrade. The cluster version is then that of the oldest member again. */
export const endDowngrade: StepKind<{ host: null }> = {
  kind: 'end-downgrade',
  sign: '~',
  guarded: true,
  describe: () => 'end the downgrade',

  // The cluster version could rise above a program that is installed and does not run yet.
  objections: (_, before) =>
    managedRows(before).flatMap(({ name, machine, answer }) => {
      const installed = installedOn(machine);
      if (!answer || !installed || minorsAhead(installed, answer.version) >= 0) return [];
      const message = `It runs ${answer.version} with ${installed} installed, which could not start once the downgrade is ended`;
      return [
        blocker('restart-owed', name, message, 'First restart it, without etcd_temporary_voter: quorate apply restart'),
      ];
    }),

  simulate(_, facts, before) {
    facts.clusterVersion = undefined;
    for (const answer of facts.answers) if (answer.clusterId === before.id) answer.downgradeTo = undefined;
  },

  async run(_, { fleet, before }) {
    const refusal = await poll(VERSION_MS, async () => {
      await (await leaderOf(fleet, before)).etcd.cancelDowngrade();
      return undefined;
    });
    if (refusal) throw new QuorateError(`Could not end the downgrade: ${refusal}`, LOOK_AGAIN);
  },
};
