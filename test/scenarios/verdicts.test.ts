import { expect } from 'chai';
import { CLUSTER_ID, idOf, ipOf, type Spec, world } from '../support/world.js';
import { scenario } from './scenario.js';

type Tweak = (facts, machine: (name: string) => (typeof facts.hosts)[number]) => void;

/** `outcome` is the kinds of step that must come in this order, or 'stops'. */
function verdict(title: string, row: string, spec: Spec, outcome: string[] | 'stops', tweak?: Tweak) {
  const build = () => {
    const state = world(spec);
    tweak?.(state.facts, (name) => state.facts.hosts.find((host) => host.name === name));
    return state;
  };
  scenario(`verdicts/${title}`, build, {
    status: true,
    check(plan, cluster) {
      expect(cluster.rows.find(({ name }) => name === row)?.verdict).to.equal(title.split('-')[0]);
      expect(
        plan.findings.some(({ severity }) => severity === 'blocker'),
        JSON.stringify(plan.findings),
      ).to.equal(outcome === 'stops');
      const kinds = plan.steps.map(({ kind }) => kind);
      if (outcome === 'stops' || outcome.length === 0) expect(kinds).to.deep.equal([]);
      else expect(kinds.filter((kind) => outcome.includes(kind))).to.deep.equal(outcome);
    },
  });
}

const JOIN = ['add-member', 'start-member', 'promote-member'];
const REMOVE = ['save-snapshot', 'remove-member'];
const third = (...faults) => ({ faults: { 'etcd-3': faults } });
const fourth = (...faults) => ({ faults: { 'etcd-4': faults } });

describe('verdicts', () => {
  verdict('temporary', 'quorate-temporary', {}, ['remove-member'], (facts, machine) => {
    const peerUrl = `https://${ipOf('etcd-1')}:12380`;
    const clientUrl = `https://${ipOf('etcd-1')}:12379`;
    for (const host of facts.hosts) host.intents.push({ kind: 'temporary-voter', host: 'etcd-1', peerUrl });
    const member = {
      id: 'abc',
      name: 'quorate-temporary',
      peerUrls: [peerUrl],
      clientUrls: [clientUrl],
      learner: false,
    };
    for (const answer of facts.answers) answer.members.push(member);
    facts.answers.push({ ...facts.answers[0], host: null, memberId: 'abc' });
    machine('etcd-1').listening.push({ address: ipOf('etcd-1'), port: 12380 });
  });
  verdict('retired', 'etcd-4', { members: 4, ...fourth('retired') }, [...REMOVE, 'stop-member']);
  verdict('retired-as-broken-and-dead', 'etcd-3', third('broken', 'powered-off'), REMOVE);
  verdict('retired-but-still-enabled', 'etcd-4', fourth('retired', 'stale'), ['stop-member']);
  verdict('orphaned', 'etcd-3', third('commented-out', 'powered-off'), REMOVE);
  verdict('unlisted', 'etcd-3', third('commented-out'), 'stops');
  verdict('unreachable', 'etcd-3', third('powered-off'), []);
  verdict('unreachable-but-serving', 'etcd-3', { faults: { 'etcd-3': 'no-ssh', 'etcd-4': 'new' } }, JOIN);
  verdict('foreign', 'etcd-4', fourth('foreign'), 'stops');
  verdict('joining-as-learner', 'etcd-4', fourth('joining'), ['promote-member']);
  verdict('joining-never-started', 'etcd-4', fourth('added'), ['write-config', 'start-member', 'promote-member']);
  verdict('stale', 'etcd-4', fourth('stale'), ['set-aside-data', ...JOIN]);
  verdict('new', 'etcd-4', fourth('new'), JOIN);
  verdict('wiped', 'etcd-3', third('wiped'), [...REMOVE, ...JOIN]);
  verdict('moved', 'etcd-3', third('moved'), ['issue-certificates', 'update-member']);
  verdict('stopped', 'etcd-3', third('stopped'), ['start-member']);
  verdict('unresponsive', 'etcd-3', third('unresponsive'), [], (_, machine) => {
    machine('etcd-3').etcd.log = 'etcd[412]: slow fdatasync took 31s';
  });
  verdict('healthy', 'etcd-3', {}, []);
  verdict('unknown-data-on-a-missing-mount', 'etcd-3', third('wiped'), 'stops', (_, machine) => {
    machine('etcd-3').disks['/var/lib/etcd'].missingMount = '/var/lib/etcd';
  });
  verdict('unknown-wiped-but-not-dead', 'etcd-3', third('wiped'), 'stops', (_, machine) => {
    machine('etcd-2').reach[`${ipOf('etcd-3')}:2380`] = 'open';
  });
  verdict('unknown-twin-at-the-old-address', 'etcd-3', third('moved'), 'stops', (_, machine) => {
    machine('etcd-1').reach[`${ipOf('etcd-3')}:2380`] = 'open';
  });
  verdict('unknown-cloned-disk', 'etcd-4', fourth('stale'), 'stops', (_, machine) => {
    Object.assign(machine('etcd-4').disks['/var/lib/etcd'], { memberId: idOf('etcd-2'), clusterId: CLUSTER_ID });
  });
});
