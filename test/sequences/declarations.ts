// Declared settings, names and data directories: the operator's edits, and what must be true of them at the end.
import type { Scene } from './apply.js';
import { entryOf, FATAL } from './etcd.js';
import type { Move, Sequence } from './generate.js';
import type { Inventory } from './inventory.js';
import { Random } from './random.js';
import { dataDirOf, type Host, hasSsh, ownerOf } from './world.js';

const SHARE_OF_SEQUENCES = 0.3;
const OTHER_DISK = '/srv/etcd';

function declare(inventory: Inventory, settings: object): boolean {
  inventory.settings = { ...inventory.settings, ...settings };
  return true;
}

function declareFor(inventory: Inventory, { name }: Host, vars: object): boolean {
  inventory.hostVars.set(name, { ...inventory.hostVars.get(name), ...vars });
  return true;
}

export const DECLARATIONS: Record<string, (host: Host, world: unknown, inventory: Inventory) => boolean> = {
  'and all others are to have a setting': (_, __, inventory) => declare(inventory, { 'snapshot-count': '5000' }),
  'and all others are to lose a setting': (_, __, inventory) => declare(inventory, { 'snapshot-count': null }),
  'and all others are to have a fatal setting': (_, __, inventory) => declare(inventory, FATAL),
  'is to have another name': (host, _, inventory) => declareFor(inventory, host, { etcd_member_name: `${host.name}b` }),
  'is to have its data on another disk': (host, _, inventory) =>
    declareFor(inventory, host, { etcd_data_dir: OTHER_DISK }),

  'has a setting edited by hand'({ etcd }) {
    if (!etcd.unit || ownerOf(etcd.host) === 'other') return false;
    etcd.unit = { ...etcd.unit, settings: { ...etcd.unit.settings, 'snapshot-count': '77' } };
    return true;
  },
};

/** Puts declarations, and runs that act on them, among the moves. They have dice of their own, so the rest stays as it was. */
export function withDeclarations(sequence: Sequence, seed: number, number: number): Sequence {
  const random = new Random(-seed, number);
  if (!random.chance(SHARE_OF_SEQUENCES)) return sequence;
  const moves = [...sequence.moves];
  for (let left = 1 + random.below(3); left > 0; left--) {
    const host = `h${1 + random.below(sequence.beginning.members || 3)}`;
    const stop = random.chance(0.55) ? { at: random.fraction(), killed: random.chance(0.4) } : undefined;
    const playbook = random.weighted({ reconfigure: 5, converge: 3, etcd_settings: 1, etcd_reconfigure: 1 });
    const run: Move = { playbook, stop, vars: random.chance(0.3) ? { etcd_temporary_voter: true } : {} };
    const at = random.below(moves.length + 1);
    moves.splice(at, 0, { event: random.pick(Object.keys(DECLARATIONS)), host });
    if (random.chance(0.8)) moves.splice(at + 1 + random.below(2), 0, run);
  }
  return { ...sequence, moves };
}

/** Whoever reads etcd's log sees that the value is the cause. */
export function correctFatalSetting({ inventory }: Scene): string | undefined {
  if (inventory.settings['auth-token'] !== FATAL['auth-token']) return undefined;
  declare(inventory, { 'auth-token': 'simple' });
  return 'corrects etcd_settings';
}

/** What a serving member lacks of all that the inventory declares for it. */
export function undeclaredState({ inventory }: Scene): string | undefined {
  for (const { name, etcd } of inventory.wanted().filter(hasSsh)) {
    const { etcd_member_name: memberName, etcd_data_dir: dir } = inventory.hostVars.get(name) ?? {};
    for (const [setting, value] of Object.entries(inventory.settings)) {
      if ((etcd.unit.settings[setting] || null) !== value) return 'the files of a member lack a declared setting';
      if ((etcd.process.settings[setting] || null) !== value) return 'a member runs without a declared setting';
    }
    if (memberName && entryOf(etcd, etcd.data.log).name !== memberName) return 'a member has not its declared name';
    if (dir && dataDirOf(etcd) !== dir) return 'the data of a member is not in its declared directory';
  }
  return undefined;
}
