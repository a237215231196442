import type { HostRow } from '../model/cluster/cluster.js';
import type { ReleaseArchive } from '../model/facts/facts.js';
import { blocker } from '../model/plan.js';
import type { Draft } from './draft.js';

const FIX = "Pass -e etcd_archive=FILE, with one of etcd's release archives, such as etcd-v3.5.21-linux-amd64.tar.gz.";

/** The archive of `etcd_archive`, if it suits these hosts. `missing` says why one is needed. */
export function usableArchive(draft: Draft, rows: HostRow[], missing: string): ReleaseArchive | undefined {
  const archive = draft.cluster.facts.operator?.archive;
  if (!archive || archive.problem) {
    draft.report(
      blocker('archive', null, archive ? `${archive.path} cannot be used: ${archive.problem}` : missing, FIX),
    );
    return undefined;
  }
  const unsuited = rows.filter(({ machine }) => archive.arch && machine.arch !== archive.arch);
  const refused = draft.report(
    ...unsuited.map(({ name, machine }) =>
      blocker('archive', name, `It is ${machine.arch}, and the archive is for ${archive.arch}`, FIX),
    ),
  );
  return refused ? undefined : archive;
}
