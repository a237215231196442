import { damagedFiles, damagedNotes } from '../model/checks/verdicts.js';
import { hostRows } from '../model/cluster/cluster.js';
import type { Advice } from '../model/facts/facts.js';
import { blocker, warning } from '../model/plan.js';
import { downgradeTarget } from '../model/releases/state.js';
import { setAsideNote } from '../steps/set-aside-note.js';
import type { Draft } from './draft.js';
import { procedureOf } from './index.js';
import { abandonJoin, objectionToAbandonJoin } from './join/index.js';
import { undoFence } from './rebuild/fence.js';
import { rebuildUnderWay } from './rebuild/state.js';
import { callOffDowngrade } from './release/downgrade.js';
import { clearLeftovers, openWork } from './standing.js';

/** Calls off all work that can be, and clears the intents that are damaged or left over. */
export function abandonWork(draft: Draft): void {
  if (draft.report(...draft.cluster.conflicts)) return;
  const start = draft.cluster;
  for (const { host, path } of damagedFiles(start).filter(({ newer }) => !newer))
    draft.add(setAsideNote, { host, path }, 'it cannot be read');
  if (draft.report(...damagedNotes(draft.cluster))) return;
  // Whoever only wants the damaged file gone must not lose sound work with it.
  if (draft.cluster !== start && (openWork(draft.cluster).length > 0 || downgradeTarget(draft.cluster))) {
    const fix = 'Finish it: quorate apply\n    Or call that off too: quorate apply abandon';
    draft.report(
      warning('intent-damaged', null, 'Other intents on the hosts are whole, so their work is not called off yet', fix),
    );
    return;
  }

  const objection = abandonInTurn(draft);
  callOffDowngrade(draft, 'the work is called off');
  // A recovery that the other members have overtaken is a leftover, but its fence still stands.
  const overtaken = draft.cluster.rebuild !== undefined && !rebuildUnderWay(draft.cluster);
  clearLeftovers(draft);
  if (overtaken) undoFence(draft);

  // What can be called off is not held up by what cannot.
  const report = draft.cluster === start ? blocker : warning;
  if (objection) draft.report(report('no-way-back', null, objection.message, objection.fix));
}

/** Stops at the first work that must go on, as that may need the rest: a change of CA its temporary voter, say. */
function abandonInTurn(draft: Draft): Advice | undefined {
  for (const intent of openWork(draft.cluster)) {
    const procedure = procedureOf(intent);
    const objection = procedure.noWayBack?.(intent, draft.cluster);
    if (objection) return objection;
    procedure.abandon?.(draft, intent);
  }
  // A learner needs no intent, as the member list shows it.
  for (const { name } of hostRows(draft.cluster, 'joining')) {
    const objection = objectionToAbandonJoin(draft.cluster, name);
    if (objection) return objection;
    abandonJoin(draft, name);
  }
  return undefined;
}
