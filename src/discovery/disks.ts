import type { Disk, Settings } from '../model/facts/facts.js';
import { databaseOf, dataDirOf } from '../model/facts/settings.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import { databaseContent } from './bolt.js';
import { walIdentity } from './wal.js';

/** An empty database has all its pages within this, though bbolt may have grown the file to 16 MB. */
const DB_HEAD = 65_536;

export const MOUNT_SURVEY = `say fstab; cat /etc/fstab
say mounts; cut -d' ' -f2 /proc/self/mounts`;

export function freeSpaceSurvey(dir: string): string {
  return sh`say free ${dir}; d=${dir}; while [ ! -d "$d" ]; do d=$(dirname -- "$d"); done; stat -f -c '%a %S' -- "$d"`;
}

export function diskSurvey(settings: Settings, running: boolean): string {
  const dir = dataDirOf(settings);
  const db = databaseOf(settings);
  return `${freeSpaceSurvey(dir)}
${sh`[ ! -e ${dir}/member ] || say used ${dir}
for w in ${settings['wal-dir'] ?? `${dir}/member/wal`}/*.wal; do [ ! -f "$w" ] || { say wal ${dir}; head -c 128 -- "$w" | base64; break; }; done
bytes=$(stat -c %s -- ${db}) && say db-size ${dir} && echo "$bytes"`}${
  running ? '' : sh` && say db ${dir} && head -c ${DB_HEAD} -- ${db} | base64`
}`;
}

export function disksIn(survey: Survey): Record<string, Disk> {
  const mounted = survey.text('mounts').split('\n');
  const missing = [...survey.text('fstab').matchAll(/^[ \t]*[^#\s]\S*[ \t]+(\/\S+?)\/?[ \t]/gm)]
    .map((match) => match[1] ?? '')
    .filter((point) => !mounted.includes(point));
  return Object.fromEntries(
    survey.all('free').map(({ key: dir, text }): [string, Disk] => {
      const [blocks = 0, blockSize = 0] = text.split(' ').map(Number);
      const binary = (tag: string): Buffer => Buffer.from(survey.text(tag, dir), 'base64');
      return [
        dir,
        {
          freeBytes: blocks * blockSize,
          missingMount: missing.find((point) => `${dir}/`.startsWith(`${point}/`)),
          used: survey.all('used').some((section) => section.key === dir),
          ...walIdentity(binary('wal')),
          dbBytes: Number(survey.text('db-size', dir)) || undefined,
          content: databaseContent(binary('db')),
        },
      ];
    }),
  );
}
