import { mayChangeMembers } from '../../model/checks/health.js';
import { alarmsOf, type HostRow, managedRows } from '../../model/cluster/cluster.js';
import { etcdOn } from '../../model/facts/facts.js';
import { quotaOf } from '../../model/facts/settings.js';
import { declaredSettings } from '../../model/settings/declared.js';
import { disarmAlarm } from '../../steps/disarm-alarm.js';
import type { Draft } from '../draft.js';

/** A database that fills more of its quota than this would soon raise NOSPACE again. */
const ROOMY = 0.9;

/** etcd never clears the alarm by itself, and the raised quota was declared for just that. */
export function disarmIfQuotaRaised(draft: Draft): void {
  const { cluster } = draft;
  if (!alarmsOf(cluster).some(({ alarm }) => alarm === 'NOSPACE')) return;
  const rows = managedRows(cluster);
  const hasRoom = ({ name, answer }: HostRow): boolean => {
    const { liveSettings, settings } = etcdOn(cluster.facts, name);
    return answer !== undefined && answer.dbBytes < ROOMY * quotaOf(liveSettings ?? settings);
  };
  const declared = rows.some((row) => declaredSettings(row.host)['quota-backend-bytes'] !== undefined);
  if (!declared || rows.length < cluster.members.length || !rows.every(hasRoom)) return;
  if (!draft.report(...mayChangeMembers(cluster)))
    draft.add(disarmAlarm, { host: null }, 'every database is well within its quota');
}
