import type { Settings } from '../../model/facts/facts.js';
import { databaseOf } from '../../model/facts/settings.js';
import { sh } from '../../remote/quote.js';

/** Leaves the member's database in `$db` and its process, if any, in `$pid`. The host may run other etcds too. */
export function findProcess(settings: Settings): string {
  return sh`db=${databaseOf(settings)}; pid=
for comm in $(grep -ls '^etcd' /proc/[0-9]*/comm); do
  proc=$(dirname "$comm")
  for fd in "$proc"/fd/*; do if [ "$fd" -ef "$db" ]; then pid=$(basename "$proc"); fi; done
done`;
}

/** A member in a container leaves no etcd on its host, but the one that runs is a static program. */
export function copyProgram(settings: Settings, to: string): string {
  return `${findProcess(settings)}
[ -n "$pid" ] || { echo "no etcd process has $db open" >&2; exit 1; }
${sh`mkdir -p "$(dirname ${to})" && cp -f "/proc/$pid/exe" ${to} && chmod 755 ${to}`}`;
}
