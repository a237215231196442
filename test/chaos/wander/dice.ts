import { seeded } from '../trial.js';

/** Choices that depend on a text alone. */
export class Dice {
  /** From 0 to 1. */
  readonly fraction: () => number;

  constructor(seed: string) {
    this.fraction = seeded(seed);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Nothing, if the list is empty. */
  pick<T>(items: T[]): T | undefined {
    return items[Math.floor(this.fraction() * items.length)];
  }

  /** The name of an entry, each as likely as its weight. */
  weighted(table: Record<string, { weight: number }>): string {
    return this.pick(Object.entries(table).flatMap(([name, { weight }]) => Array(weight).fill(name)));
  }
}
