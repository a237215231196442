import { mayChangeMembers } from '../../model/checks/health.js';
import { joinerReady } from '../../model/checks/joiner.js';
import { blueprintFor } from '../../model/cluster/blueprint.js';
import { rowOf } from '../../model/cluster/cluster.js';
import { warning } from '../../model/plan.js';
import { canSign } from '../certificates/issue.js';
import type { Draft } from '../draft.js';
import { joinsByKubeadm } from '../kubeadm-join/applies.js';
import { checkWithKubeadm } from '../kubeadm-join/index.js';
import { needsInstallerFirst } from '../master-install/index.js';
import { dueCertificates, stageAndRehearse } from './stage.js';

/** Shows that a member's host could join again, while its member is still listed. False if that is refused. */
export function rehearseRejoin(draft: Draft, host: string): boolean {
  const { cluster } = draft;
  const row = rowOf(cluster, host);
  const blueprint = blueprintFor(cluster, row);
  // The removal or the join is then refused, and says why.
  if (!blueprint || row.foreign || !cluster.listed || mayChangeMembers(cluster).length > 0) return true;
  if (joinsByKubeadm(cluster, row)) return checkWithKubeadm(draft, row);
  if (needsInstallerFirst(cluster, host)) {
    const message = 'Its installer brings the kubelet, so its start is rehearsed only after its member is removed';
    draft.report(
      warning('rehearsal-late', host, message, 'If the installer fails, mend what it reports and apply again.'),
    );
    return true;
  }

  // Dead members go before any join, and their names and URLs with them.
  const stays = cluster.members.filter(
    (member) => member === row.member || !cluster.rows.some((each) => each.member === member && each.dead),
  );
  if (draft.report(...joinerReady({ ...cluster, members: stays }, row, blueprint))) return false;
  if (dueCertificates(cluster, row, blueprint).every((need) => canSign(cluster, need)))
    return stageAndRehearse(draft, row, blueprint);
  const message =
    'It has no valid certificates and no CA can sign yet, so its start is rehearsed only after its member is removed';
  draft.report(warning('rehearsal-late', host, message, 'To have it rehearsed first, set etcd_ca_key_file.'));
  return true;
}
