import { blueprintFor } from '../../src/model/cluster/blueprint.js';
import type { Cluster } from '../../src/model/cluster/cluster.js';
import { present } from '../../src/model/facts/facts.js';
import { blocker } from '../../src/model/plan.js';
import { describeNeed, leafFault, leafProblem, type Need, needsOf } from '../../src/model/tls/leaves.js';
import { clientParties, expectedMasters, loaded, type Party, parties } from '../../src/model/tls/parties.js';
import { caChange, caName, inDate, issuers } from '../../src/model/tls/trust.js';
import { listed } from '../../src/model/words.js';
import { beginCaChange, caHosts, everyoneWithinReach } from '../../src/procedures/ca-change/begin.js';
import { caDays, canSign, current, renewDays, unshare } from '../../src/procedures/certificates/issue.js';
import { certificateHolders } from '../../src/procedures/certificates/leaves.js';
import { changeTrust } from '../../src/procedures/certificates/trust-files.js';
import { FOR_JOINS, type ForJoins, joiners, outOfScope } from '../../src/procedures/join/scope.js';
import { membersInRestartOrder, restartOne, restartOwedClients } from '../../src/procedures/restart.js';
import { createCa } from '../../src/steps/create-ca.js';
import { storeCa } from '../../src/steps/store-ca.js';
import { BOOLEAN, type Draft, type Role } from '../role.js';

interface Vars extends ForJoins {
  for_renewal: boolean;
}

/** The first third of a change of CA: everyone trusts the new one too. It begins one if no CA can sign what is needed. */
export const etcdTrust: Role<Vars> = {
  name: 'etcd_trust',
  variables: { ...FOR_JOINS, for_renewal: BOOLEAN },

  plan(draft, { vars }) {
    if (!caChange(draft.cluster) && !outOfScope(draft.cluster, vars)) beginIfNoCaCanSign(draft, vars);
    const change = caChange(draft.cluster);
    if (!change || draft.report(...everyoneWithinReach(draft.cluster))) return;
    const ca = storeEverywhere(draft, change.intent.incoming);
    if (!ca) return;
    // Nobody can connect under a CA that has expired, so the restarts wait until the leaves are new as well.
    const { facts } = draft.cluster;
    const lacks = (party: Party): boolean =>
      party.trustFiles.some(
        (file) =>
          !loaded(party, file).includes(ca) &&
          loaded(party, file).some((held) => inDate(facts, facts.certificates[held])),
      );
    const trust = (party: Party): boolean => {
      if (party.trustFiles.some((file) => !loaded(party, file).includes(ca))) {
        unshare(draft, party, [...party.trustFiles, ...party.leaves.flatMap((leaf) => [leaf.cert, leaf.key])]);
      }
      changeTrust(draft, party, { add: [ca] }, 'the new CA must be trusted before anything presents its certificates');
      return current(draft, party).running && lacks(current(draft, party));
    };
    for (const party of membersInRestartOrder(draft)) {
      const host = party.site.name;
      if (trust(party) && mayRestart(draft.cluster, host))
        restartOne(draft, host, 'etcd reads its trusted CAs only at its start');
    }
    for (const party of clientParties(draft.cluster)) {
      if (trust(party))
        restartOwedClients(
          draft,
          'it reads its trusted CAs only at its start',
          (each) => each.site.name === party.site.name && each.service === party.service,
        );
    }
    for (const party of certificateHolders(draft.cluster)) {
      if (party.trustFiles.every((file) => party.site.pki[file])) trust(party);
    }
  },
};

/** One that has moved and is down is started by its repair. */
function mayRestart({ rows }: Cluster, host: string): boolean {
  return !rows.some((row) => row.name === host && row.verdict === 'moved' && !row.up);
}

function beginIfNoCaCanSign(draft: Draft, vars: Vars): void {
  const { cluster } = draft;
  const days = vars.only_for_joins ? 0 : renewDays(cluster);
  const needed: { host: string; need: Need }[] = [
    ...[...parties(cluster), ...expectedMasters(cluster)].flatMap((party) =>
      needsOf(cluster, party)
        .filter((need) => vars.for_renewal || leafProblem(cluster, party.site, need, days))
        .map((need) => ({ host: party.site.name, need })),
    ),
    ...(vars.for_renewal ? [] : joiners(cluster)).flatMap((row) =>
      (blueprintFor(cluster, row)?.needs ?? [])
        .filter((need) => !need.uses.includes('spare') && leafFault(cluster, row.site, need))
        .map((need) => ({ host: row.name, need })),
    ),
  ].filter(({ need }) => !canSign(cluster, need));
  if (needed.length === 0) return;

  const expired = !issuers(cluster).some((ca) => inDate(cluster.facts, cluster.facts.certificates[ca]));
  const keyFile = cluster.desired.vars.etcd_ca_key_file;
  if (keyFile && !expired) {
    const cas = listed(issuers(cluster).map((ca) => caName(cluster, ca)));
    const fix = 'A CA of the same name may have another key. Name the right file, or unset it to plan a new CA.';
    draft.report(blocker(null, `etcd_ca_key_file ${keyFile} is not the key of ${cas}, which the members use`, fix));
    return;
  }
  const cause = expired ? 'The CA has expired' : "The CA's key is on no host in the inventory";
  const list = [...new Set(needed.map(({ host, need }) => `\n    ${host}: ${describeNeed(need)}`))].join('');
  const fix = expired
    ? 'Nothing can be signed with it any more, so a new one is the way back.'
    : 'If you have the key, set etcd_ca_key_file. If the CA signs elsewhere, put those certificates on the hosts and plan again.';
  draft.risk(
    'new-ca',
    null,
    `${cause}, so the plan replaces the CA on all members and clients${expired ? '' : `. These certificates are needed:${list}`}`,
    fix,
  );
  beginCaChange(draft, expired ? 'the CA has expired' : 'certificates are needed, and the CA key is lost');
}

/** The key is safe on each of its hosts before anything trusts it. */
function storeEverywhere(draft: Draft, commonName: string): string | undefined {
  const hosts = caHosts(draft.cluster);
  const [first] = hosts;
  const reason = 'so that the loss of one host does not lose the key';
  if (!first) {
    draft.report(
      blocker(null, 'No host that etcd_ca_hosts names is in the inventory and reachable', 'Correct etcd_ca_hosts.'),
    );
    return undefined;
  }
  if (!caChange(draft.cluster)?.incoming) {
    draft.add(createCa, { host: first, commonName, days: caDays(draft.cluster) }, 'the CA is being replaced');
  }
  const ca = present(caChange(draft.cluster)?.incoming, 'new CA');
  const holders = draft.cluster.facts.caKeys.filter((key) => key.ca === ca).map((key) => key.host);
  if (holders.length === 0) {
    draft.report(
      blocker(
        null,
        `The key of the new CA ${commonName} is on no host in the inventory`,
        'Bring back a host that has it, or set etcd_ca_key_file.',
      ),
    );
    return undefined;
  }
  for (const host of hosts.filter((each) => !holders.includes(each))) draft.add(storeCa, { host, ca }, reason);
  return ca;
}
