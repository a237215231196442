import fc from 'fast-check';
import type { Cluster } from '../../src/model/cluster/cluster.js';
import type { Plan, PlannedStep } from '../../src/model/plan.js';
import { loadPlaybook } from '../../src/planner/playbook.js';
import { stepKind } from '../../src/planner/step-kinds.js';
import { advance } from '../../src/steps/advance.js';
import { AGES, AILMENTS, CLUSTER_ID, type Fault, LISTINGS, type Spec, world } from './world.js';

const NAMES = ['converge', 'scaleup', 'scaledown', 'replace', 'redeploy-ca', 'redeploy-certificates', 'restart'];
export const playbooks = Object.fromEntries(NAMES.map((name) => [name, loadPlaybook(name)]));

const mostly = <T>(usual: T, ...others: T[]) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: fc.constantFrom(...others) });
const perhaps = (faults: readonly Fault[]) => fc.subarray([...faults], { maxLength: 1 });

export const cases = fc
  .record({
    playbook: fc.oneof(fc.constant('converge'), fc.constantFrom(...NAMES)),
    members: fc.integer({ min: 1, max: 7 }),
    version: mostly('3.5.16', '3.4.23', '3.3.11', '3.2.32'),
    tls: fc.oneof({ weight: 9, arbitrary: fc.constant(true) }, fc.constant(false)),
    caDays: mostly(1800, 1800, 20, -1),
    masters: fc.subarray(['etcd-1', 'etcd-2', 'master-1']),
    caKeyOn: mostly(['etcd-1'], [], ['etcd-2'], ['etcd-1', 'etcd-3']),
    leader: fc.nat(6),
    troubles: fc.array(
      fc.tuple(fc.nat(6), perhaps(AILMENTS), perhaps(LISTINGS), mostly<Fault[]>([], ...AGES.map((age) => [age]))),
      { maxLength: 3 },
    ),
    outsiders: fc.array(mostly<Fault>('new', 'stale', 'joining', 'added', 'stale', 'joining', 'added', 'foreign'), {
      maxLength: 2,
    }),
    temporary: fc.boolean(),
  })
  .map(({ playbook, troubles, outsiders, leader, temporary, masters, ...rest }) => {
    const host = (n: number) => `etcd-${(n % rest.members) + 1}`;
    // etcd takes one learner at a time.
    const joins = (fault: Fault) => fault === 'joining' || fault === 'added';
    const possible = outsiders.filter((fault, i) => !joins(fault) || outsiders.findIndex(joins) === i);
    const faults = Object.fromEntries([
      ...troubles.map(([n, ...some]) => [host(n), some.flat()]),
      ...possible.map((fault, i) => [`etcd-${rest.members + i + 1}`, [fault]]),
    ]);
    const vars = {
      ...(temporary && { etcd_temporary_voter: true }),
      ...(playbook === 'replace' && { member: 'etcd-1' }),
    };
    const spec: Spec = {
      ...rest,
      masters: masters.filter((name) => name !== 'etcd-2' || rest.members > 1),
      leader: host(leader),
      faults,
      vars,
    };
    return { playbook, spec };
  })
  .filter(({ playbook, spec }) => {
    const { desired, cluster } = world(spec);
    // With no member to give the list, a plan rests on the disks, and it is for the live guard to find them wrong.
    const misleading =
      !cluster.listed &&
      /stale|joining|added|commented-out|wiped|reinstalled|retired|broken/.test(JSON.stringify(spec));
    const wanted = desired.hosts.filter((host) => host.wanted);
    // With nothing in [etcd], the inventory does not say that a cluster in [new_etcd] is another one.
    const unanchored = !wanted.some((host) => host.established) && cluster.id !== CLUSTER_ID;
    return !misleading && !unanchored && wanted.some(({ name }) => playbook !== 'replace' || name === 'etcd-1');
  });

export const after = (start: Cluster, steps: PlannedStep[]) =>
  steps.reduce((cluster, { kind, params }) => advance(cluster, stepKind(kind), params), start);

export const told = ({ findings, steps }: Plan) => [
  ...findings.filter(({ severity }) => severity === 'blocker').map(({ host, message }) => `${host}: ${message}`),
  ...steps.map(({ host, summary }) => `${host}: ${summary}`),
];

/** What an operator would call the outcome. IDs and serial numbers differ from one way there to another. */
export const outcome = ({ members, rows, facts }: Cluster) => ({
  members: members.map(({ peerUrls, learner }) => `${peerUrls} ${learner}`).sort(),
  verdicts: rows.map(({ name, verdict }) => `${name} ${verdict}`),
  hosts: facts.hosts.map(({ name, pki, clients, intents, owed }) => ({
    ...{ name, intents, owed, trusts: pki['/etc/etcd/ca.crt']?.certs },
    endpoints: clients.map(({ endpoints }) => [...endpoints].sort()),
  })),
});
