import type { Disk, Settings } from '../model/facts/facts.js';
import { databaseOf, dataDirOf } from '../model/facts/settings.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import { headSurvey, readerOf } from './bolt-pages.js';
import { contentOf } from './database.js';
import { walIdentity } from './wal.js';

/** The record that names the member and its cluster lies within this. */
const WAL_HEAD_BYTES = 128;

export const MOUNT_SURVEY = `say fstab; cat /etc/fstab
say mounts; cut -d' ' -f2 /proc/self/mounts`;

export function freeSpaceSurvey(dir: string): string {
  return sh`say free ${dir}; d=${dir}; while [ ! -d "$d" ]; do d=$(dirname -- "$d"); done; stat -f -c '%a %S' -- "$d"`;
}

/** The database of a running etcd is left alone, as the process will most likely answer for itself. */
export function diskSurvey(settings: Settings, running: boolean): string {
  const dir = dataDirOf(settings);
  const db = databaseOf(settings);
  const files = sh`[ ! -e ${dir}/member ] || say used ${dir}
for w in ${settings['wal-dir'] ?? `${dir}/member/wal`}/*.wal; do
  [ ! -f "$w" ] || { say wal ${dir}; head -c ${WAL_HEAD_BYTES} -- "$w" | base64; break; }
done
say restore ${dir}; [ ! -e ${dir}/quorate-restore/member ] || echo unpacked
bytes=$(stat -c %s -- ${db}) && say db-size ${dir} && echo "$bytes"`;
  const database = running ? [] : [sh`say stopped ${dir}`, headSurvey(db)];
  return [freeSpaceSurvey(dir), files, ...database].join('\n');
}

export function disksIn(survey: Survey): Record<string, Disk> {
  const mounted = survey.text('mounts').split('\n');
  const missing = [...survey.text('fstab').matchAll(/^[ \t]*[^#\s]\S*[ \t]+(\/\S+?)\/?[ \t]/gm)]
    .map((match) => match[1] ?? '')
    .filter((point) => !mounted.includes(point));
  return Object.fromEntries(
    survey.all('free').map(({ key: dir, text }): [string, Disk] => {
      const [blocks = 0, blockSize = 0] = text.split(' ').map(Number);
      const said = (tag: string): boolean => survey.all(tag).some((section) => section.key === dir);
      return [
        dir,
        {
          freeBytes: blocks * blockSize,
          missingMount: missing.find((point) => `${dir}/`.startsWith(`${point}/`)),
          used: said('used'),
          ...walIdentity(Buffer.from(survey.text('wal', dir), 'base64')),
          dbBytes: Number(survey.text('db-size', dir)) || undefined,
          content: said('stopped') ? contentOf(readerOf(survey, databaseOf({ 'data-dir': dir }))) : undefined,
          unpacked: said('restore') ? survey.text('restore', dir).trim() === 'unpacked' : undefined,
        },
      ];
    }),
  );
}
