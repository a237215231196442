import type { DesiredHost } from '../model/facts/desired.js';
import type { HostFacts, Installation } from '../model/facts/facts.js';
import { namedUnit } from '../model/facts/named-unit.js';
import { dataDirOf } from '../model/facts/settings.js';
import { maskInstallation } from '../platforms/config/mask-files.js';
import { MEMBER_PLATFORMS } from '../platforms/index.js';
import { findUneditable } from '../platforms/members/any-process.js';
import { OPERATOR_OWNED } from '../platforms/members/openshift-node.js';
import { Damaged, Unrecognised } from '../platforms/platform.js';
import { etcdProcesses, unknownLayoutOf } from '../platforms/processes.js';
import type { Survey } from '../platforms/survey.js';

/** Finds how etcd is set up on a host: by a platform that knows its layout, or else by its process alone. */
export async function detectMember(survey: Survey, host: DesiredHost, machine: HostFacts): Promise<void> {
  let damaged = false;
  const noteRefusal = (error: unknown): undefined => {
    if (!(error instanceof Unrecognised)) throw error;
    damaged ||= error instanceof Damaged;
    machine.unrecognised = error.message;
  };
  const found: Installation[] = [];
  for (const platform of MEMBER_PLATFORMS) {
    const etcd = await platform.detect(survey, host).catch(noteRefusal);
    if (etcd) found.push(maskInstallation(etcd));
  }
  // A static pod that runs beside a unit which the inventory names is another cluster's.
  const named = namedUnit(host.vars.etcd_unit) ? found.find(({ platform }) => platform === 'systemd') : undefined;
  machine.etcd = named ?? found.find((etcd) => etcd.running) ?? found.find((etcd) => etcd.enabled) ?? found[0];
  if (machine.etcd?.running || machine.etcd?.enabled) return;

  const [stray] = host.vars.etcd_unit && !machine.unrecognised ? [] : etcdProcesses(survey);
  // A process on the data of a known service was started by hand, or is on its way out. That is no layout of its own.
  const onKnownData = stray && machine.etcd && dataDirOf(stray.settings) === dataDirOf(machine.etcd.settings);
  const nothingKnown = !machine.etcd && !machine.unrecognised && !host.vars.etcd_unit;
  const mayBeUneditable = (stray && !onKnownData) || nothingKnown;
  if (host.wanted && mayBeUneditable && !damaged && machine.unrecognised !== OPERATOR_OWNED) {
    const etcd = await findUneditable(survey, host, machine, machine.unrecognised).catch(noteRefusal);
    if (etcd) {
      machine.etcd = maskInstallation(etcd);
      machine.unrecognised = undefined;
      return;
    }
  }
  if (stray) machine.unrecognised ??= unknownLayoutOf(stray);
}
