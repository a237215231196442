import { type Discovered, discover as discoverCluster } from '../../index.js';
import { isBlocked } from '../../model/plan.js';
import { count } from '../../model/words.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { plain } from '../render/plain.js';

export async function discover(hosts: string[], flags: CommonFlags): Promise<number> {
  const found = await discoverCluster({ ...(await libraryOptions(flags)), hosts });
  process.stdout.write(plain(found.inventory));
  // The inventory is likely to go to a file, where nobody reads its comments.
  for (const note of notesOn(found)) process.stderr.write(`${plain(note)}\n`);
  return EXIT.done;
}

function notesOn({ missing, strangers, plan }: Discovered): string[] {
  const notes = [
    ...missing.map(
      ({ member, message, fix }) => `Member ${member.name || member.id} is only a comment: ${message}\n  → ${fix}`,
    ),
    ...strangers.map((host) => `${host} is left out: no member or known client of this cluster was found on it.`),
  ];
  if (isBlocked(plan)) return [...notes, 'With this inventory, a plan is refused. To see why: quorate plan -i FILE'];
  if (plan.steps.length === 0) return notes;
  return [
    ...notes,
    `With this inventory, a plan has ${count(plan.steps.length, 'step')}. To see why: quorate plan -i FILE -v`,
  ];
}
