import type { IntentOf } from '../../model/facts/intent.js';
import type { Procedure } from '../procedure.js';

/**
 * A rehearsal notes the paths of its copies on the host, and deletes them and the note as it ends. It changes nothing
 * else, so a note that outlasts it is always a leftover, with no work to go on with.
 */
export const rehearsal: Procedure<IntentOf<'rehearsal'>> = {
  kind: 'rehearsal',
  fields: () => ({ host: 'text', paths: 'texts' }),
  title: ({ host }) => `a rehearsal on ${host}`,
  doubt: () => 'it was cut short, and only its copies are left',
  finish() {},
};
