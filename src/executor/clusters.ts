import { Inventory } from '../inventory/inventory.js';
import { messageOf, QuorateError } from '../model/errors.js';
import type { Advice } from '../model/facts/facts.js';
import { unique } from '../model/words.js';
import type { Options } from './session.js';

/** What came of one cluster. `cluster` is its group in the inventory. */
export type OfCluster<T> = { cluster: string } & ({ result: T } | { error: Advice });

/**
 * Does `work`, such as `look` or `doctor`, on several clusters of one inventory at once. Each has connections of its own,
 * so none waits for another, and an error in one ends no other. The inventory is read once.
 */
export function eachCluster<O extends Options, T>(
  groups: string[],
  options: O,
  work: (options: O) => Promise<T>,
): Promise<OfCluster<T>>[] {
  const { inventory = [], extraVars = [] } = options;
  const whole = new Inventory({ ...options, inventory, extraVars, cluster: undefined });
  // A misspelt group is refused before any host is contacted.
  const narrowed = unique(groups).map((cluster) => ({ cluster, parsed: whole.within(cluster) }));
  return narrowed.map(({ cluster, parsed }) =>
    work({ ...options, cluster, parsed }).then(
      (result) => ({ cluster, result }),
      (error) => {
        const fix = error instanceof QuorateError ? error.fix : `Run it for ${cluster} alone, with -vvv.`;
        return { cluster, error: { message: messageOf(error), fix } };
      },
    ),
  );
}
