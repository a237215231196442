// Sequences in which the members change their release, among the moves of any other sequence.
import type { Command } from './apply.js';
import type { Move, Sequence } from './generate.js';
import { Random } from './random.js';
import { ARCHIVES } from './releases.js';

const SHARE_OF_SEQUENCES = 0.15;
/** Keeps these dice apart from the sequence's own, so that its other moves stay as they are. */
const DICE = 104_729;
const TURNING_POINTS = ['edit-config', 'install-release', 'restart-member', 'start-downgrade', 'start-temporary-voter'];

/** The same cluster and moves on a later etcd, with upgrades and downgrades among them. Most of these are stopped. */
export function withReleases(sequence: Sequence, seed: number, number: number): Sequence {
  const random = new Random(seed + DICE, number);
  if (!random.chance(SHARE_OF_SEQUENCES)) return sequence;
  const { beginning, moves, firstTry } = sequence;
  let at = random.below(ARCHIVES.length);
  const version = ARCHIVES[at];
  const change = (): Command => {
    const up = at === 0 || (at < ARCHIVES.length - 1 && random.chance(0.5));
    at += up ? 1 : -1;
    const playbook = `${random.chance(0.15) ? 'etcd_' : ''}${up ? 'upgrade' : 'downgrade'}`;
    const temporary = beginning.members === 2 && random.chance(0.6);
    const vars = { etcd_archive: `etcd-v${ARCHIVES[at]}.tar.gz`, ...(temporary && { etcd_temporary_voter: true }) };
    const stop = { at: random.fraction(), after: random.chance(0.5) ? [random.pick(TURNING_POINTS)] : [] };
    return { playbook, vars, ...(random.chance(0.7) && { stop }) };
  };
  const mixed: Move[] = [...moves];
  // The first comes early, while the cluster is still well enough for it.
  for (let left = 1 + random.below(3), place = beginning.members > 0 ? 0 : 1; left > 0; left--) {
    mixed.splice(place, 0, change());
    place += 1 + random.below(3);
  }
  return {
    beginning: { ...beginning, version },
    moves: mixed,
    firstTry: random.chance(0.3) ? { ...change(), stop: undefined } : firstTry,
  };
}
