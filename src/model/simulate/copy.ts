import type { Facts, HostFacts } from '../facts/facts.js';

/**
 * A copy of the facts for a step to change. Copying all of them took most of the time of a plan, so what steps only
 * ever replace is shared: a certificate, a file's entry in `pki`, settings, config files, intents and member lists.
 * With `only`, the step changes nothing but that host and the certificates, so all else is shared too.
 */
export function copyFacts(facts: Facts, only?: string): Facts {
  if (only !== undefined) {
    const hosts = facts.hosts.map((machine) => (machine.name === only ? copyHost(machine) : machine));
    return { ...facts, hosts, certificates: { ...facts.certificates } };
  }
  return {
    ...facts,
    hosts: facts.hosts.map(copyHost),
    answers: facts.answers.map((answer) => ({ ...answer })),
    certificates: { ...facts.certificates },
    caKeys: [...facts.caKeys],
    ...(facts.controller && { controller: structuredClone(facts.controller) }),
  };
}

function copyHost(machine: HostFacts): HostFacts {
  const disks: HostFacts['disks'] = {};
  for (const [dir, disk] of Object.entries(machine.disks)) disks[dir] = { ...disk };
  const copy = {
    ...machine,
    disks,
    programs: { ...machine.programs },
    pki: { ...machine.pki },
    clients: machine.clients.map((client) => ({ ...client })),
    owed: { ...machine.owed },
    reach: { ...machine.reach },
    checks: { ...machine.checks },
  };
  if (machine.etcd) copy.etcd = { ...machine.etcd };
  return copy;
}
