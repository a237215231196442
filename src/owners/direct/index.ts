import { leftUnwell, quorumFindings } from '../../model/checks/health.js';
import { canRegainQuorum } from '../../model/checks/survivors.js';
import { caChange } from '../../model/tls/ca-change.js';
import { memberAddresses } from '../../model/tls/shared-certificate.js';
import { abandonWork } from '../../procedures/abandon.js';
import { disarmForDeparted } from '../../procedures/alarms.js';
import { repairUnderASigningCa } from '../../procedures/ca-change/index.js';
import { keepCaKeyOnFirstHost, nameEveryMember } from '../../procedures/certificates/autobase.js';
import { supplyCaDirectory } from '../../procedures/certificates/ca-directory.js';
import { joinHosts } from '../../procedures/join/join.js';
import { BY_HAND, removeDead, retireHosts } from '../../procedures/remove/remove.js';
import { removeForReplacement } from '../../procedures/remove/replace.js';
import { clearFinishedMoves } from '../../procedures/repair/move.js';
import { repairMembers } from '../../procedures/repair/repair.js';
import { clearLeftovers } from '../../procedures/standing.js';
import { removeTemporaryVoter } from '../../procedures/temporary-voter/index.js';
import type { Owner } from '../owner.js';

/** No controller stands between quorate and the members: it edits their files, and calls etcd's API itself. */
export const direct: Owner = {
  name: 'quorate',
  steps: [],
  repair: repairMembers,
  join: joinHosts,
  replace: removeForReplacement,
  retire: retireHosts,
  abandon: abandonWork,

  removeDead(draft, scope, rejoining) {
    const { quorum, rows } = draft.cluster;
    // A removal takes quorum, and the member that would bring it back may be waiting for a new CA.
    if (!quorum && rows.some(({ dead }) => dead) && canRegainQuorum(draft.cluster)) repairUnderASigningCa(draft, scope);
    removeDead(draft, scope, rejoining, BY_HAND);
  },

  finish(draft) {
    if (draft.report(...quorumFindings(draft.cluster), ...leftUnwell(draft.cluster))) return;
    disarmForDeparted(draft);
    // A change of CA that is still open has more restarts to come.
    if (!caChange(draft.cluster)) removeTemporaryVoter(draft, 'its work is done');
    nameEveryMember(draft, memberAddresses(draft.cluster));
    keepCaKeyOnFirstHost(draft);
    supplyCaDirectory(draft);
    clearFinishedMoves(draft);
    clearLeftovers(draft);
  },
};
