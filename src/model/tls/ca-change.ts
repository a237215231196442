// Which CAs the members are on, and whether they are in the middle of changing them.

import type { Cluster } from '../cluster/cluster.js';
import { hostRows, rowOf } from '../cluster/cluster.js';
import { dataOf } from '../cluster/data.js';
import { intents } from '../cluster/intents.js';
import type { Facts } from '../facts/facts.js';
import type { IntentOf } from '../facts/intent.js';
import { adoptedCaName, isIntent, sameWork } from '../facts/intent.js';
import { perObject } from '../memo.js';
import type { Daemon } from './daemons.js';
import { certsIn, leafAt, memberDaemon, memberDaemons } from './daemons.js';

/** The common name of each CA that quorate makes goes on with the time, so such names sort by age. */
export const CA_NAME_PREFIX = 'quorate-etcd-ca@';

export interface CaChange {
  /** Its `incoming` is the new CA's common name, as the intent is written before the CA exists. */
  intent: IntentOf<'ca-change'>;
  /** The new CA's fingerprint, once it exists. */
  incoming?: string;
}

/** The names under which companies' CAs were adopted. They sort among the names of quorate's own. */
function adoptions({ hosts }: Facts): { name: string; ca: string | undefined }[] {
  return hosts
    .filter(({ etcd }) => etcd)
    .flatMap(({ pki }) =>
      Object.entries(pki).flatMap(([path, { certs }]) => {
        const name = adoptedCaName(path);
        return name ? [{ name, ca: certs[0] }] : [];
      }),
    );
}

/** Sorts sets of CAs by the latest that quorate made or adopted. One with none of those comes first. */
export function generationOf(facts: Facts, cas: string[]): string {
  const made = cas.flatMap((ca) => facts.certificates[ca]?.commonName ?? []);
  const adopted = adoptions(facts).flatMap(({ name, ca }) => (ca && cas.includes(ca) ? [name] : []));
  return (
    [...made, ...adopted]
      .filter((name) => name.startsWith(CA_NAME_PREFIX))
      .sort()
      .at(-1) ?? ''
  );
}

function incomingOf(facts: Facts, { incoming, adopted }: IntentOf<'ca-change'>): string | undefined {
  if (adopted) return adoptions(facts).find(({ name }) => name === incoming)?.ca;
  return Object.values(facts.certificates).find((ca) => ca.isCa && ca.commonName === incoming)?.fingerprint;
}

export function casOnFile({ machine, trustFiles }: Daemon): string[] {
  return trustFiles.flatMap((file) => certsIn(machine, file));
}

/**
 * The members whose files let them shake hands with the one that speaks for the cluster. A member whose disk is from
 * before a change of CA is left out, so that it has no say in what the cluster trusts.
 */
export const membersInStep: (cluster: Cluster) => Daemon[] = perObject((cluster: Cluster) => {
  const { facts } = cluster;
  const members = memberDaemons(cluster).map((daemon) => {
    const leaf = daemon.leaves.find(({ use }) => use === 'peer') ?? daemon.leaves[0];
    return {
      daemon,
      trusts: casOnFile(daemon),
      signers: (leaf && leafAt(facts, daemon.machine, leaf.cert)?.signedBy) ?? [],
    };
  });
  type Side = (typeof members)[number];
  // With no certificate or no trusted CA to go by, a member is not shown to be out of step.
  const accepts = (judge: Side, { signers }: Side): boolean =>
    judge.trusts.length === 0 || signers.length === 0 || signers.some((ca) => judge.trusts.includes(ca));
  const sides = members.map((speaker) => ({
    speaker,
    side: members.filter((other) => other === speaker || (accepts(speaker, other) && accepts(other, speaker))),
  }));
  if (sides.every(({ side }) => side.length === members.length)) return memberDaemons(cluster);

  // One that serves speaks first. Then the one on quorate's latest CA, as changes only go forward. Then the majority.
  const claims = sides
    .filter(({ speaker }) => speaker.trusts.length > 0 && speaker.signers.length > 0 && accepts(speaker, speaker))
    .map(({ speaker: { daemon, signers }, side }) => {
      const cas = signers.flatMap((ca) => facts.certificates[ca] ?? []);
      return {
        side,
        serves: rowOf(cluster, daemon.machine.name).answer?.readable === true,
        generation: generationOf(facts, signers),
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
  return (claims[0]?.side ?? members).map(({ daemon }) => daemon);
});

/** The change of CA that is under way. An intent that a host brings back from the past is not one. */
export const caChange: (cluster: Cluster) => CaChange | undefined = perObject((cluster: Cluster) =>
  intents(cluster, 'ca-change')
    .map((intent) => ({ intent, incoming: incomingOf(cluster.facts, intent) }))
    .filter((change) => membersBearOut(cluster, change))
    .sort((a, b) => (a.intent.incoming < b.intent.incoming ? 1 : -1))
    .at(0),
);

function membersBearOut(cluster: Cluster, { intent, incoming }: CaChange): boolean {
  const members = membersInStep(cluster);
  const holds = ({ machine }: Daemon): boolean =>
    machine.intents.some((each) => isIntent(each) && sameWork(each, intent));
  const onTheWay = (daemon: Daemon): boolean => {
    const cas = casOnFile(daemon);
    if (incoming && cas.includes(incoming)) return true;
    // The intent is on every member before the CA is made. Until then, a run may have written it to only some.
    return cas.some((ca) => intent.outgoing.includes(ca)) && (!incoming || holds(daemon));
  };
  // Any disk of this cluster may remember a later change, even one that is not a member's now.
  const witnesses = hostRows(cluster).filter(({ machine }) => dataOf(cluster.facts, machine)?.clusterId === cluster.id);
  const onFile = [...members, ...witnesses.map(({ machine }) => memberDaemon(machine))].flatMap(casOnFile);
  const others = onFile.filter((ca) => ca !== incoming && !intent.outgoing.includes(ca));
  const overtaken = generationOf(cluster.facts, others) > intent.incoming;
  const agreeing = members.filter(onTheWay);
  return !overtaken && agreeing.some(holds) && agreeing.length * 2 >= members.length;
}
