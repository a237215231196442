import { alarmFindings } from '../../model/checks/alarms.js';
import { alarmsOf } from '../../model/cluster/cluster.js';
import { remedyForSpace } from '../database.js';
import type { Check } from '../examination.js';

export const alarm: Check = (examination) => {
  const { cluster } = examination;
  return alarmsOf(cluster).map(({ alarm, memberId }) => {
    const usual = alarmFindings(cluster).find(({ message }) => message.includes(alarm));
    return {
      code: 'alarm',
      severity: 'critical',
      host: cluster.rows.find(({ member }) => member?.id === memberId)?.host?.name ?? null,
      message: `A ${alarm} alarm stands, so the cluster refuses writes`,
      evidence: `etcd lists ${alarm} for member ${memberId} (there should be no alarm)`,
      fix: alarm === 'NOSPACE' || !usual ? remedyForSpace(examination).fix : usual.fix,
    };
  });
};
