// Sequences that begin with plain HTTP, and in which TLS is enabled among the moves of any other sequence.
import type { Move, Sequence } from './generate.js';
import { Random } from './random.js';

const SHARE_OF_SEQUENCES = 0.1;
/** Keeps these dice apart from the sequence's own, so that its other moves stay as they are. */
const DICE = 1_299_709;
const TURNING_POINTS = ['edit-config', 'restart-member', 'update-member', 'start-temporary-voter'];

/** The model's masters always use TLS, so these sequences have none. */
export function withPlainHttp(sequence: Sequence, seed: number, number: number): Sequence {
  const random = new Random(seed + DICE, number);
  const { beginning } = sequence;
  if (!random.chance(SHARE_OF_SEQUENCES) || beginning.members === 0) return sequence;
  const moves: Move[] = [...sequence.moves];
  for (let left = 1 + random.below(2), place = random.below(2); left > 0; left--) {
    const vars = {
      ...(random.chance(0.2) && { etcd_keep_http: true }),
      ...(beginning.members === 2 && random.chance(0.6) && { etcd_temporary_voter: true }),
    };
    const stop = { at: random.fraction(), after: random.chance(0.5) ? [random.pick(TURNING_POINTS)] : [] };
    moves.splice(place, 0, { playbook: 'enable-tls', vars, ...(random.chance(0.75) && { stop }) });
    place += 1 + random.below(3);
  }
  return { ...sequence, beginning: { ...beginning, plain: true, masters: 0, keyHolders: 0 }, moves };
}
