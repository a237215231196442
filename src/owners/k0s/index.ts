import { messageOf, QuorateError } from '../../model/errors.js';
import { K0S, UNIT } from '../../platforms/members/k0s.js';
import type { Owner } from '../owner.js';
import { joinControllers, replace } from './join.js';
import { awaitApi, awaitController, installController, startWithToken } from './join-steps.js';
import { askToLeave, deleteLeftover } from './leave-steps.js';
import { finish, leaveIfDead, repair, retireControllers } from './members.js';
import { readNodes, removeNode } from './nodes.js';
import { k0sRows, onAController, readObjects, recordOf } from './objects.js';
import { readSetups } from './setup.js';
import { giveToken, voidToken } from './token-steps.js';

export const k0s: Owner = {
  name: K0S,

  async look(cluster, fleet) {
    if (!k0sRows(cluster).some((row) => row.member || row.host.established)) return undefined;
    const mend = `k0s writes that object when ${UNIT} starts, so restart it there. If the host is gone for good, run on another controller: k0s etcd leave --peer-address ADDRESS`;
    const known = { platform: K0S, source: 'EtcdMember', mend };
    try {
      const [objects, version, nodes, setups] = await Promise.all([
        readObjects(cluster, fleet),
        onAController(cluster, fleet, 'ask k0s for its version', () => ['version']),
        readNodes(cluster, fleet),
        readSetups(cluster, fleet),
      ]);
      return {
        ...known,
        records: objects.map(recordOf),
        details: { version: /\d+\.\d+\.\d+/.exec(version)?.[0], nodes, setups },
      };
    } catch (error) {
      const fix = error instanceof QuorateError ? error.fix : `Try it there: k0s kubectl get etcdmembers -o json`;
      return { ...known, records: [], silence: { message: messageOf(error), fix } };
    }
  },

  repair,
  join: joinControllers,
  removeDead: leaveIfDead,
  replace,
  retire: retireControllers,
  finish,
  // k0s keeps no state of quorate's: a join or a leave that it has been asked for is its own from then on.
  abandon() {},

  instead: {
    tls: 'k0s runs etcd with mutual TLS already.',
    certificates: `k0s issues new leaves each time ${UNIT} starts, and converge restarts it where they are due. For a new CA, see k0s's manual.`,
    restart: `Restart ${UNIT} on one controller at a time, with \`quorate status\` in between.`,
    upgrade: 'etcd comes with k0s: upgrade that, with k0sctl or Autopilot.',
    recovery: 'Use `k0s restore` or `k0sctl apply --restore-from`, with an archive from `k0s backup`.',
    bootstrap: 'Install the first controller with k0s or k0sctl.',
  },

  backupCaveat: {
    message:
      "`k0s restore` takes a snapshot only in an archive with the cluster's keys and config, which this one lacks",
    fix: 'For a backup to restore from, run `k0s backup` on a controller, or `k0sctl backup`.',
  },

  steps: [
    removeNode,
    askToLeave,
    deleteLeftover,
    giveToken,
    installController,
    startWithToken,
    awaitController,
    awaitApi,
    voidToken,
  ],
};
