// Which CAs the members are on, and whether they are in the middle of changing them.
import type { Cluster } from '../cluster/cluster.js';
import { intents } from '../cluster/intents.js';
import type { IntentOf } from '../facts/intent.js';
import { isIntent, sameWork } from '../facts/intent.js';
import { perObject } from '../memo.js';
import type { Party } from './parties.js';
import { certsIn, memberParties } from './parties.js';

/** The common name of each CA that quorate makes goes on with the time, so such names sort by age. */
export const CA_NAME_PREFIX = 'quorate-etcd-ca@';

export interface CaChange {
  /** Its `incoming` is the new CA's common name, as the intent is written before the CA exists. */
  intent: IntentOf<'ca-change'>;
  /** The new CA's fingerprint, once it exists. */
  incoming?: string;
}

export function casOnFile({ site, trustFiles }: Party): string[] {
  return trustFiles.flatMap((file) => certsIn(site, file));
}

/**
 * The members that have a trusted CA in common with most others. One whose disk is from before a change of CA is left
 * out, so that it has no say in what the cluster trusts. Where the sides are equal, the one with the newer CA counts.
 */
export const membersInStep: (cluster: Cluster) => Party[] = perObject((cluster: Cluster) => {
  const members = memberParties(cluster).map((party) => ({ party, cas: casOnFile(party) }));
  const sides = members.map(({ cas }) => ({
    side: members.filter((other) => other.cas.length === 0 || other.cas.some((ca) => cas.includes(ca))),
    newest: Math.max(0, ...cas.map((ca) => Date.parse(cluster.facts.certificates[ca]?.notBefore ?? '') || 0)),
  }));
  const [largest] = sides.sort((a, b) => b.side.length - a.side.length || b.newest - a.newest);
  return largest?.side.map(({ party }) => party) ?? [];
});

/** The change of CA that is under way. An intent that a host brings back from the past is not one. */
export const caChange: (cluster: Cluster) => CaChange | undefined = perObject((cluster: Cluster) =>
  intents(cluster, 'ca-change')
    .map((intent) => ({
      intent,
      incoming: Object.values(cluster.facts.certificates).find((ca) => ca.isCa && ca.commonName === intent.incoming)
        ?.fingerprint,
    }))
    .filter((change) => membersBearOut(cluster, change))
    .sort((a, b) => (a.intent.incoming < b.intent.incoming ? 1 : -1))
    .at(0),
);

function membersBearOut(cluster: Cluster, { intent, incoming }: CaChange): boolean {
  const members = membersInStep(cluster);
  const holds = ({ site }: Party): boolean => site.intents.some((each) => isIntent(each) && sameWork(each, intent));
  const onTheWay = (party: Party): boolean => {
    const cas = casOnFile(party);
    if (incoming && cas.includes(incoming)) return true;
    // The intent is on every member before the CA is made. Until then, a run may have written it to only some.
    return cas.some((ca) => intent.outgoing.includes(ca)) && (!incoming || holds(party));
  };
  const overtaken = members.flatMap(casOnFile).some((ca) => {
    const name = cluster.facts.certificates[ca]?.commonName;
    return name?.startsWith(CA_NAME_PREFIX) && name > intent.incoming && !intent.outgoing.includes(ca);
  });
  const agreeing = members.filter(onTheWay);
  return !overtaken && agreeing.some(holds) && agreeing.length * 2 >= members.length;
}
