import { corruptIds, NO_MEMBER } from '../model/checks/alarms.js';
import { mayChangeMembers } from '../model/checks/health.js';
import { disarmAlarm } from '../steps/disarm-alarm.js';
import type { Draft } from './draft.js';

/** A CORRUPT alarm outlives the member that it names, and the cluster takes no write until it is disarmed. */
export function disarmForDeparted(draft: Draft): void {
  const { members } = draft.cluster;
  const departed = corruptIds(draft.cluster).filter(
    (id) => id !== NO_MEMBER && !members.some((each) => each.id === id),
  );
  disarmCorrupt(draft, departed, 'the member that it names has left the cluster');
}

export function disarmCorrupt(draft: Draft, memberIds: string[], reason: string): void {
  if (memberIds.length > 0 && !draft.report(...mayChangeMembers(draft.cluster)))
    draft.add(disarmAlarm, { host: null, alarm: 'CORRUPT', memberIds }, reason);
}
