import { hostFacts } from '../model/facts/facts.js';
import { listed } from '../model/words.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

interface SetAsideData {
  host: string;
  /** Data directories. */
  dirs: string[];
}

/** The data directory itself stays, as it may be a mount point, or mounted into a container. */
export function setAsideScript(dirs: string[], walDir?: string): string {
  const members = dirs.map((dir) => `${dir}/member`);
  return sh`for d in ${[...members, ...(walDir ? [walDir] : [])]}; do
  [ -e "$d" ] || continue
  aside=$d.quorate-$(date -u +%Y%m%dT%H%M%S)
  while [ -e "$aside" ]; do aside=$aside+; done
  mv -T -- "$d" "$aside" && sync -- "$(dirname -- "$d")" || exit
done`;
}

export const setAsideData: StepKind<SetAsideData> = {
  kind: 'set-aside-data',
  sign: '-',
  describe: ({ dirs }) => `rename ${listed(dirs.map((dir) => `${dir}/member`))} aside`,

  simulate({ host, dirs }, facts) {
    const { disks } = hostFacts(facts, host);
    for (const dir of dirs) disks[dir] = { freeBytes: disks[dir]?.freeBytes ?? 0, used: false };
  },

  async run({ host, dirs }, { before, fleet }) {
    const walDir = hostFacts(before.facts, host).etcd?.settings['wal-dir'];
    await must(await fleet.shell(host), 'set the data aside', setAsideScript(dirs, walDir));
  },
};
