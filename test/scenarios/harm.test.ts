// What must not be stopped, started or copied, and the ways out of an alarm or a lost quorum.
import { expect } from 'chai';
import { isBlocked } from '../../src/model/plan.js';
import { makePlan } from '../../src/planner/plan.js';
import { statusOf } from '../../src/planner/status.js';
import { changed, clusterOf, hostsOf, kindsOf, textOf, verdictsOf } from '../support/midway.js';
import { after } from '../support/random-worlds.js';
import { idOf, planFor } from '../support/world.js';

const DIR = '/var/lib/etcd';

/** No member answers, and each disk that has data lists these members. */
function silent(spec, members = clusterOf({ members: spec.members }).members) {
  return changed(clusterOf(spec), (_, facts) => {
    facts.answers = [];
    for (const { disks } of facts.hosts) if (disks[DIR]?.used) disks[DIR].stored = { members, removed: [] };
  });
}

describe('a retired host that now runs another cluster', () => {
  const cluster = changed(clusterOf({ faults: { 'etcd-4': ['foreign', 'retired'] } }), (machine) => {
    machine('etcd-4').pki = {};
  });

  it('is named and left alone by a restore', () => {
    const plan = planFor(cluster, 'restore');
    expect(plan.risks).to.deep.equal(['data-loss']);
    expect(plan.steps.map(({ host }) => host)).not.to.include('etcd-4');
    expect(textOf(plan)).to.include('etcd-4: Its etcd holds cluster cdf818194e3a8c32, so quorate leaves it alone');
  });

  it('is in the table, and is nothing to mend', () => {
    expect([verdictsOf(cluster)[3], statusOf(cluster).needsAttention]).to.deep.equal(['foreign', false]);
  });

  it('is not taken for the cluster when all of [etcd] is empty', () => {
    const empty = clusterOf({ members: 1, faults: { 'etcd-1': 'wiped', 'etcd-4': ['foreign', 'retired'] } });
    for (const playbook of ['converge', 'restore'])
      expect(textOf(planFor(empty, playbook))).to.include('nothing ties them');
  });

  it('loses its dead member, and keeps its etcd', () => {
    const reused = changed(clusterOf({ faults: { 'etcd-3': ['foreign', 'retired'] } }));
    expect(kindsOf(planFor(reused))).to.deep.equal(['save-snapshot', 'remove-member']);
  });
});

describe('unfenced', () => {
  it('counts voters that are out of reach in [new_etcd], by the list on a stopped disk', () => {
    const cluster = silent({ faults: { 'etcd-1': 'stopped', 'etcd-2': 'powered-off', 'etcd-3': 'powered-off' } });
    for (const host of cluster.desired.hosts) host.established = host.name === 'etcd-1';
    expect(planFor(changed(cluster), 'restore').risks).to.deep.equal(['data-loss', 'unfenced']);
  });

  it('counts even one, if too few disks are in reach to be sure of the list', () => {
    const cluster = silent({ faults: { 'etcd-2': 'reinstalled', 'etcd-3': 'powered-off' } });
    expect(planFor(cluster, 'recover-quorum').risks).to.deep.equal(['data-loss', 'unfenced']);
  });
});

describe('a survivor that has rebooted without quorum', () => {
  for (const lost of ['reinstalled', ['powered-off', 'broken']]) {
    it(`is recovered, with the others ${lost}`, () => {
      const cluster = silent({ faults: { 'etcd-2': lost, 'etcd-3': lost } });
      expect(planFor(cluster).findings[0].fix).to.include('recover-quorum');
      expect(hostsOf(planFor(cluster, 'recover-quorum'), 'force-new-cluster')).to.deep.equal(['etcd-1']);
    });
  }

  it('is not forced while starting another would do', () => {
    const cluster = silent({ faults: { 'etcd-2': 'stopped', 'etcd-3': 'reinstalled' } });
    expect(isBlocked(planFor(cluster, 'recover-quorum'))).to.equal(true);
    expect(kindsOf(planFor(cluster))).to.deep.equal(['start-member']);
  });
});

describe('a disk that would start as a cluster of its own', () => {
  it('is not started', () => {
    const cluster = changed(clusterOf({ faults: { 'etcd-1': 'stopped' } }), (machine, { answers }) => {
      machine('etcd-1').disks[DIR].stored = { members: answers[0].members.slice(0, 1), removed: [] };
    });
    expect([verdictsOf(cluster)[0], planFor(cluster).steps]).to.deep.equal(['unknown', []]);
  });
});

describe('force-new-cluster left in a config', () => {
  const flagged = (spec, value = 'true') =>
    changed(clusterOf(spec), (machine) =>
      Object.assign(machine('etcd-2').etcd.settings, { 'force-new-cluster': value }),
    );

  it('is a warning of status', () => {
    expect(textOf(statusOf(flagged({}, '1')))).to.include('etcd-2: Its config sets force-new-cluster');
    expect(textOf(statusOf(flagged({}, 'false')))).not.to.include('force-new-cluster');
  });

  it('stops every plan that would start that member', () => {
    const plans = [
      planFor(flagged({}), 'restart'),
      planFor(flagged({}), 'redeploy-ca'),
      planFor(flagged({ faults: { 'etcd-2': 'stopped' } })),
    ];
    for (const plan of plans) expect([plan.steps, plan.findings[0].host]).to.deep.equal([[], 'etcd-2']);
  });
});

describe('an alarm', () => {
  const alarmed = (alarm, named, spec = {}) =>
    changed(clusterOf({ ...spec, vars: { dest: '/backup.db', member: 'etcd-2' } }), (_, { answers }) => {
      for (const answer of answers)
        answer.alarms = named.map((host) => ({ alarm, memberId: host === '0' ? host : idOf(host) }));
    });

  for (const [alarm, command] of [
    ['NOSPACE', 'quorate apply defrag'],
    ['CORRUPT', 'quorate apply replace -e member=etcd-2'],
  ]) {
    it(`${alarm} needs attention, and status and plan name the command that mends it`, () => {
      const cluster = alarmed(alarm, ['etcd-2']);
      expect(statusOf(cluster).needsAttention).to.equal(true);
      for (const report of [statusOf(cluster), planFor(cluster)]) expect(textOf(report)).to.include(command);
      const mended = after(cluster, planFor(cluster, command.split(' ')[2]).steps);
      expect(statusOf(mended).needsAttention).to.equal(false);
    });
  }

  it('CORRUPT keeps a backup from the member that it names', () => {
    expect(hostsOf(planFor(alarmed('CORRUPT', ['etcd-2']), 'backup'), 'download-snapshot')).to.deep.equal(['etcd-3']);
    expect(isBlocked(planFor(alarmed('CORRUPT', ['0']), 'backup'))).to.equal(true);
  });

  it('CORRUPT is disarmed only once the member and its data are gone', () => {
    const order = ['save-snapshot', 'remove-member', 'stop-member', 'set-aside-data', 'disarm-alarm'];
    expect(kindsOf(planFor(alarmed('CORRUPT', ['etcd-2']), 'replace')).slice(0, 7)).to.deep.equal([
      'prepare-host',
      'rehearse-member',
      ...order,
    ]);
  });

  it('CORRUPT keeps the last sound voter from being retired', () => {
    const cluster = alarmed('CORRUPT', ['etcd-2'], { faults: { 'etcd-1': 'retired', 'etcd-3': 'retired' } });
    expect(textOf(planFor(cluster))).to.include('names every other voter');
  });
});

describe("two hosts that each run a package's lone cluster", () => {
  const twins = (withKeys: string[]) =>
    changed(clusterOf({ members: 2, tls: false }), (machine, facts) => {
      const only = {
        id: '8e9e05c52164694d',
        name: 'default',
        peerUrls: ['http://localhost:2380'],
        clientUrls: [],
        learner: false,
      };
      for (const answer of facts.answers) {
        Object.assign(answer, {
          memberId: only.id,
          leaderId: only.id,
          members: [only],
          revision: withKeys.includes(answer.host) ? 9 : 1,
        });
        machine(answer.host).etcd.settings = { 'data-dir': DIR };
        machine(answer.host).disks[DIR].memberId = only.id;
      }
    });

  it('keep the one that has keys', () => {
    expect(verdictsOf(twins(['etcd-2']))).to.deep.equal(['stale', 'healthy']);
  });

  it('are left to the operator if both have', () => {
    expect(textOf(planFor(twins(['etcd-1', 'etcd-2'])))).to.include('cannot tell whose keys you need');
    expect(textOf(planFor(twins(['etcd-1', 'etcd-2']), 'restore'))).to.include('under the same member ID');
  });

  it('stop the run if one has since been opened to peers, and the other has keys too', () => {
    const cluster = changed(twins(['etcd-1', 'etcd-2']), (machine) => {
      machine('etcd-1').etcd.settings['listen-peer-urls'] = 'http://192.0.2.11:2380';
    });
    expect(planFor(cluster).findings[0].message).to.include('etcd-2 holds a one-member cluster on localhost');
  });

  it('are not mistaken for a twin at the old address, when one is told to listen for peers', () => {
    const cluster = changed(twins(['etcd-2']), (machine) =>
      Object.assign(machine('etcd-2').reach, { 'localhost:2380': 'open' }),
    );
    cluster.desired.hosts[1].vars.etcd_ip = '192.0.2.12';
    expect(verdictsOf(changed(cluster))).to.deep.equal(['stale', 'moved']);
  });
});

describe('a restore onto blank hosts', () => {
  for (const [version, bump] of [
    ['3.5.16', true],
    ['3.5.9', false],
    ['3.4.27', true],
  ]) {
    it(`with an archive of ${version} ${bump ? 'bumps' : 'cannot bump'} the revision`, () => {
      const archive = { version, entries: { etcd: 'etcd', etcdctl: 'etcdctl' } };
      const spec = { members: 0, tls: false, faults: { 'etcd-1': 'new' } };
      const { steps } = planFor(clusterOf(spec, { tool: false, bump: false, archive }), 'restore');
      expect(steps.find(({ kind }) => kind === 'unpack-snapshot').params.bump).to.equal(bump);
    });
  }
});

describe('a command', () => {
  it('has risk downtime where quorum hangs on its member, as another is down', () => {
    const roles = [{ role: 'command', vars: { run: 'true', where: 'host', timeout: 5 } }];
    const risksOn = (spec) =>
      makePlan(clusterOf(spec), { source: '', name: '', roles }).steps.map(({ risks }) => risks);
    expect(risksOn({})).to.deep.equal([[], [], []]);
    expect(risksOn({ faults: { 'etcd-1': 'stopped' } })).to.deep.equal([[], ['downtime'], ['downtime']]);
  });

  it('says that it waits on the hosts of members, and on those alone', () => {
    const roles = [{ role: 'command', vars: { run: 'true', where: 'host', timeout: 5 } }];
    const { steps } = makePlan(clusterOf({ members: 1, faults: { 'etcd-2': 'new' } }), { source: '', name: '', roles });
    expect(steps.map(({ summary }) => summary)).to.deep.equal([
      'run, then wait until its member serves: true',
      'run: true',
    ]);
  });
});
