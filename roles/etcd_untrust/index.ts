import { posix } from 'node:path';
import { certsIn, clientParties, ETCD, keyBeside, type Party, sharedFiles } from '../../src/model/tls/parties.js';
import { caChange } from '../../src/model/tls/trust.js';
import { caHosts, everyoneWithinReach } from '../../src/procedures/ca-change/begin.js';
import { current } from '../../src/procedures/certificates/issue.js';
import { certificateHolders } from '../../src/procedures/certificates/leaves.js';
import { changeTrust } from '../../src/procedures/certificates/trust-files.js';
import { clear } from '../../src/procedures/intents.js';
import { membersInRestartOrder, restartOne, restartOwedClients } from '../../src/procedures/restart.js';
import { storeCa } from '../../src/steps/store-ca.js';
import type { Draft, Role } from '../role.js';

/** The last third of a change of CA: the outgoing one is dropped. */
export const etcdUntrust: Role = {
  name: 'etcd_untrust',

  plan(draft) {
    const { intent, incoming } = caChange(draft.cluster) ?? {};
    if (!intent || !incoming || draft.report(...everyoneWithinReach(draft.cluster))) return;
    const drop = (party: Party): void =>
      changeTrust(draft, party, { drop: intent.outgoing }, 'no certificate of the outgoing CA is in use any more');
    for (const party of membersInRestartOrder(draft)) {
      const host = party.site.name;
      replaceInstallersKey(draft, party, intent.outgoing, incoming);
      drop(party);
      if (current(draft, party).site.owed[ETCD])
        restartOne(draft, host, 'until it restarts, it still accepts the outgoing CA');
    }
    for (const party of clientParties(draft.cluster)) {
      drop(party);
      restartOwedClients(
        draft,
        'until it restarts, it still accepts the outgoing CA',
        (each) => each.site.name === party.site.name,
      );
    }
    certificateHolders(draft.cluster).forEach(drop);
    clear(draft, intent, 'the change of CA is complete');
  },
};

/** The installer's next run signs with the key beside the trusted CA file, or in the `ca` directory there. */
function replaceInstallersKey(draft: Draft, { site, trustFiles }: Party, outgoing: string[], ca: string): void {
  if (!caHosts(draft.cluster).includes(site.name)) return;
  const own = trustFiles.filter((file) => !sharedFiles(site).includes(file));
  const apart = own
    .map((file) => posix.join(posix.dirname(file), 'ca', posix.basename(file)))
    .filter((file) => certsIn(site, file).length > 0);
  for (const { path: key } of draft.cluster.facts.caKeys.filter(
    (each) => each.host === site.name && outgoing.includes(each.ca),
  )) {
    const cert = [...own, ...apart].find((file) => keyBeside(file).includes(key));
    const paths = { key, cert: apart.find((file) => file === cert) };
    if (cert) draft.add(storeCa, { host: site.name, ca, paths }, 'where the installer looks for it');
  }
}
