import { Session } from '../../executor/session.js';
import { EXIT } from '../exit.js';
import type { CommonOptions } from '../options.js';
import { json } from '../render/plain.js';

export function facts(options: CommonOptions): Promise<number> {
  return Session.with(options, async (session) => {
    process.stdout.write(json((await session.look()).facts));
    return EXIT.done;
  });
}
