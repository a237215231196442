import { posix } from 'node:path';
import { QuorateError } from '../model/errors.js';
import { hostFacts } from '../model/facts/facts.js';
import { isVerbatim } from '../model/facts/helper-files.js';
import { listed, renamed, unique } from '../model/words.js';
import { must } from '../remote/commands.js';
import { readFile } from '../remote/files.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

interface CopyFiles {
  host: string;
  from: string;
  files: [source: string, path: string][];
  /** For helper files: addresses and paths to replace in them. */
  renames?: Record<string, string>;
}

/** More paths than this do not fit a plan's line. */
const PATHS_SHOWN = 3;

function inWords(paths: string[]): string {
  const dirs = unique(paths.map((path) => posix.dirname(path)));
  return paths.length > PATHS_SHOWN && dirs.length === 1 ? `${paths.length} files in ${dirs[0]}` : listed(paths);
}

/** Copies small files, with their owner and mode, to paths that no running process reads. */
export const copyFiles: StepKind<CopyFiles> = {
  kind: 'copy-files',
  sign: '+',
  staging: ({ host, from }) => host !== from,

  describe: ({ host, from, files }) =>
    host === from
      ? `copy ${listed(files.map(([source, path]) => `${source} to ${path}`))}`
      : `copy ${inWords(files.map(([, path]) => path))} from ${from}`,

  simulate({ host, from, files }, facts) {
    for (const [source, path] of files) {
      const file = hostFacts(facts, from).pki[source];
      if (file) hostFacts(facts, host).pki[path] = structuredClone(file);
      const key = facts.caKeys.find((each) => each.host === from && each.path === source);
      if (key) facts.caKeys.push({ ca: key.ca, host, path });
      const machine = hostFacts(facts, host);
      if (hostFacts(facts, from).helpers?.includes(source))
        machine.helpers = unique([...(machine.helpers ?? []), path]);
    }
  },

  async run({ host, from, files, renames }, { fleet, journal }) {
    const shell = await fleet.shell(from);
    const copies = files.map(async ([source, path]) => {
      const data = await readFile(shell, source);
      if (!data)
        throw new QuorateError(
          `${from}: ${source} is not there`,
          'Put it back, or take it out of the config, and plan again.',
        );
      const [named = '', numbered, mode] = (
        await must(shell, `look at ${source}`, sh`stat -L -c '%U:%G %u:%g %a' -- ${source}`)
      )
        .trim()
        .split(' ');
      // Latin-1 gives back every byte as it was.
      const own = renames && !isVerbatim(source) && Buffer.from(renamed(data.toString('latin1'), renames), 'latin1');
      return { path, data: own || data, owner: named.includes('UNKNOWN') ? numbered : named, mode };
    });
    await journal.write(host, '', await Promise.all(copies));
  },
};
