import type { Facts, HostFacts } from '../facts/facts.js';

/**
 * A copy of the facts for a step to change. Copying all of them took most of the time of a plan, so what steps only
 * ever replace is shared: a certificate, a file's entry in `pki`, settings, config files, intents and member lists.
 */
export function copyFacts(facts: Facts): Facts {
  return {
    ...facts,
    hosts: facts.hosts.map(copyHost),
    answers: facts.answers.map((answer) => ({ ...answer })),
    certificates: { ...facts.certificates },
    caKeys: [...facts.caKeys],
    ...(facts.controller && { controller: structuredClone(facts.controller) }),
  };
}

function copyHost(site: HostFacts): HostFacts {
  const disks: HostFacts['disks'] = {};
  for (const [dir, disk] of Object.entries(site.disks)) disks[dir] = { ...disk };
  const copy = {
    ...site,
    disks,
    programs: { ...site.programs },
    pki: { ...site.pki },
    clients: site.clients.map((client) => ({ ...client })),
    owed: { ...site.owed },
    reach: { ...site.reach },
    checks: { ...site.checks },
  };
  if (site.etcd) copy.etcd = { ...site.etcd };
  return copy;
}
