import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { statusOf } from '../../src/planner/status.js';
import { planFor, type Spec, world } from '../support/world.js';
import { scenario } from './scenario.js';

/** Every member that answers says this too. */
function answering(said: object, spec: Spec = {}) {
  const { desired, facts } = world({ version: '3.6.18', ...spec });
  for (const answer of facts.answers) Object.assign(answer, said);
  return { desired, facts, cluster: interpret(desired, facts) };
}

/** These members run, and quorate got no further than a handshake or a login. */
function silent(kind: string, message: string, hosts = ['etcd-1', 'etcd-2', 'etcd-3']) {
  const { desired, facts } = world({ faults: Object.fromEntries(hosts.map((host) => [host, 'unresponsive'])) });
  for (const { name, etcd } of facts.hosts)
    if (hosts.includes(name)) etcd.silence = { kind, message: `${name}: ${message}` };
  return { desired, facts, cluster: interpret(desired, facts) };
}

const MAJORITY_LOST: Spec = {
  faults: { 'etcd-2': 'reinstalled', 'etcd-3': 'reinstalled' },
  vars: { dest: 'backup.db' },
};
const blockers = (plan) => plan.findings.filter(({ severity }) => severity === 'blocker');

describe('logins', () => {
  scenario('logins/refused', () => answering({ denied: true, login: 'refused', anonymous: true }), {
    status: true,
    check(plan, cluster) {
      expect(statusOf(cluster)).to.include({ quorum: true, needsAttention: true });
      expect(blockers(plan)[0].message).to.include('refused the login of root');
    },
  });

  it('warns of a wrong password where a certificate is enough to see the alarms', () => {
    const status = statusOf(answering({ denied: true, login: 'refused' }).cluster);
    expect(status.needsAttention).to.equal(false);
    expect(status.findings.map(({ message }) => message).join()).to.include('refused the login of root');
  });

  it('finds the leader though its followers cannot name it', () => {
    const { desired, facts } = world({ leader: 'etcd-3' });
    for (const answer of facts.answers) if (answer.host !== 'etcd-3') delete answer.leaderId;
    expect(interpret(desired, facts).rows.map(({ leader }) => leader)).to.deep.equal([false, false, true]);
  });

  scenario('logins/recovery-without-one', () => answering({ login: 'impossible' }, MAJORITY_LOST), {
    playbook: 'recover-quorum',
    check: (plan) => expect(plan.steps[0].summary).to.include('copy the database'),
  });

  it('makes a backup without quorum or credentials, but forces no cluster that nobody could join', () => {
    const { cluster } = answering({ denied: true }, MAJORITY_LOST);
    expect(planFor(cluster, 'backup').steps).to.have.length(1);
    expect(blockers(planFor(cluster, 'recover-quorum'))[0].fix).to.include('etcd_password');
  });
});

describe('members that cannot be asked', () => {
  const REJECTED = 'TLS failed: the server rejected the client certificate';

  for (const [kind, message, advice] of [
    ['tls', REJECTED, 'restart etcd'],
    ['auth', 'etcdserver: user name is empty', 'etcd_password'],
  ]) {
    scenario(`logins/all-fail-at-${kind}`, () => silent(kind, message), {
      status: true,
      playbook: 'recover-quorum',
      check(_, cluster) {
        const status = statusOf(cluster);
        expect(status).to.include({ quorum: false, quorumKnown: false, needsAttention: true });
        for (const { findings } of [
          status,
          ...['converge', 'restart', 'recover-quorum'].map((each) => planFor(cluster, each)),
        ]) {
          expect(JSON.stringify(findings)).to.include(advice);
          expect(JSON.stringify(findings)).not.to.match(/no quorum|recover-quorum|peer port/);
        }
      },
    });
  }

  it('names the one that cannot be asked, where the others have quorum', () => {
    const status = statusOf(silent('tls', REJECTED, ['etcd-3']).cluster);
    expect(status).to.include({ quorum: true, quorumKnown: true });
    expect(status.findings.find(({ host }) => host === 'etcd-3').message).to.include('cannot be asked');
  });

  it('knows that there is no quorum when they are too few for one', () => {
    const { cluster } = world({ faults: { 'etcd-1': 'expired', 'etcd-2': 'stopped', 'etcd-3': 'stopped' } });
    expect(statusOf(cluster)).to.include({ quorum: false, quorumKnown: true });
  });
});
