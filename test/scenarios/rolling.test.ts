import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { changed, clusterOf, hostsOf, kindsOf, stoppedAfter, textOf } from '../support/midway.js';
import { patroniWorld, withState } from '../support/patroni-world.js';
import { after } from '../support/random-worlds.js';
import { planFor } from '../support/world.js';
import { scenario } from './scenario.js';

const vars = { run: 'apt-get -y upgrade' };
const limited = ({ desired, facts }, ...limit) => interpret({ ...desired, limit }, facts);
const blockers = ({ findings }) => findings.filter(({ severity }) => severity === 'blocker').map(({ code }) => code);
const rebooted = (cluster) => hostsOf(planFor(cluster, 'reboot'), 'reboot-host');

describe('a rolling job', () => {
  scenario('rolling/command', () => clusterOf({ vars }), {
    playbook: 'rolling',
    check: (plan) => expect(hostsOf(plan, 'run-in-turn')).to.deep.equal(['etcd-2', 'etcd-3', 'etcd-1']),
  });

  scenario('rolling/patch-and-reboot', () => clusterOf({ vars, leader: 'etcd-2' }), {
    playbook: 'reboot',
    check: (plan) => expect(hostsOf(plan, 'reboot-host')).to.deep.equal(['etcd-1', 'etcd-3', 'etcd-2']),
  });

  const onThird = (change) => changed(clusterOf({ vars }), (host) => change(host('etcd-3'), host));
  for (const [what, code, cluster] of [
    ['a unit that is not enabled', 'unit-disabled', onThird(({ etcd }) => (etcd.enabled = false))],
    ['a key that is gone', 'config-damaged', onThird(({ pki }) => delete pki['/etc/etcd/peer.key'])],
    ['force-new-cluster', 'force-new-cluster', onThird(({ etcd }) => (etcd.settings['force-new-cluster'] = 'true'))],
    ['a host without SSH', 'host-unreachable', clusterOf({ vars, faults: { 'etcd-3': 'no-ssh' } })],
    ['a member without data', 'verdict', clusterOf({ vars, faults: { 'etcd-3': 'wiped' } })],
    ['a learner', 'verdict', clusterOf({ vars, faults: { 'etcd-4': 'joining' } })],
    ['a lost quorum', 'no-quorum', clusterOf({ vars, faults: { 'etcd-2': 'stopped', 'etcd-3': 'stopped' } })],
  ]) {
    it(`is blocked by ${what}`, () => {
      for (const playbook of ['rolling', 'reboot']) expect(blockers(planFor(cluster, playbook))).to.deep.equal([code]);
    });
  }

  it('reboots no machine that has two members', () => {
    const twins = onThird((third, host) => {
      Object.assign(third, { hostname: 'etcd-2', addresses: [...third.addresses, ...host('etcd-2').addresses] });
    });
    expect(blockers(planFor(twins, 'reboot'))).to.include('shared-host');
  });

  it('needs a command, unless it reboots', () => {
    expect(blockers(planFor(clusterOf(), 'rolling'))).to.deep.equal(['rolling-command']);
  });

  it('refuses a command that reboots, and no command that only speaks of it', () => {
    const refuses = (run) => blockers(planFor(clusterOf({ vars: { run } }), 'rolling')).length > 0;
    const harmful = ['reboot', 'yum -y update && /sbin/reboot', '(sleep 5; reboot) &', 'sudo shutdown -r +1'];
    const harmless = ['cat /var/run/reboot-required', 'echo reboot later', 'reboot-notifier', 'rm /etc/shutdown'];
    expect([...harmful, 'systemctl --no-block reboot', ...harmless].filter(refuses)).to.deep.equal([
      ...harmful,
      'systemctl --no-block reboot',
    ]);
  });

  it('reboots a stopped member first, which brings it back', () => {
    const plan = planFor(clusterOf({ faults: { 'etcd-3': 'stopped' } }), 'reboot');
    expect([hostsOf(plan, 'reboot-host'), plan.risks]).to.deep.equal([['etcd-3', 'etcd-2', 'etcd-1'], []]);
  });

  it('skips a host under maintenance, and says so', () => {
    const plan = planFor(clusterOf({ members: 5, faults: { 'etcd-3': 'maintenance' } }), 'reboot');
    expect(hostsOf(plan, 'reboot-host')).to.have.length(4).and.not.include('etcd-3');
    expect(textOf(plan)).to.include('etcd-3: It is skipped');
  });

  it('keeps the temporary voter off the host that it reboots', () => {
    const plan = planFor(clusterOf({ members: 2, vars: { etcd_temporary_voter: true } }), 'reboot');
    expect(plan.risks, textOf(plan)).to.deep.equal([]);
    expect(hostsOf(plan, 'reboot-host')).to.deep.equal(['etcd-2', 'etcd-1']);
    expect(hostsOf(plan, 'start-temporary-voter')).to.deep.equal(['etcd-1', 'etcd-2']);
  });

  describe('that has stopped', () => {
    const stopped = () => stoppedAfter(clusterOf({ vars }), 'reboot', 'reboot-host');

    it('goes on with the hosts that are left, and the run after that does them all', () => {
      expect(rebooted(stopped())).to.deep.equal(['etcd-3', 'etcd-1']);
      expect(rebooted(after(stopped(), planFor(stopped(), 'reboot').steps))).to.have.length(3);
    });

    it('leaves converge nothing to do', () => expect(planFor(stopped()).steps).to.deep.equal([]));

    it('is not gone on with by another job, nor a day later', () => {
      const { desired, facts } = stopped();
      expect(rebooted(interpret({ ...desired, vars: { run: 'true' } }, facts))).to.have.length(3);
      expect(hostsOf(planFor(stopped(), 'rolling'), 'run-in-turn')).to.have.length(3);
      const now = new Date(Date.parse(facts.now) + 86_400_000).toISOString();
      expect(rebooted(interpret(desired, { ...facts, now }))).to.have.length(3);
    });
  });

  describe('under --limit', () => {
    for (const playbook of ['rolling', 'reboot', 'restart', 'defrag']) {
      it(`${playbook} touches the chosen hosts alone`, () => {
        const { steps } = planFor(limited(clusterOf({ vars }), 'etcd-1', 'etcd-3'), playbook);
        const touched = new Set(steps.filter(({ voters }) => voters).map(({ host }) => host));
        expect([...touched]).to.deep.equal(['etcd-3', 'etcd-1']);
        expect(JSON.stringify(steps)).not.to.include('etcd-2');
      });
    }

    it('still counts a voter that is down elsewhere', () => {
      const cluster = clusterOf({ faults: { 'etcd-3': 'powered-off' } });
      expect(planFor(limited(cluster, 'etcd-2'), 'reboot').risks).to.deep.equal(['downtime']);
    });

    it('is blocked if no chosen host has a member', () => {
      const cluster = limited(clusterOf({ masters: ['master-1'] }), 'master-1');
      expect(blockers(planFor(cluster, 'reboot'))).to.deep.equal(['no-host-matches']);
    });
  });

  describe("with Patroni on the members' hosts", () => {
    const together = () => patroniWorld({}, ['etcd-2', 'etcd-3']);
    const turns = (plan) => kindsOf(plan).filter((kind) => !/check-start|forget/.test(kind));

    it('resumes it after each reboot of a node, and reboots the primary last, unpaused and with consent', () => {
      const plan = planFor(together(), 'reboot');
      expect(hostsOf(plan, 'reboot-host')).to.deep.equal(['etcd-3', 'etcd-1', 'etcd-2']);
      expect(turns(plan)).to.deep.equal([
        ...['pause-patroni', 'reboot-host', 'resume-patroni', 'await-postgres'],
        ...['pause-patroni', 'reboot-host', 'resume-patroni'],
        ...['reboot-host', 'await-postgres'],
      ]);
      expect(plan.steps.filter(({ risks }) => risks.includes('downtime')).map(({ host }) => host)).to.eql(['etcd-2']);
      expect(planFor(limited(together(), 'etcd-1', 'etcd-3'), 'reboot').risks).to.deep.equal([]);
    });

    it('first starts the PostgreSQL that a killed run has left down', () => {
      const killed = withState(stoppedAfter(together(), 'reboot', 'reboot-host'), { postgresRuns: false }, 'etcd-3');
      expect(turns(planFor(killed, 'reboot')).slice(0, 2)).to.deep.equal(['resume-patroni', 'await-postgres']);
    });

    it("is blocked by the operator's own pause", () => {
      expect(blockers(planFor(withState(together(), { paused: true }), 'reboot'))).to.include('patroni-paused');
    });
  });
});
