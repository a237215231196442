import { QuorateError } from '../model/errors.js';
import { minorOf } from '../model/facts/version.js';
import { EtcdError } from '../remote/errors.js';
import { GiveUp, poll } from '../remote/poll.js';
import type { StepKind } from './step.js';
import { awaitVersion, VERSION_MS } from './support/cluster-version.js';
import { LOOK_AGAIN, leaderOf } from './support/members.js';

/** Tells etcd to go back one minor version. It lowers the cluster version, and each member converts its data. */
export const startDowngrade: StepKind<{ host: null; version: string }> = {
  kind: 'start-downgrade',
  sign: '~',
  guarded: true,
  needsSnapshot: () => true,
  describe: ({ version }) => `enable a downgrade to ${version}, and wait for the members to convert their data`,

  simulate({ version }, facts, before) {
    facts.clusterVersion = version;
    for (const answer of facts.answers) if (answer.clusterId === before.id) answer.downgradeTo = version;
  },

  async run({ version }, live) {
    const { fleet, before } = live;
    // Just after an upgrade etcd refuses the target, until it has raised the cluster version.
    const refusal = await poll(VERSION_MS, async () => {
      const { etcd } = await leaderOf(fleet, before);
      const { downgradeTo } = await etcd.status();
      if (downgradeTo && minorOf(downgradeTo) === version) return undefined;
      await etcd.enableDowngrade(version).catch((error) => {
        throw error instanceof EtcdError && error.kind === 'auth' ? new GiveUp(error.message) : error;
      });
      return undefined;
    });
    if (refusal) throw new QuorateError(`Could not enable a downgrade to ${version}: ${refusal}`, LOOK_AGAIN);
    const rows = before.rows.filter((row) => row.up);
    await awaitVersion(live, before, rows, version, (each) => minorOf(each) === version);
  },
};
