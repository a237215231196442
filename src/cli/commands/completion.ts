import type { Command } from 'commander';
import { RISKS } from '../../model/plan.js';
import { unique } from '../../model/words.js';
import { builtInPlaybooks } from '../../planner/playbook.js';
import { EXIT } from '../exit.js';
import { type Completable, SCRIPTS } from '../render/completion.js';

/** By the name of an argument or an option, where commander has no fixed list. */
const SUGGESTIONS: Record<string, () => readonly string[]> = { playbook: builtInPlaybooks, allow: () => RISKS };

export function completion(program: Command, shell: keyof typeof SCRIPTS): number {
  process.stdout.write(SCRIPTS[shell](program.commands.map(completable)));
  return EXIT.done;
}

function completable(command: Command): Completable {
  const values = (name: string, choices?: string[]): readonly string[] => choices ?? SUGGESTIONS[name]?.() ?? [];
  return {
    name: command.name(),
    description: command.description(),
    words: command.registeredArguments.flatMap((each) => values(each.name(), each.argChoices)),
    options: command
      .createHelp()
      .visibleOptions(command)
      .map((option) => ({
        flags: unique([option.short, option.long]),
        description: option.description,
        values: option.required ? values(option.name(), option.argChoices) : undefined,
      })),
  };
}
