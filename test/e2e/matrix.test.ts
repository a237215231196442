import { expect } from 'chai';
import { testWithLabs } from '../lab/lab-test.js';
import { playRow } from '../matrix/row.js';
import { SETUPS } from '../matrix/setups.js';

/** Each job and each minor version at least once, and one refusal. `npm run matrix` runs every cell. */
const SAMPLE = [
  ['kubeasz', 'grow', 'pass'],
  ['relative-data-dir', 'replace', 'pass'],
  ['contrib', 'address', 'pass'],
  ['sample-config', 'renew', 'pass'],
  ['debian', 'renew', 'refused'],
  ['thin-wrapper', 'redeploy-ca', 'pass'],
  ['own-directories', 'restore', 'pass'],
  ['discovery-srv', 'recover-quorum', 'pass'],
] as const;

describe('a sample of the matrix', () => {
  for (const [layout, job, result] of SAMPLE) {
    testWithLabs(`${job} on ${layout}, etcd ${SETUPS[layout].version}: ${result}`, async () => {
      const { outcomes } = await playRow(SETUPS[layout], [job], () => {});
      expect(outcomes[0].result, outcomes[0].error).to.equal(result);
    });
  }
});
