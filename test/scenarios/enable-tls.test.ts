import { expect } from 'chai';
import { isBlocked } from '../../src/model/plan.js';
import { changed, clusterOf, hostsOf, intentsOn, kindsOf, stoppedAfter, textOf } from '../support/midway.js';
import { after } from '../support/random-worlds.js';
import { planFor, world } from '../support/world.js';
import { scenario } from './scenario.js';

const playbook = 'enable-tls';
const MASTER_TLS = { dir: '/etc/origin/master/etcd-tls', user: 'root' };

function plain(spec = {}, change = (_site, _facts) => {}) {
  return changed(clusterOf({ tls: false, masters: ['master-1'], ...spec }), (site, facts) => {
    for (const client of facts.hosts.flatMap(({ clients }) => clients)) client.newTls = MASTER_TLS;
    change(site, facts);
  });
}

function setting(cluster, name) {
  return cluster.facts.hosts.flatMap(({ etcd }) => (etcd ? [etcd.settings[name]] : []));
}

function finished(start, name = playbook) {
  const plan = planFor(start, name);
  expect(isBlocked(plan), textOf(plan)).to.equal(false);
  return changed(after(start, plan.steps));
}

function expectOnlyTls(end, start) {
  expect(end.members.map(({ id }) => id)).to.deep.equal(start.members.map(({ id }) => id));
  const urls = [
    ...end.members.flatMap(({ peerUrls, clientUrls }) => [...peerUrls, ...clientUrls]),
    ...['listen-peer-urls', 'listen-client-urls'].flatMap((name) => setting(end, name)),
    ...end.facts.hosts.flatMap(({ clients }) => clients.flatMap(({ endpoints }) => endpoints)),
  ];
  expect(urls.join()).to.not.include('http:');
  expect([...setting(end, 'client-cert-auth'), ...setting(end, 'peer-client-cert-auth')]).to.not.include(undefined);
  expect(intentsOn(end)).to.deep.equal([]);
  expect(end.facts.hosts.flatMap(({ owed }) => Object.keys(owed))).to.deep.equal([]);
  for (const name of [playbook, 'converge']) expect(planFor(end, name).steps, name).to.deep.equal([]);
}

describe('enable-tls', () => {
  scenario('enable-tls/three-members', () => plain(), {
    playbook,
    diffs: true,
    check(plan, cluster) {
      expect(plan.risks).to.deep.equal([]);
      expect(hostsOf(plan, 'restart-member')).to.have.length(9);
      expectOnlyTls(finished(cluster), cluster);
    },
  });

  it('is finished from every step, by itself or by converge, with one CA', () => {
    const start = plain();
    const { steps } = planFor(start, playbook);
    for (let done = steps.findIndex(({ kind }) => kind === 'write-intent') + 1; done < steps.length; done++) {
      const midway = changed(after(start, steps.slice(0, done)));
      const end = finished(midway, done % 2 === 0 ? playbook : 'converge');
      expectOnlyTls(end, start);
      expect(new Set(end.facts.caKeys.map(({ ca }) => ca)).size).to.equal(1);
    }
  }).timeout(60_000);

  it('restarts a lone member twice, at the risk of downtime', () => {
    const plan = planFor(plain({ members: 1 }), playbook);
    expect(plan.risks).to.deep.equal(['downtime']);
    expect(hostsOf(plan, 'restart-member')).to.have.length(2);
  });

  it('needs no downtime for two members with a temporary voter', () => {
    const start = plain({ members: 2, vars: { etcd_temporary_voter: true } });
    expect(planFor(start, playbook).risks).to.deep.equal([]);
    expectOnlyTls(finished(start), start);
  });

  it('has nothing to do where there is TLS, and converge never begins it', () => {
    expect(planFor(world().cluster, playbook).steps).to.deep.equal([]);
    expect(planFor(plain(), 'converge').steps).to.deep.equal([]);
  });

  it('puts unmanaged-clients on the steps that close plain HTTP, in a resumed run too', () => {
    const start = plain({}, (site) => site('etcd-1').connected.push('198.51.100.7'));
    const { steps, findings } = planFor(start, playbook);
    const risky = steps.filter(({ risks }) => risks.includes('unmanaged-clients'));
    expect(risky).to.deep.equal(steps.slice(-7, -1));
    expect(textOf({ findings })).to.include('198.51.100.7');
    const midway = stoppedAfter(start, playbook, 'edit-config', true);
    for (const name of ['converge', 'restart'])
      expect(planFor(midway, name).risks).to.deep.equal(['unmanaged-clients']);
  });

  it('names a known client that it cannot move', () => {
    const start = plain({}, (site) =>
      Object.assign(site('master-1').clients[0], { newTls: { obstacle: 'it is odd' } }),
    );
    const plan = planFor(start, playbook);
    expect(plan.risks).to.deep.equal(['unmanaged-clients']);
    expect(textOf(plan)).to.include('openshift-master on master-1 (it is odd)');
  });

  it('leaves plain HTTP open with etcd_keep_http, which a resumed run remembers', () => {
    const start = plain({ vars: { etcd_keep_http: true } }, (site) => site('etcd-1').connected.push('198.51.100.7'));
    expect(planFor(start, playbook).risks).to.deep.equal([]);
    const withoutIt = (cluster) => changed({ ...cluster, desired: plain().desired });
    const open = finished(withoutIt(stoppedAfter(start, playbook, 'update-member')), 'converge');
    expect(setting(open, 'listen-client-urls')[0]).to.equal('http://192.0.2.11:2379,https://192.0.2.11:2379');
    expect(planFor(open, 'converge').steps).to.deep.equal([]);
    expectOnlyTls(finished(open), start);
  });

  it('is called off in the first round, and not after it', () => {
    const start = plain();
    const back = finished(stoppedAfter(start, playbook, 'restart-member'), 'abandon');
    for (const { name, etcd } of back.facts.hosts.filter(({ etcd }) => etcd)) {
      const was = start.facts.hosts.find((each) => each.name === name).etcd;
      expect(etcd.files.map(({ text }) => text)).to.deep.equal(was.files.map(({ text }) => text));
    }
    expect(intentsOn(back)).to.deep.equal([]);
    const plan = planFor(stoppedAfter(start, playbook, 'update-member'), 'abandon');
    expect(isBlocked(plan)).to.equal(true);
    expect(textOf(plan)).to.include('Go on: quorate apply');
  });

  it('is not begun by the intent on one old disk', () => {
    const [intent] = intentsOn(stoppedAfter(plain(), playbook, 'write-intent'));
    const cluster = plain({}, (site) => site('etcd-2').intents.push(intent));
    expect(kindsOf(planFor(cluster, 'converge'))).to.deep.equal(['clear-intent']);
  });

  it('gives TLS again to a member whose disk is from before it', () => {
    const start = plain();
    const rolledBack = changed(finished(start), (site, facts) => {
      const { etcd } = start.facts.hosts.find(({ name }) => name === 'etcd-3');
      Object.assign(site('etcd-3'), { etcd: { ...etcd, running: false }, pki: {} });
      facts.answers = facts.answers.filter(({ host }) => host !== 'etcd-3');
      facts.caKeys = facts.caKeys.filter(({ host }) => host !== 'etcd-3');
    });
    expect(kindsOf(planFor(rolledBack, 'converge'))).to.not.include('update-member');
    expectOnlyTls(finished(rolledBack, 'converge'), start);
  });

  const withSettings = (settings) => (site) => Object.assign(site('etcd-2').etcd.settings, settings);
  for (const [what, build, reason] of [
    ['a voter is down', () => plain({ faults: { 'etcd-3': 'powered-off' } }), 'enabling TLS needs every member'],
    ['a member has no SSH', () => plain({ faults: { 'etcd-3': 'no-ssh' } }), 'no SSH'],
    ['a client has no SSH', () => plain({ faults: { 'master-1': 'no-ssh' } }), 'no SSH'],
    ['a learner is joining', () => plain({ faults: { 'etcd-4': 'joining' } }), 'half way through its join'],
    ['a member has auto-tls', () => plain({}, withSettings({ 'peer-auto-tls': 'true' })), 'auto-tls'],
    [
      'HTTP has a port of its own',
      () => plain({}, withSettings({ 'listen-client-http-urls': 'http://127.0.0.1:2382' })),
      'one port',
    ],
  ]) {
    it(`is refused while ${what}`, () => {
      const plan = planFor(build(), playbook);
      expect(isBlocked(plan)).to.equal(true);
      expect(textOf(plan)).to.include(reason);
    });
  }
});
