import { damagedFiles, damagedNotes } from '../model/checks/verdicts.js';
import { hostRows } from '../model/cluster/cluster.js';
import type { Advice } from '../model/facts/facts.js';
import { blocker, warning } from '../model/plan.js';
import { unique } from '../model/words.js';
import { setAsideNote } from '../steps/set-aside-note.js';
import type { Draft } from './draft.js';
import { procedureOf } from './index.js';
import { abandonJoin } from './join/index.js';
import { undoFence } from './rebuild/fence.js';
import { rebuildUnderWay } from './rebuild/state.js';
import { clearLeftovers, openWork } from './standing.js';

/** Calls off all work that can be, and clears the intents that are damaged or left over. */
export function abandonWork(draft: Draft): void {
  if (draft.report(...draft.cluster.conflicts)) return;
  const start = draft.cluster;
  for (const { host, path } of damagedFiles(start).filter(({ newer }) => !newer))
    draft.add(setAsideNote, { host, path }, 'it cannot be read');
  if (draft.report(...damagedNotes(draft.cluster))) return;

  const objections: (Advice | undefined)[] = [];
  for (const intent of openWork(draft.cluster)) {
    // Work that must go on may need the rest: a rebuild its joins, or a change of CA its temporary voter.
    if (objections.some(Boolean)) break;
    objections.push(procedureOf(intent).abandon(draft, intent));
  }
  // A learner needs no intent, as the member list shows it.
  for (const row of objections.some(Boolean) ? [] : hostRows(draft.cluster, 'joining'))
    objections.push(abandonJoin(draft, row));
  // A recovery that the other members have overtaken is a leftover, but its fence still stands.
  const overtaken = draft.cluster.rebuild !== undefined && !rebuildUnderWay(draft.cluster);
  clearLeftovers(draft);
  if (overtaken) undoFence(draft);

  // What can be called off is not held up by what cannot.
  const report = draft.cluster === start ? blocker : warning;
  draft.report(...unique(objections).map(({ message, fix }) => report(null, message, fix)));
}
