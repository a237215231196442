import { expect } from 'chai';
import { statusOf } from '../../src/planner/status.js';
import { changed, hostsOf, intentsOn, kindsOf, stoppedAfter, textOf } from '../support/midway.js';
import { patroniWorld, withState } from '../support/patroni-world.js';
import { after } from '../support/random-worlds.js';
import { idOf, planFor } from '../support/world.js';
import { scenario } from './scenario.js';

const ownSteps = (plan) => kindsOf(plan).filter((kind) => kind.endsWith('-patroni'));
const PAIR = ['pause-patroni', 'resume-patroni'];
const killed = () => stoppedAfter(patroniWorld(), 'restart', 'pause-patroni');

describe('a pause of Patroni', () => {
  scenario('patroni/restart', () => patroniWorld(), { playbook: 'restart' });

  for (const [playbook, spec, first] of [
    ['restart', {}, 'restart-member'],
    ['defrag', {}, 'defragment-member'],
    ['redeploy-ca', {}, 'restart-member'],
    ['replace', { vars: { member: 'etcd-2' } }, 'remove-member'],
    ['rolling', { vars: { run: 'true' } }, 'run-in-turn'],
    ['reboot', {}, 'reboot-host'],
    ['converge', { faults: { 'etcd-3': 'retired' } }, 'remove-member'],
    ['converge', { members: 1, version: '3.3.15', faults: { 'etcd-2': 'new' } }, 'add-member'],
  ]) {
    it(`comes just before ${first} in ${playbook}, and is ended from wherever the run stops`, () => {
      const start = patroniWorld(spec);
      const plan = planFor(start, playbook);
      expect(ownSteps(plan), textOf(plan)).to.deep.equal(PAIR);
      const [kinds, { steps }] = [kindsOf(plan), plan];
      expect(kinds.indexOf(first)).to.equal(kinds.indexOf('pause-patroni') + 1);
      expect(kinds.at(-1)).to.equal('resume-patroni');
      expect(textOf(plan)).not.to.include('patronictl');
      for (let done = kinds.indexOf(first); done < steps.length; done++) {
        const stopped = changed(after(start, steps.slice(0, done)));
        expect(ownSteps(planFor(stopped)), `after ${done} steps`).to.deep.equal(['resume-patroni']);
      }
      expect(intentsOn(after(start, steps))).to.deep.equal([]);
    });
  }

  for (const fault of ['wiped', 'moved', 'stopped']) {
    it(`is left out for a member that is ${fault}`, () => {
      const plan = planFor(patroniWorld({ faults: { 'etcd-3': fault } }));
      expect(plan.steps).not.to.be.empty;
      expect(ownSteps(plan)).to.deep.equal([]);
    });
  }

  it('is made for each Patroni cluster', () => {
    const two = changed(patroniWorld(), (host) => Object.assign(host('master-2').clients[0].patroni, { scope: 'b' }));
    const plan = planFor(two, 'restart');
    expect(ownSteps(plan).toSorted()).to.deep.equal([PAIR[0], PAIR[0], PAIR[1], PAIR[1]]);
    expect(intentsOn(after(two, plan.steps))).to.deep.equal([]);
  });

  it("is neither made nor ended where it is the operator's", () => {
    const plan = planFor(withState(patroniWorld(), { paused: true }), 'restart');
    expect(ownSteps(plan)).to.deep.equal([]);
    expect(textOf(plan)).not.to.include('Patroni');
  });

  const underAlarm = changed(patroniWorld(), (_, { answers }) => {
    for (const answer of answers) answer.alarms = [{ memberId: idOf('etcd-1'), alarm: 'NOSPACE' }];
  });
  for (const [why, cluster] of Object.entries({
    'etcd_pause_patroni is false': patroniWorld({ vars: { etcd_pause_patroni: false } }),
    'etcd takes no write': underAlarm,
    'none of its nodes reaches etcd': withState(patroniWorld(), { reachesEtcd: false }),
    'it has no leader': withState(patroniWorld(), { hasLeader: false }),
  })) {
    it(`gives way to a warning where ${why}`, () => {
      const plan = planFor(cluster, 'defrag');
      expect(kindsOf(plan)).to.include('defragment-member').and.not.include('pause-patroni');
      expect(textOf(plan)).to.include(`is not paused, as ${why}`);
    });
  }

  it('gives way to a warning in a restore, which would overwrite it', () => {
    const plan = planFor(patroniWorld({ vars: { snapshot: 'etcd.db' } }), 'restore');
    expect(kindsOf(plan), textOf(plan)).to.include('fence-member').and.not.include('pause-patroni');
    expect(textOf(plan)).to.include('is not paused, as');
  });

  describe('that a killed run has left', () => {
    it('is unfinished work in status', () => {
      const status = statusOf(killed());
      expect(status.needsAttention).to.equal(true);
      expect(textOf(status)).to.include('A paused Patroni does not fail over');
    });

    for (const playbook of ['abandon', 'defrag', 'scaleup', 'reboot']) {
      it(`is ended by ${playbook}`, () => expect(ownSteps(planFor(killed(), playbook))).to.deep.equal([PAIR[1]]));
    }

    it('is not ended by a backup, which takes no lock', () => {
      const cluster = killed();
      cluster.desired.vars.dest = 'etcd.db';
      expect(kindsOf(planFor(cluster, 'backup'))).to.deep.equal(['download-snapshot']);
    });

    it('is made again if the run got no further than its note', () => {
      expect(ownSteps(planFor(withState(killed(), { paused: false }), 'restart'))).to.deep.equal(PAIR);
    });

    it("is not believed on one host's old disk, so the operator's pause stays", () => {
      const plan = planFor(changed(killed(), (host) => host('master-1').intents.pop()));
      expect(kindsOf(plan)).to.deep.equal(['clear-intent']);
      expect(hostsOf(plan, 'clear-intent')).to.deep.equal(['master-2']);
    });

    it('waits for a Patroni that is stopped, and can be called off', () => {
      const stopped = changed(killed(), (host) => {
        for (const name of ['master-1', 'master-2']) host(name).clients[0].active = false;
      });
      expect(textOf(planFor(stopped))).to.include('stays paused, as none of its nodes runs');
      expect(kindsOf(planFor(stopped, 'abandon'))).to.deep.equal(['clear-intent']);
    });
  });
});
