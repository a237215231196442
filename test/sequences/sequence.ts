// Plays one sequence from its beginning to a healthy cluster, and cuts a failing one down to the moves that matter.

import { apply, type Command, type Scene } from './apply.js';
import { DECLARATIONS } from './declarations.js';
import { EMPTY_LOG } from './etcd.js';
import { EDITS, FAULTS } from './events.js';
import type { Beginning, Move, Sequence } from './generate.js';
import { heal } from './heal.js';
import { BINARY, installCluster } from './install.js';
import { Inventory } from './inventory.js';
import { Judge } from './judge.js';
import type { Product } from './product.js';
import { BOOT_FAULTS } from './rolling.js';
import { Failure, Story } from './story.js';
import { hasSsh, ownerOf, World } from './world.js';

export function playSequence(product: Product, sequence: Sequence, counts = {}): { failure?: Failure; story: Story } {
  const story = new Story(counts);
  try {
    const scene = begin(product, sequence.beginning, story);
    for (const move of sequence.moves) makeMove(scene, move);
    story.tell('From here on, the operator follows advice.');
    heal(scene, canRun(scene, sequence.firstTry) ? sequence.firstTry : { playbook: 'converge' });
    return { story };
  } catch (error) {
    return {
      story,
      failure: error instanceof Failure ? error : new Failure(`the referee throws: ${error.message}`, error.stack),
    };
  }
}

/** Drops every move without which the sequence still fails in the same way. */
export function shrink(product: Product, sequence: Sequence, kind: string): Sequence {
  const fails = (candidate: Sequence) => playSequence(product, candidate).failure?.kind === kind;
  const simpler = ({ beginning, moves, firstTry }: Sequence): Sequence[] => [
    ...(firstTry.playbook === 'converge' ? [] : [{ beginning, moves, firstTry: { playbook: 'converge' } }]),
    ...(beginning.masters === 0 ? [] : [{ beginning: { ...beginning, masters: 0 }, moves, firstTry }]),
    ...moves.map((_, i) => ({ beginning, moves: moves.toSpliced(i, 1), firstTry })).reverse(),
  ];
  const next = simpler(sequence).find(fails);
  return next ? shrink(product, next, kind) : sequence;
}

function begin(
  product: Product,
  { members, masters, keyHolders, version, patroni, plain }: Beginning,
  story: Story,
): Scene {
  const world = new World(version);
  if (patroni && masters > 0) world.patroni = { paused: false };
  const inventory = new Inventory(world, 'ours');
  const named = (prefix: string, length: number) => Array.from({ length }, (_, i) => world.host(`${prefix}${i + 1}`));
  const [hosts, clients] = [named('h', members || 3), named('m', masters)];
  for (const host of hosts) inventory.list(host, 'etcd');
  for (const host of clients) inventory.list(host, 'masters');
  if (members > 0) installCluster(world, 'ours', hosts, keyHolders, clients, plain);
  else hosts[0].programs[BINARY] = version;
  world.backups.other = { owner: 'other', log: { ...EMPTY_LOG, entries: world.newEntry() } };
  const cluster = `${members} members of etcd ${version}${plain ? ' without TLS' : ''}, the CA key on ${keyHolders}, and ${masters} ${world.patroni ? 'Patroni nodes' : 'masters'}`;
  story.tell(members > 0 ? cluster : `3 blank hosts, and etcd ${version} on h1`);
  return { product, world, inventory, story, judge: new Judge(world, story) };
}

/** An older release lacks some playbooks, and a restore needs a backup. */
function canRun({ product, world }: Scene, { playbook }: Command): boolean {
  if (playbook.endsWith('restore') && !world.backups.ours) return false;
  return playbook.includes('_') || product.builtIn.includes(playbook);
}

function makeMove(scene: Scene, move: Move): void {
  const { world, story } = scene;
  if ('event' in move) {
    if (move.host.startsWith('m') && !world.hosts.some(({ name }) => name === move.host)) return;
    scene.judge.event(() => {
      if (
        !(FAULTS[move.event] ?? EDITS[move.event] ?? DECLARATIONS[move.event] ?? BOOT_FAULTS[move.event])(
          world.host(move.host),
          world,
          scene.inventory,
        )
      )
        return;
      story.tell(`${move.host} ${move.event}`);
      story.count('events', move.event);
    });
  } else if (move.drillOn) {
    const host = world.host(move.drillOn);
    if (!hasSsh(host) || ownerOf(host) === 'ours') return;
    const inventory = new Inventory(world, 'other');
    inventory.list(host, 'etcd');
    story.count('events', 'is used for a drill');
    apply(scene, move, inventory);
  } else if (canRun(scene, move)) apply(scene, move);
}
