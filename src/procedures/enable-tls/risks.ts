import { type Cluster, rowOf } from '../../model/cluster/cluster.js';
import type { Settings } from '../../model/facts/facts.js';
import { type RiskFinding, risk } from '../../model/plan.js';
import { calicoHosts, someOf } from '../../model/tls/calico.js';
import { clientDaemons, daemonName } from '../../model/tls/daemons.js';
import { awaitsTls, isPlain, listenersOn } from '../../model/tls/plain.js';
import { unknownAddresses, unknownPrograms } from '../../model/tls/strangers.js';
import { listed } from '../../model/words.js';
import { editConfig } from '../../steps/edit-config.js';
import { restartMember } from '../../steps/restart-member.js';
import type { Params } from '../../steps/step.js';
import { plainClients, whyNotMovable } from './clients.js';

const IN_TWO_RUNS = `Add -e etcd_keep_http=true, which leaves plain HTTP open beside TLS. Move them yourself, and then run enable-tls without it.
    quorate cannot see which protocol a connection speaks, so it names those that you have moved too.`;

/** Whoever still speaks plain HTTP is locked out once the members stop listening for it. */
export function risksOfClosingPlainHttp(step: { kind: string; params: Params }, before: Cluster): RiskFinding[] {
  if (!closesPlainHttp(step, before)) return [];
  const left = [
    ...plainClients(before).map((each) => `${daemonName(each)} (${whyNotMovable(each) ?? 'not moved yet'})`),
    ...clientDaemons(before)
      .filter(({ machine, client }) => client && awaitsTls(machine, client))
      .map((each) => `${daemonName(each)} (not restarted yet)`),
  ];
  const kinds = [
    ['Clients that are not in the inventory are connected from', unknownAddresses(before)],
    ['Programs that quorate does not know are connected:', unknownPrograms(before)],
    ['These clients use plain HTTP:', left],
    ['Calico keeps its data in etcd on', someOf(calicoHosts(before))],
  ] as const;
  const lines = kinds.flatMap(([what, who]) => (who.length > 0 ? [`${what} ${listed(who)}`] : []));
  if (lines.length === 0) return [];
  const message = `${lines.join('.\n    ')}; closing plain HTTP will lock them out`;
  return [risk('unmanaged-clients', null, message, IN_TWO_RUNS)];
}

function closesPlainHttp({ kind, params }: { kind: string; params: Params }, before: Cluster): boolean {
  if ((kind !== editConfig.kind && kind !== restartMember.kind) || params.host === null) return false;
  const row = before.rows.find(({ name }) => name === params.host) && rowOf(before, params.host);
  const etcd = row?.machine.etcd;
  if (!etcd || !row.up) return false;
  const next = { ...etcd.settings, ...(params as { changes?: Settings }).changes };
  // A process does not show what it has read from a config file, but the member list shows what it advertises.
  const now = [...listenersOn(etcd.liveSettings ?? etcd.settings, 'client'), ...(row.member?.clientUrls ?? [])];
  const isNew = kind === editConfig.kind || row.machine.owed.etcd !== undefined || etcd.liveSettings !== undefined;
  return isNew && now.some(isPlain) && !listenersOn(next, 'client').some(isPlain);
}
