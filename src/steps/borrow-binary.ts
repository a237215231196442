import { MAKE_STATE_DIR, STATE_DIR } from '../model/intent.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

export const BORROWED_ETCD = `${STATE_DIR}/borrowed/etcd`;

/** A member in a container leaves no etcd on its host, but the one that runs can be copied out. */
export const borrowBinary: StepKind<{ host: string }> = {
  kind: 'borrow-binary',
  sign: '+',
  describe: () => `copy the running etcd program to ${BORROWED_ETCD}`,
  simulate() {},

  async run({ host }, { fleet }) {
    const script = sh`to=${BORROWED_ETCD}; comm=$(grep -lxs etcd /proc/[0-9]*/comm | head -n 1)
mkdir -p "$(dirname "$to")" && cp "$(dirname "$comm")/exe" "$to" && chmod 755 "$to" && env -i "$to" --version`;
    await must(await fleet.shell(host), 'copy the running etcd', `${MAKE_STATE_DIR} || exit\n${script}`);
  },
};
