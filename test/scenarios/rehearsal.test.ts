// Nothing is cut before the start that follows has been shown to work.
import { expect } from 'chai';
import { statusOf } from '../../src/planner/status.js';
import { changed, clusterOf, kindsOf, textOf } from '../support/midway.js';
import { planFor } from '../support/world.js';

const stepsOf = (plan) => plan.steps.map(({ kind, host }) => `${kind} ${host}`);
const before = (plan, kind) => stepsOf(plan).slice(0, kindsOf(plan).indexOf(kind));

describe('a rehearsal', () => {
  it('of each wiped member comes before any is removed, and is not repeated', () => {
    const plan = planFor(clusterOf({ members: 5, faults: { 'etcd-4': 'wiped', 'etcd-5': 'reinstalled' } }));
    expect(before(plan, 'remove-member')).to.include.members(['rehearse-member etcd-4', 'rehearse-member etcd-5']);
    expect(kindsOf(plan).filter((kind) => kind === 'rehearse-member')).to.have.length(2);
  });

  it('disables a wiped unit first, and gives it no config while its old ID is listed', () => {
    const early = before(planFor(clusterOf({ faults: { 'etcd-3': 'wiped' } })), 'remove-member');
    expect(early[0]).to.equal('stop-member etcd-3');
    expect(early).not.to.include('write-config etcd-3');
  });

  it('costs one of two voters no downtime', () => {
    const plan = planFor(clusterOf({ members: 2, vars: { member: 'etcd-2' } }), 'replace');
    expect(before(plan, 'remove-member')).to.include('rehearse-member etcd-2').and.not.include('stop-member etcd-2');
    expect(plan.risks).to.deep.equal([]);
  });

  it('leaves stale data where it is until it has passed', () => {
    const plan = planFor(clusterOf({ faults: { 'etcd-4': 'stale' } }));
    expect(before(plan, 'set-aside-data')).to.include('rehearse-member etcd-4');
  });

  it('waits for a new CA where there is none to sign, and says so', () => {
    const plan = planFor(clusterOf({ members: 4, caKeyOn: [], faults: { 'etcd-4': 'reinstalled' } }));
    expect(textOf(plan)).to.include('rehearsed only after its member is removed');
    expect(before(plan, 'add-member')).to.include('rehearse-member etcd-4');
  });

  it('of every member comes before a restore is even noted', () => {
    const early = before(planFor(clusterOf({}), 'restore'), 'write-intent');
    expect(early).to.include.members(['etcd-1', 'etcd-2', 'etcd-3'].map((host) => `rehearse-member ${host}`));
  });

  it('that was cut short is cleared by apply and by abandon', () => {
    const cluster = changed(clusterOf({}), (machine) => {
      machine('etcd-2').intents = [{ kind: 'rehearsal', host: 'etcd-2', paths: [] }];
    });
    for (const playbook of ['converge', 'abandon'])
      expect(kindsOf(planFor(cluster, playbook))).to.deep.equal(['discard-rehearsal', 'clear-intent']);
  });
});

describe('a serving member', () => {
  const faults = {
    '/etc/etcd/peer.key is missing': ({ pki }) => delete pki['/etc/etcd/peer.key'],
    'is not the key of /etc/etcd/server.crt': ({ pki }) =>
      Object.assign(pki['/etc/etcd/server.key'], { keyId: 'other' }),
    '/usr/bin/etcd is missing': ({ programs }) => delete programs['/usr/bin/etcd'],
    '/usr/bin/etcd does not run': ({ programs }) => Object.assign(programs, { '/usr/bin/etcd': null }),
    '/etc/etcd/more.conf is missing': ({ etcd }) => Object.assign(etcd, { missingFile: '/etc/etcd/more.conf' }),
  };
  for (const [reason, harm] of Object.entries(faults)) {
    it(`is not restarted where ${reason}`, () => {
      const plan = planFor(
        changed(clusterOf({}), (machine) => harm(machine('etcd-2'))),
        'restart',
      );
      expect(plan.steps).to.deep.equal([]);
      expect(textOf(plan)).to.include(reason);
    });
  }

  it('whose config file is cut off between a certificate and its key is not restarted', () => {
    const cluster = changed(clusterOf({}), (machine) => {
      const { etcd } = machine('etcd-1');
      const { 'peer-key-file': _, ...left } = etcd.settings;
      Object.assign(etcd, { settings: left, files: [{ path: '/etc/etcd.yml', syntax: 'yaml', text: '' }] });
    });
    expect(textOf(planFor(cluster, 'restart'))).to.include('/etc/etcd.yml no longer gives its peer-key-file');
  });

  it('whose config file is cut off in its peer URL has not moved, and is no model', () => {
    const cluster = changed(clusterOf({ faults: { 'etcd-4': 'new' } }), (machine) => {
      const { etcd } = machine('etcd-1');
      const url = 'https://192.0.2.11:238';
      etcd.settings = { ...etcd.settings, 'initial-advertise-peer-urls': url };
      etcd.files = [{ path: '/etc/etcd.yml', syntax: 'yaml', text: `initial-advertise-peer-urls: ${url}` }];
    });
    expect([cluster.rows[0].verdict, statusOf(cluster).needsAttention]).to.deep.equal(['healthy', true]);
    expect(planFor(cluster).steps.find(({ kind }) => kind === 'write-config').params.from).to.equal('etcd-2');
  });
});

describe("a joiner's firewall", () => {
  const planWith = (theirs, ours = []) =>
    planFor(
      changed(clusterOf({ faults: { 'etcd-4': 'new' } }), (machine) => {
        if (theirs) machine('etcd-1').firewall = { kind: 'ufw', allows: theirs, zones: {} };
        machine('etcd-4').firewall = { kind: 'firewalld', allows: ours, zones: {}, defaultZone: 'public' };
        machine('etcd-1').reach['192.0.2.14:2380'] = ours.length > 0 ? 'refused' : 'blocked';
      }),
    );
  const opened = (plan) => plan.steps.find(({ kind }) => kind === 'open-ports')?.summary;
  const BOTH = { ports: [2379, 2380] };

  it('is opened before the rehearsal', () => {
    expect(before(planWith([BOTH]), 'rehearse-member')).to.include('open-ports etcd-4');
    expect(opened(planWith(undefined))).to.equal('open port 2379 and 2380 to anyone in firewalld, as on etcd-1');
  });

  it("lets in only the model's sources, and the model", () => {
    const plan = planWith([
      { ports: [2380, 2380], source: '192.0.2.12' },
      { ports: [2380, 2380], source: '192.0.2.14' },
    ]);
    expect(opened(plan)).to.equal('open port 2380 to 192.0.2.12; 2380 to 192.0.2.11 in firewalld, as on etcd-1');
  });

  it('is left alone where it is open already', () => {
    expect(opened(planWith([BOTH], [{ ...BOTH, zone: 'public' }]))).to.equal(undefined);
    expect(opened(planWith([BOTH], [{ ...BOTH, zone: 'work' }]))).to.include('2379 and 2380');
  });

  it('blocks the plan where the model shows no rule for the peer port', () => {
    expect(textOf(planWith([]))).to.include('cannot be reached from etcd-1');
  });
});
