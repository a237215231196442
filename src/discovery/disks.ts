import { posix } from 'node:path';
import type { Disk, Settings } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { databaseOf, dataDirOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import { headSurvey, readerOf } from './bolt-pages.js';
import { contentOf } from './database.js';
import { walIdentity } from './wal.js';

/** The record that names the member and its cluster lies within this. */
const WAL_HEAD_BYTES = 128;

export const MOUNT_SURVEY = `say fstab; cat /etc/fstab
say mount-units; grep -hs '^Where=' /etc/systemd/system/*.mount
say mounts; cut -d' ' -f2 /proc/self/mounts`;

export function freeSpaceSurvey(dir: string): string {
  return sh`say free ${dir}; d=${dir}; while [ ! -d "$d" ]; do d=$(dirname -- "$d"); done; stat -f -c '%a %S' -- "$d"`;
}

/** The database of a running etcd is left alone, as the process will most likely answer for itself. */
export function diskSurvey(settings: Settings, running: boolean): string {
  const dir = dataDirOf(settings);
  const db = databaseOf(settings);
  const walDir = walDirOf(settings);
  const wal = walDir ?? `${dir}/member/wal`;
  // A restore puts the WAL in place a moment before the rest, and it is nobody's until then.
  const files = sh`[ ! -e ${dir}/member ] || say used ${dir}
[ ! -e ${dir}/member ] && [ -e ${dir}/quorate-restore/member ] || for w in ${wal}/*.wal; do
  [ ! -f "$w" ] || { say wal ${dir}; head -c ${WAL_HEAD_BYTES} -- "$w" | base64; break; }
done
for d in ${db} ${wal}; do
  [ ! -e "$d" ] || continue
  say real-place ${dir}; readlink -m -- "$d"
  while [ ! -e "$d" ]; do [ ! -L "$d" ] || { say broken-link ${dir}; echo "$d"; }; d=$(dirname -- "$d"); done
done
say restore ${dir}; [ ! -e ${dir}/quorate-restore/member ] || echo unpacked
bytes=$(stat -c %s -- ${db}) && say db-size ${dir} && echo "$bytes"`;
  const database = running ? [] : [sh`say stopped ${dir}`, headSurvey(db)];
  const ownWal = walDir
    ? sh`say wal-dir ${dir}; printf %s ${walDir}; [ -L ${walDir} ] || ! mountpoint -q -- ${walDir} || say wal-mount ${dir}`
    : '';
  return [freeSpaceSurvey(dir), files, ownWal, neighbourSurvey(dir), ...database].join('\n');
}

/**
 * etcd's default directory is named after the member, so one whose name has changed leaves its data beside it. A unit
 * that was not found may keep its data one level down.
 */
function neighbourSurvey(dir: string): string {
  const beside = dir.endsWith('.etcd') ? sh`${posix.dirname(dir).replace(/\/?$/, '/')}*.etcd` : '';
  return `${sh`[ -e ${dir}/member ] || for d in ${dir}/*`} ${beside}; do
  case \${d##*/} in *quorate-*) continue ;; esac
  ${sh`[ ! -e "$d/member/snap/db" ] || { say beside ${dir}; printf %s "$d"; }`}
done`;
}

export function disksIn(survey: Survey): Record<string, Disk> {
  const mounted = survey.text('mounts').split('\n');
  const missing = [
    ...survey.text('fstab').matchAll(/^[ \t]*[^#\s]\S*[ \t]+(\/\S+?)\/?[ \t]/gm),
    ...survey.text('mount-units').matchAll(/^Where=(\/\S+?)\/?\s*$/gm),
  ]
    .map((match) => match[1] ?? '')
    .filter((point) => !mounted.includes(point));
  const surveyed = survey.all('free').map(({ key }) => key);
  return Object.fromEntries(
    survey.all('free').map(({ key: dir, text }): [string, Disk] => {
      const [blocks = 0, blockSize = 0] = text.split(' ').map(Number);
      const said = (tag: string): boolean => survey.all(tag).some((section) => section.key === dir);
      const told = (tag: string): string | undefined => survey.text(tag, dir).trim() || undefined;
      const allTold = (tag: string): string[] =>
        survey.all(tag).flatMap(({ key, text }) => (key === dir ? [text.trim()] : []));
      const places = unique([dir, told('wal-dir'), ...allTold('real-place')]);
      return [
        dir,
        {
          freeBytes: blocks * blockSize,
          missingMount: missing.find((point) => places.some((place) => `${place}/`.startsWith(`${point}/`))),
          brokenLink: told('broken-link'),
          walDir: told('wal-dir'),
          walIsMount: said('wal-mount') || undefined,
          dataBeside: allTold('beside').find((other) => !surveyed.includes(other)),
          used: said('used') || said('wal'),
          ...walIdentity(Buffer.from(survey.text('wal', dir), 'base64')),
          dbBytes: Number(survey.text('db-size', dir)) || undefined,
          content: said('stopped') ? contentOf(readerOf(survey, databaseOf({ 'data-dir': dir }))) : undefined,
          unpacked: said('restore') ? survey.text('restore', dir).trim() === 'unpacked' : undefined,
        },
      ];
    }),
  );
}
