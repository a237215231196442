import { type Cluster, voters } from '../model/cluster/cluster.js';
import { notOurs, ourDataDirs } from '../model/cluster/ownership.js';
import { hostFacts } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { dataDirOf } from '../model/facts/settings.js';
import { blocker, risk } from '../model/plan.js';
import { listed, unique } from '../model/words.js';
import { must } from '../remote/commands.js';
import { flush } from '../remote/flush.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

interface SetAsideData {
  host: string;
  /** Data directories. */
  dirs: string[];
}

/**
 * The data directory itself stays, as it may be a mount point, or mounted into a container. What is a mount point
 * itself, as a WAL's directory may be, has its files moved into a directory within.
 */
export function setAsideScript(dirs: string[], ...walDirs: (string | undefined)[]): string {
  const members = dirs.map((dir) => `${dir}/member`);
  const all = [...members, ...unique(walDirs).filter(Boolean)];
  return `for d in ${sh`${all}`}; do
  d=\${d%/}
  [ -e "$d" ] || continue
  if [ ! -L "$d" ] && mountpoint -q -- "$d"; then
    aside=$(mktemp -d -- "$d/quorate-$(date -u +%Y%m%dT%H%M%S).XXX") || exit
    for f in "$d"/*.wal "$d/wal" "$d/snap"; do [ ! -e "$f" ] || mv -- "$f" "$aside" || exit; done
    ${flush('"$d"')} && continue || exit
  fi
  aside=$d.quorate-$(date -u +%Y%m%dT%H%M%S)
  while [ -e "$aside" ]; do aside=$aside+; done
  mv -T -- "$d" "$aside" && ${flush('"$(dirname -- "$d")"')} || exit
done`;
}

function walDirsOf({ host, dirs }: SetAsideData, { facts }: Cluster): string[] {
  const { disks, etcd } = hostFacts(facts, host);
  const own = (dir: string): string | undefined =>
    etcd && dataDirOf(etcd.settings) === dir ? walDirOf(etcd.settings) : undefined;
  return unique(dirs.map((dir) => own(dir) ?? disks[dir]?.walDir));
}

export const setAsideData: StepKind<SetAsideData> = {
  kind: 'set-aside-data',
  sign: '-',
  describe: (params, before) =>
    `rename ${listed([...params.dirs.map((dir) => `${dir}/member`), ...walDirsOf(params, before)])} aside`,

  objections({ host, dirs }, before) {
    const ours = ourDataDirs(before, host);
    const { disks, etcd } = hostFacts(before.facts, host);
    const others = dirs.filter((dir) => disks[dir]?.used && !ours.includes(dir));
    const inUse = blocker(
      'data-in-use',
      host,
      'Its data cannot be set aside while etcd runs',
      'Put a step that stops etcd first.',
    );
    return [...others.map((dir) => notOurs(host, `data in ${dir}`)), ...(etcd?.running ? [inUse] : [])];
  },

  risks({ host, dirs }, before) {
    const { disks } = hostFacts(before.facts, host);
    const isListed = (id: string | undefined): boolean => before.members.some((member) => member.id === id);
    const fix = `Its data stays on ${host}, renamed. Copy from it whatever the cluster must not lose.`;
    // A rebuild gives up the old members' data as a whole, and names that itself.
    if (before.rebuild?.seeded === false || before.packageDefaults.includes(host)) return [];
    if (dirs.some((dir) => disks[dir]?.stored?.removed.some(isListed)))
      return [
        risk('data-loss', host, 'It was forced into a cluster of its own; writes that it took there are lost', fix),
      ];
    const votes = voters(before).some((row) => row.name === host && row.verdict !== 'joining');
    const holdsVote = votes && dirs.some((dir) => isListed(disks[dir]?.memberId) && disks[dir]?.content === undefined);
    return holdsVote
      ? [risk('data-loss', host, 'It is still a voter, and may hold writes that no other has', fix)]
      : [];
  },

  simulate({ host, dirs }, facts) {
    const { disks } = hostFacts(facts, host);
    for (const dir of dirs) {
      const { freeBytes = 0, unpacked, walDir, walIsMount } = disks[dir] ?? {};
      disks[dir] = { freeBytes, used: false, unpacked, walDir, walIsMount };
    }
  },

  async run(params, { before, fleet }) {
    const script = setAsideScript(params.dirs, ...walDirsOf(params, before));
    await must(await fleet.shell(params.host), 'set the data aside', script);
  },
};
