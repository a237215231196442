import { posix } from 'node:path';
import { isPigstys } from '../../model/checks/next-run.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import type { Certificate } from '../../model/facts/facts.js';
import { STATE_DIR } from '../../model/facts/intent.js';
import { type Finding, warning } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { incomingCas } from '../../model/tls/company-ca.js';
import type { Daemon } from '../../model/tls/daemons.js';
import {
  certsIn,
  clientDaemons,
  clientsOn,
  daemons,
  ETCD,
  keyBeside,
  loaded,
  sharedFiles,
} from '../../model/tls/daemons.js';
import { kubesprayFiles } from '../../model/tls/kubespray.js';
import { caName, inDate } from '../../model/tls/trust.js';
import { listed, unique } from '../../model/words.js';
import { storeCa } from '../../steps/store-ca.js';
import { current } from '../certificates/issue.js';
import { renewCopies } from '../certificates/kubespray.js';
import { certificateHolders } from '../certificates/leaves.js';
import { changeTrust } from '../certificates/trust-files.js';
import { restartIfOwed } from '../clients.js';
import type { Draft } from '../draft.js';
import { clear } from '../intents.js';
import { membersInRestartOrder, restartOne } from '../restart.js';
import { caHosts, everyoneWithinReach } from './begin.js';

/** The last third of a change of CA: the outgoing one is dropped. It waits until nothing presents its certificates. */
export function dropOutgoingCa(draft: Draft): void {
  const { intent, incoming } = caChange(draft.cluster) ?? {};
  if (!intent || !incoming || draft.report(...everyoneWithinReach(draft.cluster))) return;
  if (certificatesInUse(draft.cluster).some((leaf) => !leaf.signedBy.includes(incoming))) return;
  renewCopies(draft, intent.outgoing, incoming);
  dropEverywhere(draft, intent.outgoing, 'outgoing', (daemon) =>
    replaceInstallersKey(draft, daemon, intent.outgoing, incoming),
  );
  if (intent.adopted)
    draft.report(
      ...keptValidByRoot(draft.cluster, intent.outgoing),
      ...keysLeftBehind(draft.cluster, intent.outgoing, incoming),
    );
  clear(draft, intent, 'the change of CA is complete');
}

/** etcd accepts any chain up to a CA that it trusts, so dropping an intermediate does not revoke it. */
function keptValidByRoot(cluster: Cluster, outgoing: string[]): Finding[] {
  const { facts } = cluster;
  const trusted = incomingCas(cluster);
  // An earlier certificate for the same key is the same CA.
  const isKept = ({ keyId }: Certificate): boolean => trusted.some((ca) => facts.certificates[ca]?.keyId === keyId);
  return outgoing
    .flatMap((ca) => facts.certificates[ca] ?? [])
    .filter((ca) => inDate(facts, ca) && !isKept(ca))
    .flatMap(({ commonName, signedBy }) => {
      const root = signedBy.find((each) => trusted.includes(each));
      if (!root) return [];
      const message = `Certificates of the CA ${commonName} will still be accepted, because ${caName(cluster, root)} stands above it`;
      const fix = 'To lock them out, as after a leaked key, name an etcd_ca_file that holds only the new intermediate.';
      return [warning('ca-still-accepted', null, message, fix)];
    });
}

/** Where the new CA's key stays off the hosts, the installer is left with the old one. */
function keysLeftBehind(cluster: Cluster, outgoing: string[], incoming: string): Finding[] {
  const { facts } = cluster;
  if (isPigstys(cluster)) {
    const message =
      "Pigsty's next run would put its own CA back on the members, and lock out the clients that have the new one";
    return [warning('installer-next-run', null, message, 'From now on, run etcd.yml only with --skip-tags etcd_cert.')];
  }
  const old = facts.caKeys.filter(
    ({ ca, host, path }) =>
      host !== null &&
      outgoing.includes(ca) &&
      !path.startsWith(STATE_DIR) &&
      facts.certificates[ca]?.keyId !== facts.certificates[incoming]?.keyId,
  );
  if (old.length === 0) return [];
  const places = listed(unique(old.map(({ host, path }) => `${host}:${path}`)));
  const message = `The installer signs with the outgoing CA's key (${places}), so the members would refuse the certificates of its next run`;
  const fix =
    "Keep the installer away from etcd's certificates, and renew them with quorate. For kubeadm, move that key away: it then takes the CA for an external one.";
  return [warning('installer-next-run', null, message, fix)];
}

/** The certificates that members and clients present now, or would after a restart. */
export function certificatesInUse(cluster: Cluster): Certificate[] {
  return daemons(cluster).flatMap((daemon) =>
    daemon.leaves.flatMap(({ cert }) =>
      unique([certsIn(daemon.machine, cert)[0], loaded(daemon, cert)[0]]).flatMap(
        (each) => cluster.facts.certificates[each] ?? [],
      ),
    ),
  );
}

/** Takes CAs out of every trusted CA file, and restarts whatever has loaded them. */
export function dropEverywhere(
  draft: Draft,
  cas: string[],
  which: 'outgoing' | 'new',
  beforeMember?: (daemon: Daemon) => void,
): void {
  const drop = (daemon: Daemon): void =>
    changeTrust(draft, daemon, { drop: cas }, `no certificate of the ${which} CA is in use`);
  const stillAccepts = `until it restarts, it still accepts the ${which} CA`;

  for (const daemon of membersInRestartOrder(draft)) {
    beforeMember?.(daemon);
    drop(daemon);
    if (current(draft, daemon).machine.owed[ETCD]) restartOne(draft, daemon.machine.name, stillAccepts);
  }
  for (const daemon of clientDaemons(draft.cluster)) {
    drop(daemon);
    for (const each of clientsOn(draft.cluster, daemon.machine.name)) restartIfOwed(draft, each, stillAccepts);
  }
  certificateHolders(draft.cluster).forEach(drop);
}

/** The installer's next run signs with the key beside the trusted CA file, or in the `ca` directory there. */
function replaceInstallersKey(draft: Draft, { machine, trustFiles }: Daemon, outgoing: string[], ca: string): void {
  // A company's key is on a host only where etcd_ca_hosts has asked for that.
  const adopted = caChange(draft.cluster)?.intent.adopted;
  const hasKey = draft.cluster.facts.caKeys.some((key) => key.ca === ca && !(adopted && key.host === null));
  if (!hasKey || !caHosts(draft.cluster).includes(machine.name)) return;
  const own = trustFiles.filter((file) => !sharedFiles(machine).includes(file));
  const apart = own
    .map((file) => posix.join(posix.dirname(file), 'ca', posix.basename(file)))
    .filter((file) => certsIn(machine, file).length > 0);
  for (const { path: key } of draft.cluster.facts.caKeys.filter(
    (each) => each.host === machine.name && outgoing.includes(each.ca),
  )) {
    const cert = [...own, ...apart].find((file) => keyBeside(file).includes(key));
    const paths = { key, cert: apart.find((file) => file === cert) };
    if (cert) draft.add(storeCa, { host: machine.name, ca, paths }, 'where the installer looks for it');
  }
  // kubespray makes yet another CA if the member that comes first has no key, so one that had none gets it too.
  const key = kubesprayFiles(machine)?.caKey;
  if (
    key &&
    !draft.cluster.facts.caKeys.some((each) => each.ca === ca && each.host === machine.name && each.path === key)
  )
    draft.add(storeCa, { host: machine.name, ca, paths: { key } }, 'where the installer looks for it');
}
