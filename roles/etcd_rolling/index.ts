import { rollThrough } from '../../src/procedures/rolling/index.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import { BOOLEAN, type Role } from '../role.js';

interface Vars {
  /** The default is that of `-e run=CMD`. */
  run?: string;
  reboot: boolean;
}

/** Runs a command on one member's host at a time, reboots it, or both. The leader goes last. */
export const etcdRolling: Role<Vars> = {
  name: 'etcd_rolling',
  needsWholeHosts: true,
  phase: 'Work on one host at a time',
  variables: { run: { type: 'string', minLength: 1 }, reboot: BOOLEAN },
  procedures: [temporaryVoter],
  obeysLimit: true,
  once: () => true,

  plan(draft, { hosts, vars: { run = draft.cluster.desired.vars.run, reboot } }) {
    rollThrough(draft, hosts, { run, reboot });
  },
};
