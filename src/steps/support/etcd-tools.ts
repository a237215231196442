import { posix } from 'node:path';
import type { Installation } from '../../model/facts/facts.js';
import { must } from '../../remote/commands.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';
import { findProcess } from './running-etcd.js';

const TOOLS = ['etcd', 'etcdctl', 'etcdutl'] as const;

export type EtcdTools = Partial<Record<(typeof TOOLS)[number], string>>;

/**
 * The paths of etcd's programs on a host. Those beside the member's own come first, as they are of its version.
 * A container's are static programs, which the host can run from under /proc.
 */
export async function etcdToolsOn(shell: Shell, { settings, binary }: Installation): Promise<EtcdTools> {
  const script = `${findProcess(settings)}
${sh`installed=${binary ? posix.dirname(binary) : ''}; running=
[ -z "$pid" ] || running=/proc/$pid/root$(dirname "$(readlink "/proc/$pid/exe")")
for tool in ${TOOLS}; do
  found=
  for path in "$running/$tool" "$installed/$tool" "$(command -v "$tool")"; do
    if [ -f "$path" ] && [ -x "$path" ]; then found=$path; break; fi
  done
  echo "$found"
done`}`;
  const paths = (await must(shell, "look for etcd's programs", script)).split('\n');
  return Object.fromEntries(TOOLS.flatMap((tool, i) => (paths[i] ? [[tool, paths[i]]] : [])));
}

/** Before 3.4, etcdctl speaks version 2 of the API unless told otherwise. Later ones warn of that variable. */
export function prepareEtcdctl(path: string): string {
  return sh`unset $(env | sed -n 's/^\\(ETCDCTL_[A-Z_]*\\)=.*/\\1/p') ETCDCTL_API
${path} version >/dev/null 2>&1 </dev/null || export ETCDCTL_API=3`;
}
