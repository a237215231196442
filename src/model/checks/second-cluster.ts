// kubespray's etcd-events is restarted as a client is. But it is a cluster too, with a quorum and members of its own.

import { aliasesOf } from '../cluster/aliases.js';
import type { Cluster } from '../cluster/cluster.js';
import { type Client, hostFacts, type Member } from '../facts/facts.js';
import { hostOf } from '../facts/urls.js';
import { blocker, type Finding, type RiskFinding, risk } from '../plan.js';
import { count, listed } from '../words.js';

/** The hosts on which the plan sees to that client, each with what its member there has said. */
function copiesOf({ desired, facts }: Cluster, { name }: Client): { names: string[]; answer: Client['answer'] }[] {
  return desired.hosts.flatMap((host) => {
    const machine = hostFacts(facts, host.name);
    const copy = machine.clients.find((client) => client.name === name);
    return copy ? [{ names: aliasesOf(host, machine), answer: copy.answer }] : [];
  });
}

/** A member on any other host would keep the old CA, and be cut off. */
export function membersLeftOut(cluster: Cluster, client: Client): Finding[] {
  if (!client.answer) return [];
  const copies = copiesOf(cluster, client);
  const isSeenTo = ({ id, peerUrls }: Member): boolean =>
    copies.some(({ names, answer }) => answer?.memberId === id || peerUrls.some((url) => names.includes(hostOf(url))));
  const others = client.answer.members.filter((member) => !isSeenTo(member)).flatMap(({ peerUrls }) => peerUrls);
  if (others.length === 0) return [];
  const message = `${client.name} reads the same CA file, and its member at ${listed(others)} is on no host that the plan can reach`;
  const fix = `Remove that member first. Or point ${client.name} at copies of the certificate files, so that it is left alone.`;
  return [blocker('ca-shared', null, message, fix)];
}

export function riskToItsQuorum(cluster: Cluster, host: string, client: Client): RiskFinding[] {
  if (!client.answer?.readable) return [];
  const voters = client.answer.members.filter(({ learner }) => !learner).length;
  const others = copiesOf(cluster, client).filter(({ answer }) => answer?.readable).length - 1;
  if (others * 2 > voters) return [];
  const message = `${client.name} loses its quorum while it restarts there: only ${others} of its ${count(voters, 'voter')} would be up`;
  return [
    risk('downtime', host, message, `To avoid it, first bring ${client.name} to three or more voters that are all up.`),
  ];
}
