import type { Cluster } from '../model/cluster/cluster.js';
import type { HeldIntent } from '../model/cluster/intents.js';
import type { Intent } from '../model/facts/intent.js';
import { intentPath, sameWork } from '../model/facts/intent.js';
import { TEMPORARY_NAME } from '../model/facts/temporary.js';
import type { Finding } from '../model/plan.js';
import { warning } from '../model/plan.js';
import { listed } from '../model/words.js';
import { discardRehearsal } from '../steps/discard-rehearsal.js';
import type { Draft } from './draft.js';
import { PROCEDURES, procedureOf } from './index.js';
import { clearOn } from './intents.js';
import { discardUnpackedOf } from './rebuild/state.js';

/** One piece of work, with all the hosts that hold its intent. */
export interface Work extends Omit<HeldIntent, 'holder'> {
  holders: string[];
}

/** Every intent on the hosts, and whether it is to be believed. */
export function workOn(cluster: Cluster): Work[] {
  const all: Work[] = [];
  for (const { holder, ...held } of cluster.held) {
    const { intent } = held;
    const doubt = held.standing === 'current' ? procedureOf(intent).doubt?.(intent, cluster) : undefined;
    const judged = doubt ? { intent, standing: 'leftover' as const, why: doubt } : held;
    const same = all.find((work) => work.standing === judged.standing && sameWork(work.intent, intent));
    if (same) same.holders.push(holder);
    else all.push({ ...judged, holders: [holder] });
  }
  return all;
}

/** The intents of the work that is under way, in the order in which it is finished. */
export function openWork(cluster: Cluster): Intent[] {
  const open = workOn(cluster).flatMap(({ intent, standing }) => (standing === 'current' ? [intent] : []));
  return PROCEDURES.flatMap(({ kind }) => open.filter((intent) => intent.kind === kind));
}

/** A leftover does nothing, but could look true again some day. */
export function clearLeftovers(draft: Draft, kind?: Intent['kind']): void {
  for (const { intent, standing, holders, why } of workOn(draft.cluster)) {
    if (standing !== 'leftover' || intent.kind !== (kind ?? intent.kind)) continue;
    discardUnpackedOf(draft, intent);
    for (const host of intent.kind === 'rehearsal' ? holders : []) draft.add(discardRehearsal, { host }, `${why}`);
    clearOn(draft, intent, holders, `it is a leftover: ${why}`);
  }
}

/** What `status` says of a piece of work. */
export function findingOn(cluster: Cluster, { intent, standing, holders, why }: Work): Finding {
  const procedure = procedureOf(intent);
  const begun = intent.operator && intent.time ? `, begun by ${intent.operator} at ${intent.time},` : '';
  const [what, where] = [`${procedure.title(intent)}${begun}`, `${intentPath(intent)} on ${listed(holders)}`];
  if (standing === 'current') {
    const goOn = procedure.advice?.(intent, cluster) ?? 'Finish it: quorate apply';
    const stuck = openWork(cluster).some((each) => procedureOf(each).noWayBack?.(each, cluster));
    const fix = stuck ? goOn : `${goOn}\n    Or call it off: quorate apply abandon`;
    return warning('unfinished-work', null, `Unfinished work: ${what} is noted in ${where}`, fix);
  }
  const unit = intent.kind === 'temporary-voter' ? `stop and disable ${TEMPORARY_NAME}.service, and ` : '';
  const fix =
    standing === 'leftover'
      ? 'Clear it: quorate apply'
      : `Finish or abandon it with that cluster's inventory. If that cluster is gone, ${unit}delete the file on ${listed(holders)}.`;
  return warning('intent-ignored', null, `The intent of ${what} in ${where} is not acted on: ${why}`, fix);
}
