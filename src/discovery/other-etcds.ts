import { localAccess } from '../model/cluster/access.js';
import type { Facts, HostFacts, Settings } from '../model/facts/facts.js';
import { dataDirOf, leavesOf, trustFilesOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import { EVENTS_UNIT, etcdEvents } from '../platforms/clients/etcd-events.js';
import { etcdProcesses } from '../platforms/processes.js';
import type { Survey } from '../platforms/survey.js';
import type { Fleet } from '../remote/fleet.js';
import { askEtcd, isAnswer } from './ask-etcd.js';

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

/** Asks the member of another cluster that a plan may restart, as that must not cost that cluster its quorum. */
export async function askOtherEtcds(fleet: Fleet, facts: Facts, machine: HostFacts): Promise<void> {
  for (const client of machine.clients) {
    const { asMember: settings, active } = client;
    if (!settings || !active) continue;
    const etcd = {
      platform: 'systemd',
      service: EVENTS_UNIT,
      enabled: true,
      running: true,
      user: 'root',
      needs: [],
      files: [],
      settings,
    };
    const access = localAccess(facts, { ...machine, etcd });
    const reply = await askEtcd(fleet, access, machine.name);
    if (isAnswer(reply) && reply.members)
      client.answer = { memberId: reply.memberId, readable: reply.readable, members: reply.members };
  }
}
