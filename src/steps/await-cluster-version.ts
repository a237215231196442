import { minorOf } from '../model/facts/version.js';
import type { StepKind } from './step.js';
import { awaitVersion } from './support/cluster-version.js';

/** etcd raises the cluster version by itself, once its leader has seen every member on the new minor version. */
export const awaitClusterVersion: StepKind<{ host: null; version: string }> = {
  kind: 'await-cluster-version',
  sign: '~',
  readOnly: true,
  describe: ({ version }) => `wait until the cluster version is ${version}`,

  simulate({ version }, facts) {
    facts.clusterVersion = version;
  },

  run({ version }, live) {
    const rows = live.before.rows.filter((row) => row.up);
    return awaitVersion(live, live.before, rows, version, (each) => minorOf(each) === version);
  },
};
