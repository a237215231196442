import { QuorateError } from '../../model/errors.js';
import { hostFacts } from '../../model/facts/facts.js';
import { sharedFiles } from '../../model/tls/daemons.js';
import { must } from '../../remote/commands.js';
import { sh } from '../../remote/quote.js';
import type { Live } from '../step.js';

/** A write follows links, and the plan knows files only by their paths. */
export async function refuseLinksToShared({ before, fleet }: Live, host: string, paths: string[]): Promise<void> {
  const machine = hostFacts(before.facts, host);
  const existing = paths.filter((path) => machine.pki[path]);
  if (existing.length === 0) return;
  const shared = sharedFiles(machine).filter((path) => !paths.includes(path));
  const script = [...existing, ...shared].map((path) => sh`readlink -m -- ${path}`).join('\n');
  const real = (await must(await fleet.shell(host), 'follow links', script)).trimEnd().split('\n');
  for (const [i, path] of existing.entries()) {
    const other = shared[real.slice(existing.length).indexOf(real[i] ?? '')];
    if (!other) continue;
    throw new QuorateError(
      `${host}: ${path} and ${other} are one file through a link, and it also serves something besides etcd`,
      'Replace the link with a copy of the file, and run again.',
    );
  }
}
