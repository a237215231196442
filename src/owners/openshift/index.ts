import { QuorateError, Refusal } from '../../model/errors.js';
import { hostFacts, underMaintenance } from '../../model/facts/facts.js';
import { OPENSHIFT, OPERATOR_OWNED } from '../../platforms/members/openshift-node.js';
import type { Owner } from '../owner.js';
import { takeLease } from './lease.js';
import { lookThroughOc } from './look.js';
import { addUnlessAdded, awaitVoter } from './member-steps.js';
import { BY_MACHINES, finish, moveMembers, putOverrideBack, refuseRemovals, replace } from './members.js';
import { Oc } from './oc.js';
import { INTENT, OVERRIDE, restoreOverride, setOverride } from './override.js';
import { approveCsr, renewSecrets } from './secrets.js';
import { snapshotToOperator } from './snapshot.js';

const KNOWN = { platform: OPENSHIFT, source: 'Node', mend: BY_MACHINES, hostless: true, records: [] };

const UNFINISHED = {
  message: `An earlier run has left ${OVERRIDE} set`,
  fix: `Finish it: quorate apply. The earlier value is in the annotation ${INTENT} of etcd/cluster.`,
};

export const openshift: Owner = {
  name: OPENSHIFT,

  async lookWithoutSsh(desired, facts, fleet, lock) {
    if (!desired.vars.openshift_kubeconfig_path) return undefined;
    const oc = new Oc(desired);
    const names = desired.hosts.map(({ name }) => name);
    for (const { name } of desired.hosts.filter((host) => host.vars.etcd_maintenance)) {
      hostFacts(facts, name).unreachable = underMaintenance(name);
    }
    try {
      await lock?.takeShared(names, (holder) => takeLease(oc, holder));
      const found = await lookThroughOc(oc, desired, facts, fleet);
      return { ...KNOWN, ...found, unfinished: found.details.intent && UNFINISHED };
    } catch (error) {
      if (!(error instanceof QuorateError) || error instanceof Refusal) throw error;
      const silence = { message: error.message, fix: error.fix };
      for (const machine of facts.hosts) machine.unreachable = { kind: 'network', ...silence };
      return { ...KNOWN, silence };
    }
  },

  async look({ facts }) {
    const node = facts.hosts.find((machine) => machine.unrecognised === OPERATOR_OWNED);
    const fix =
      "Set openshift_kubeconfig_path to a cluster-admin's kubeconfig on this machine, and name each host as its Node.";
    return node && { ...KNOWN, silence: { message: `${node.name}: ${OPERATOR_OWNED}`, fix } };
  },

  // The operator restarts its members by itself.
  repair() {},
  join: moveMembers,
  removeDead: refuseRemovals,
  replace,
  retire: refuseRemovals,
  finish,
  abandon: putOverrideBack,

  instead: {
    tls: 'The operator runs etcd with mutual TLS already.',
    certificates:
      "The operator renews them. To force that, delete the secret in openshift-etcd, as in OpenShift's manual.",
    restart: 'Have the operator roll etcd out again: give spec.forceRedeploymentReason of etcd/cluster a new value.',
    upgrade: 'etcd comes with OpenShift: oc adm upgrade',
    recovery: "Use cluster-restore.sh or quorum-restore.sh on a control plane node, as in OpenShift's manual.",
    bootstrap: 'Install a cluster with openshift-install.',
  },

  backupCaveat: {
    message: "cluster-restore.sh takes a snapshot only together with the static pods' resources, which this one lacks",
    fix: 'For a backup to restore from, run /usr/local/bin/cluster-backup.sh DIRECTORY on a control plane node.',
  },

  steps: [snapshotToOperator, setOverride, renewSecrets, approveCsr, addUnlessAdded, awaitVoter, restoreOverride],
};
