import { expect } from 'chai';
import { after, told } from '../support/random-worlds.js';
import { planFor, type Spec, world } from '../support/world.js';
import { certFile, certificate, keyFile } from '../support/world-parts.js';
import { plans } from './outcome.js';

const ALL = ['etcd-1', 'etcd-2', 'etcd-3'];
const each = (kind: string) => ALL.map(() => kind);
const lost: Spec = { masters: ['etcd-2', 'etcd-3'], faults: { 'etcd-1': 'reinstalled' } };
const requests = (plan) => plan.steps.flatMap(({ params }) => params.orders?.map((order) => order.request) ?? []);

describe('a lost CA key', () => {
  plans('ca/is-never-replaced-silently', lost, {
    risks: ['downtime', 'new-ca'],
    warns: /-e etcd_temporary_voter=true/,
    steps: ['save-snapshot', 'remove-member', 'create-ca', 'add-member', 'promote-member'],
  });
  plans(
    'ca/temporary-voter-spares-the-outage',
    { ...lost, vars: { etcd_temporary_voter: true } },
    {
      risks: ['new-ca'],
      steps: ['start-temporary-voter', 'promote-member', 'stop-temporary-voter'],
    },
  );
  plans(
    'ca/temporary-voter-needs-disk-and-an-open-port',
    { ...lost, vars: { etcd_temporary_voter: true } },
    {
      tweak(machine) {
        machine('etcd-2').disks['/var/lib/quorate'].freeBytes = 1e8;
        machine('etcd-2').reach['192.0.2.13:12380'] = 'blocked';
      },
      risks: ['new-ca'],
      blocked: /of disk free.*cannot reach 192.0.2.13:12380/s,
    },
  );
  plans(
    'ca/key-on-any-host-is-used',
    { ...lost, caKeyOn: ['etcd-3'] },
    {
      steps: ['issue-certificates etcd-1'],
      never: ['create-ca', 'restart-member'],
    },
  );
  plans('ca/a-namesake-is-not-the-ca', lost, {
    tweak(machine, facts) {
      facts.certificates.namesake = certificate('namesake', 1800, { isCa: true, signedBy: ['namesake'], pem: 'pem' });
      machine('etcd-1').pki['/etc/etcd/ca/ca.crt'] = certFile('namesake', 'root:root');
      machine('etcd-1').pki['/etc/etcd/ca/ca.key'] = keyFile('namesake', 'root:root');
      facts.caKeys.push({ ca: 'namesake', host: 'etcd-1', path: '/etc/etcd/ca/ca.key' });
    },
    risks: ['downtime', 'new-ca'],
  });
  plans(
    'ca/wrong-key-file',
    { ...lost, vars: { etcd_ca_key_file: '/home/oncall/ca.key' } },
    {
      blocked: /ca.key is not the key of CA etcd-signer/,
    },
  );
  plans('ca/renewal-offers-a-new-one', { caKeyOn: [] }, { playbook: 'redeploy-certificates', risks: ['new-ca'] });
  plans('ca/is-not-missed-until-needed', { caKeyOn: [] }, { check: (plan) => expect(plan.steps).to.deep.equal([]) });
});

describe('a change of CA', () => {
  plans(
    'ca/three-rounds',
    { masters: ['master-1'] },
    {
      playbook: 'redeploy-ca',
      steps: [
        ...['save-snapshot', 'create-ca', ...each('restart-member'), 'restart-client'],
        ...[...each('issue-certificates'), 'issue-certificates', 'restart-client'],
        ...[...each('restart-member'), 'restart-client'],
      ],
    },
  );
  plans(
    'ca/unmanaged-clients',
    { masters: ['master-1'] },
    {
      playbook: 'redeploy-ca',
      tweak: (machine) => machine('etcd-2').connected.push('192.0.2.41', '192.0.2.13', '198.51.100.7'),
      risks: ['unmanaged-clients'],
      warns: /Clients at 198.51.100.7 are connected/,
    },
  );
  plans(
    'ca/needs-every-master',
    { masters: ['master-1'], faults: { 'master-1': 'powered-off' } },
    {
      playbook: 'redeploy-ca',
      blocked: /master-1: no SSH/,
    },
  );
  plans(
    'ca/needs-every-member',
    { faults: { 'etcd-3': 'no-ssh' } },
    {
      playbook: 'redeploy-ca',
      blocked: /a change of CA needs every member/,
    },
  );
  plans(
    'ca/expired-etcd-before-its-clients',
    { caDays: -1, masters: ['master-1'] },
    {
      risks: ['new-ca'],
      check({ steps }) {
        const kinds = steps.map(({ kind }) => kind);
        expect(kinds.lastIndexOf('issue-certificates')).to.be.below(kinds.indexOf('restart-member'));
        expect(kinds.indexOf('restart-client')).to.be.above(kinds.indexOf('restart-member'));
      },
    },
  );
  it('that has expired resumes once quorum is back, while one member is stopped and one has yet to restart', () => {
    const { cluster } = world({ members: 5, caDays: -1, faults: { 'etcd-1': 'stopped' } });
    const plan = planFor(cluster);
    const next = told(plan).indexOf('etcd-5: restart etcd.service');
    const middle = after(cluster, plan.steps.slice(0, next));
    expect(middle.quorum).to.equal(true);
    expect(told(planFor(middle)).slice(0, 2)).to.deep.equal([
      'etcd-5: restart etcd.service',
      'etcd-1: start and enable etcd.service',
    ]);
  });
  it('that has expired on two members ends without its temporary voter', () => {
    const plan = planFor(world({ members: 2, caDays: -1, vars: { etcd_temporary_voter: true } }).cluster);
    expect(plan.steps.map(({ kind }) => kind)).to.include.members(['start-temporary-voter', 'stop-temporary-voter']);
    expect(plan.afterwards.voters).to.equal(2);
  });
  plans('ca/near-expiry-is-a-warning', { caDays: 20 }, { warns: /The CA expires on/, never: ['issue-certificates'] });
});

describe('a client that is not recognised', () => {
  plans(
    'ca/unrecognised-client-beside-a-member',
    {},
    {
      playbook: 'redeploy-ca',
      tweak: (machine) =>
        Object.assign(machine('etcd-2'), { unrecognisedClient: 'an API server', connected: ['192.0.2.12'] }),
      risks: ['unmanaged-clients'],
    },
  );
});

describe('leaves', () => {
  plans(
    'leaves/only-those-that-are-due',
    { faults: { 'etcd-2': 'expiring' } },
    {
      steps: ['issue-certificates etcd-2'],
      never: ['issue-certificates', 'restart-member'],
      check(plan) {
        const request = { commonName: 'etcd-2', dnsNames: ['etcd-2'], ips: ['192.0.2.12'] };
        expect(requests(plan)).to.have.length(2);
        for (const made of requests(plan))
          expect(made).to.deep.include({ ...request, serverAuth: true, clientAuth: true });
      },
    },
  );
  plans(
    'leaves/all-expired',
    { faults: Object.fromEntries(ALL.map((name) => [name, 'expired'])) },
    {
      steps: each('issue-certificates'),
      never: ['restart-member'],
    },
  );
  plans(
    'leaves/peer-without-client-usage',
    {},
    {
      tweak: (_, facts) => Object.assign(facts.certificates['/etc/etcd/peer on etcd-3'], { clientAuth: false }),
      check: ({ steps }) =>
        expect(steps.map(({ reason }) => reason)).to.deep.equal(['/etc/etcd/peer.crt lacks clientAuth']),
    },
  );
  plans(
    'leaves/cover-the-listed-urls',
    {},
    {
      tweak(_, { answers }) {
        for (const { members } of answers) members[1].clientUrls.push('https://db.example.org:2379');
      },
      check: (plan) =>
        expect(requests(plan).map((made) => made.dnsNames)).to.deep.equal([['etcd-2', 'db.example.org']]),
    },
  );
  plans(
    'leaves/dated-in-the-future',
    {},
    {
      tweak: (_, facts) =>
        Object.assign(facts.certificates['/etc/etcd/peer on etcd-3'], { notBefore: '2026-01-01T00:10:00Z' }),
      steps: ['issue-certificates etcd-3'],
    },
  );
  plans(
    'leaves/clock-too-far-behind',
    { faults: { 'etcd-2': 'expiring' } },
    {
      tweak: (machine) => Object.assign(machine('etcd-3'), { clockSkew: -7200 }),
      blocked: /7200 s behind/,
    },
  );
  plans('leaves/none-without-tls', { tls: false }, { playbook: 'redeploy-certificates', blocked: /no certificates/ });
  plans(
    'leaves/none-under-auto-tls',
    { tls: false },
    {
      playbook: 'redeploy-ca',
      tweak(machine) {
        for (const name of ALL) machine(name).etcd.settings['peer-auto-tls'] = 'true';
      },
      blocked: /sign their own certificates/,
    },
  );
});
