import { etcdOn } from '../model/facts/facts.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { simulateUnpacked, unpackedDir } from './unpack-snapshot.js';

/** Deletes what `unpack-snapshot` made. No member has run on it, and the operator still has the snapshot. */
export const discardUnpacked: StepKind<{ host: string }> = {
  kind: 'discard-unpacked',
  sign: '-',
  describe: ({ host }, { facts }) => `delete the unpacked snapshot in ${unpackedDir(etcdOn(facts, host))}`,
  simulate: ({ host }, facts) => simulateUnpacked(facts, host, false),

  async run({ host }, { before, fleet }) {
    const dir = unpackedDir(etcdOn(before.facts, host));
    await must(await fleet.shell(host), 'delete the unpacked snapshot', sh`rm -rf -- ${dir}`);
  },
};
