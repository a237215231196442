import type { HostFacts, Settings } from '../model/facts/facts.js';
import { dataDirOf, leavesOf, trustFilesOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import { EVENTS_UNIT, etcdEvents } from '../platforms/clients/etcd-events.js';
import { etcdProcesses } from '../platforms/processes.js';
import type { Survey } from '../platforms/survey.js';

/** Notes which of a member's TLS files another cluster's etcd on the host reads too. */
export function noteOtherEtcds(survey: Survey, machine: HostFacts): void {
  const { etcd } = machine;
  if (!etcd) return;
  // kubespray's second cluster is kept in step only as long as it reads the first one's CA file, and is not the one meant.
  machine.clients = machine.clients.filter(
    ({ platform, caFile = '' }) =>
      platform !== etcdEvents.name || (etcd.service !== EVENTS_UNIT && trustFilesOf(etcd.settings).includes(caFile)),
  );
  if (etcd.platform !== 'systemd' || !etcd.binary) return;
  const own = filesOf(etcd.settings);
  const shared = etcdProcesses(survey)
    .filter(({ unit, settings }) => unit !== etcd.service && dataDirOf(settings) !== dataDirOf(etcd.settings))
    .flatMap(({ unit, settings }) => {
      const files = filesOf(settings).filter((path) => own.includes(path));
      return files.length > 0 ? [{ unit: unit ?? 'another etcd', name: settings.name, files }] : [];
    });
  if (shared.length > 0) machine.otherEtcds = shared;
}

function filesOf(settings: Settings): string[] {
  return unique([...trustFilesOf(settings), ...leavesOf(settings).map(({ cert }) => cert)]);
}
