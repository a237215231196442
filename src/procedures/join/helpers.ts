import type { Blueprint } from '../../model/cluster/blueprint.js';
import type { HostRow } from '../../model/cluster/cluster.js';
import { copyFiles } from '../../steps/copy-files.js';
import { shareFilesWithJoiner } from '../certificates/kubespray.js';
import type { Draft } from '../draft.js';

/** Gives a joiner the installer's files that etcd does not read. A helper file that is there already is left as it is. */
export function copyHelpers(draft: Draft, { name: host, machine }: HostRow, blueprint: Blueprint): void {
  const { template, renames } = blueprint;
  shareFilesWithJoiner(draft, host, blueprint);
  const lacking = (template.machine.helpers ?? []).filter((path) => !machine.helpers?.includes(path));
  if (lacking.length === 0) return;
  const files = lacking.map((path): [string, string] => [path, path]);
  draft.add(copyFiles, { host, from: template.name, files, renames }, 'the installer leaves them on every member');
}
