import { expect } from 'chai';
import { idOf, planFor, world } from '../support/world.js';
import { plans } from './outcome.js';

const summaries = (plan, kind: string) => plan.steps.filter((step) => step.kind === kind).map((step) => step.summary);
const join = (host: string) => [`add-member ${host}`, `start-member ${host}`, `promote-member ${host}`];

describe('adding', () => {
  plans(
    'adding/second-member-is-staged-and-a-learner',
    { members: 1, faults: { 'etcd-2': 'new' } },
    {
      steps: ['write-config', ...join('etcd-2')],
      warns: /3\.5\.20 or later/,
    },
  );
  plans(
    'adding/dead-member-leaves-first',
    { faults: { 'etcd-3': ['broken', 'powered-off'], 'etcd-4': 'new' } },
    {
      steps: ['remove-member etcd-3', ...join('etcd-4')],
      warns: /not stopped and disabled/,
      check: (plan) => expect(summaries(plan, 'remove-member')).to.deep.equal([`remove member ${idOf('etcd-3')}`]),
    },
  );
  plans(
    'adding/each-join-lists-the-members-of-its-time',
    { faults: { 'etcd-4': 'new', 'etcd-5': 'new' } },
    {
      check({ steps }) {
        const lists = steps
          .filter(({ kind }) => kind === 'write-config')
          .flatMap(({ params }) => params.changes?.['initial-cluster'] ?? []);
        expect(lists.map((list) => list.split(',').length)).to.deep.equal([4, 5]);
      },
    },
  );
  plans(
    'adding/unstarted-learner-is-finished-first',
    { faults: { 'etcd-4': 'added', 'etcd-5': 'new' } },
    {
      steps: ['start-member etcd-4', 'promote-member etcd-4', ...join('etcd-5')],
    },
  );
  plans(
    'adding/abandoned-learner-is-removed-first',
    { faults: { 'etcd-4': ['added', 'retired'], 'etcd-5': 'new' } },
    {
      steps: ['remove-member etcd-4', ...join('etcd-5')],
    },
  );
  plans(
    'adding/peer-address-is-not-the-one-ssh-reached',
    { faults: { 'etcd-4': 'new' } },
    {
      tweak(machine) {
        machine('etcd-4').addresses.unshift({ ip: '203.0.113.14', prefix: 24 });
        machine('etcd-4').reachedAt = '203.0.113.14';
      },
      check: (plan) =>
        expect(summaries(plan, 'add-member')).to.deep.equal(['add as learner at https://192.0.2.14:2380']),
    },
  );
  plans(
    'adding/two-survivors-are-no-even-cluster',
    { caKeyOn: ['etcd-2'], version: '3.5.21', faults: { 'etcd-1': 'reinstalled' } },
    {
      tweak: (_site, _facts, { hosts }) => Object.assign(hosts[0], { established: false, groups: ['all', 'new_etcd'] }),
      steps: ['remove-member etcd-1', ...join('etcd-1')],
      warns: /^$/,
    },
  );
});

describe('removing', () => {
  const swap = { masters: ['master-1'], leader: 'etcd-3', faults: { 'etcd-3': 'retired', 'etcd-4': 'new' } } as const;
  plans('removing/clients-follow-between-join-and-removal', swap, {
    steps: ['promote-member', 'edit-client', 'restart-client', 'save-snapshot', 'remove-member', 'stop-member'],
    check: (plan) => expect(summaries(plan, 'remove-member')[0]).to.match(/^move leadership away/),
  });
  plans('removing/scaledown-joins-nothing', swap, {
    playbook: 'scaledown',
    steps: ['remove-member'],
    never: ['add-member'],
  });
  plans(
    'removing/never-at-the-cost-of-quorum',
    { faults: { 'etcd-2': 'retired', 'etcd-3': 'powered-off' } },
    {
      blocked: /^Refusing.*only 1 of 2 voters would be up.*\nFirst bring back etcd-3.*$/,
    },
  );
  plans(
    'removing/never-the-last-voter',
    { members: 1, faults: { 'etcd-1': 'retired' } },
    {
      playbook: 'scaledown',
      blocked: /last voter/,
    },
  );
  plans(
    'removing/dead-before-live',
    { members: 5, faults: { 'etcd-2': 'retired', 'etcd-5': ['retired', 'powered-off'] } },
    {
      steps: ['remove-member etcd-5', 'remove-member etcd-2'],
    },
  );
  plans(
    'removing/ca-key-stays',
    { members: 4, faults: { 'etcd-1': 'retired' } },
    { steps: ['store-ca', 'remove-member'] },
  );
  plans(
    'removing/healthy-broken-host-stays',
    { faults: { 'etcd-3': 'broken' } },
    {
      never: ['remove-member'],
      warns: /is healthy, so it stays/,
    },
  );
  plans(
    'removing/no-room-for-the-snapshot',
    { members: 4, faults: { 'etcd-4': 'retired' } },
    {
      tweak(_, { hosts }) {
        for (const { disks } of hosts) disks['/var/lib/quorate'].freeBytes = 1e6;
      },
      blocked: /no room for a snapshot/,
    },
  );
  plans(
    'removing/replace-a-healthy-member',
    { vars: { member: 'etcd-2' } },
    {
      playbook: 'replace',
      steps: ['save-snapshot', 'remove-member', 'stop-member', 'set-aside-data', ...join('etcd-2')],
    },
  );
});

describe('moving', () => {
  plans(
    'moving/two-of-three',
    { masters: ['master-1'], faults: { 'etcd-1': 'moved', 'etcd-2': 'moved' } },
    {
      steps: ['start-member etcd-1', 'update-member etcd-1', 'update-member etcd-2', 'start-member etcd-2'],
      never: ['remove-member'],
    },
  );
  plans(
    'moving/all-three',
    { faults: { 'etcd-1': 'moved', 'etcd-2': 'moved', 'etcd-3': 'moved' } },
    {
      blocked: /Every member has moved.*recover-quorum/s,
    },
  );
  plans(
    'moving/without-the-ca-key',
    { caKeyOn: [], faults: { 'etcd-3': 'moved' } },
    {
      risks: ['downtime', 'new-ca'],
      steps: ['create-ca', 'update-member', 'start-member'],
    },
  );
  plans(
    'moving/to-an-address-that-it-lacks',
    { hostVars: { 'etcd-3': { etcd_ip: '192.0.2.99' } } },
    {
      blocked: /not one of its addresses/,
    },
  );
});

describe('a new master', () => {
  const spec = { masters: ['master-1', 'master-2'], hostVars: { 'master-1': { master_install_command: 'install' } } };
  const listAsNew = ({ hosts }) => Object.assign(hosts[3], { newMaster: true });
  plans('new-master/installer-then-certificate-and-urls', spec, {
    tweak(machine, _, desired) {
      listAsNew(desired);
      Object.assign(machine('master-1'), { clients: [], pki: {} });
    },
    steps: ['install-master', 'issue-certificates', 'edit-client', 'restart-client'],
  });
  plans('new-master/installer-that-failed-runs-again', spec, {
    tweak(machine, _, desired) {
      listAsNew(desired);
      machine('master-1').intents.push({ kind: 'master-install', host: 'master-1' });
    },
    steps: ['install-master', 'clear-intent'],
  });
  plans('new-master/installer-runs-once', spec, {
    tweak: (_s, _f, desired) => listAsNew(desired),
    never: ['install-master'],
  });
});

describe('a member whose move has not been followed', () => {
  it('is not given to clients at the address that it has left', () => {
    const faults = { 'etcd-1': ['moved', 'broken-wanted', 'expired'] };
    const plan = planFor(world({ masters: ['master-1'], faults }).cluster, 'scaledown');
    const [edit] = plan.steps.filter(({ kind }) => kind === 'edit-client');
    expect(edit.params.change.endpoints).to.deep.equal(['https://etcd-2:2379', 'https://etcd-3:2379']);
  });
});
