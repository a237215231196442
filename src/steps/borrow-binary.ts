import { etcdOn } from '../model/facts/facts.js';
import { MAKE_STATE_DIR, STATE_DIR } from '../model/facts/intent.js';
import { must } from '../remote/commands.js';
import type { StepKind } from './step.js';
import { copyProgram } from './support/running-etcd.js';

export const BORROWED_ETCD = `${STATE_DIR}/borrowed/etcd`;

/** For a member in a container, whose host has no etcd to run by hand. */
export const borrowBinary: StepKind<{ host: string }> = {
  kind: 'borrow-binary',
  sign: '+',
  describe: () => `copy the running etcd program to ${BORROWED_ETCD}`,
  simulate() {},

  async run({ host }, { before, fleet }) {
    const copy = copyProgram(etcdOn(before.facts, host).settings, BORROWED_ETCD);
    const script = `${MAKE_STATE_DIR} || exit\n${copy} && env -i ${BORROWED_ETCD} --version`;
    await must(await fleet.shell(host), 'copy the running etcd', script);
  },
};
