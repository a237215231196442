// Which CAs the members are on, and whether they are in the middle of changing them.

import type { Cluster } from '../cluster/cluster.js';
import { rowOf } from '../cluster/cluster.js';
import { intents } from '../cluster/intents.js';
import type { IntentOf } from '../facts/intent.js';
import { isIntent, sameWork } from '../facts/intent.js';
import { perObject } from '../memo.js';
import type { Party } from './parties.js';
import { certsIn, leafAt, memberParties } from './parties.js';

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
 * The members whose files let them shake hands with the one that speaks for the cluster. A member whose disk is from
 * before a change of CA is left out, so that it has no say in what the cluster trusts.
 */
export const membersInStep: (cluster: Cluster) => Party[] = perObject((cluster: Cluster) => {
  const { facts } = cluster;
  const members = memberParties(cluster).map((party) => {
    const leaf = party.leaves.find(({ use }) => use === 'peer') ?? party.leaves[0];
    return { party, trusts: casOnFile(party), signers: (leaf && leafAt(facts, party.site, leaf.cert)?.signedBy) ?? [] };
  });
  type Side = (typeof members)[number];
  // With no certificate or no trusted CA to go by, a member is not shown to be out of step.
  const accepts = (judge: Side, { signers }: Side): boolean =>
    judge.trusts.length === 0 || signers.length === 0 || signers.some((ca) => judge.trusts.includes(ca));
  const sides = members.map((speaker) => ({
    speaker,
    side: members.filter((other) => other === speaker || (accepts(speaker, other) && accepts(other, speaker))),
  }));
  if (sides.every(({ side }) => side.length === members.length)) return memberParties(cluster);

  // One that serves speaks first. Then the one on quorate's latest CA, as changes only go forward. Then the majority.
  const claims = sides
    .filter(({ speaker }) => speaker.trusts.length > 0 && speaker.signers.length > 0 && accepts(speaker, speaker))
    .map(({ speaker: { party, signers }, side }) => {
      const cas = signers.flatMap((ca) => facts.certificates[ca] ?? []);
      return {
        side,
        serves: cluster.quorum && rowOf(cluster, party.site.name).up,
        generation: cas.find(({ commonName }) => commonName.startsWith(CA_NAME_PREFIX))?.commonName ?? '',
        since: Math.max(0, ...cas.map(({ notBefore }) => Date.parse(notBefore))),
      };
    })
    .sort(
      (a, b) =>
        Number(b.serves) - Number(a.serves) ||
        b.generation.localeCompare(a.generation) ||
        b.side.length - a.side.length ||
        b.since - a.since,
    );
  return (claims[0]?.side ?? members).map(({ party }) => party);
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
