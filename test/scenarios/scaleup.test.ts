import { expect } from 'chai';
import { ipOf, type Spec, world } from '../support/world.js';
import { scenario } from './scenario.js';

type Tweak = (machine, facts) => void;

const joiners = (...numbers: number[]) => Object.fromEntries(numbers.map((n) => [`etcd-${n}`, 'new' as const]));

/** A cluster of three with the joiner etcd-4, whose facts `tweak` changes. */
function growing(spec: Spec, tweak?: Tweak) {
  return () => {
    const state = world({ ...spec, faults: { ...joiners(4), ...spec.faults } });
    tweak?.(
      state.facts.hosts.find(({ name }) => name === 'etcd-4'),
      state.facts,
    );
    return state;
  };
}

function blocks(name: string, message: RegExp, spec: Spec, tweak?: Tweak) {
  scenario(`blockers/${name}`, growing(spec, tweak), {
    playbook: 'scaleup',
    check({ findings, steps }) {
      const blockers = findings.filter(({ severity }) => severity === 'blocker');
      expect(blockers.map((each) => each.message).join('\n')).to.match(message);
      expect(steps).to.deep.equal([]);
    },
  });
}

function grows(name: string, voters: number, risks: string[], build, diffs = false) {
  scenario(`scaleup/${name}`, build, {
    playbook: 'scaleup',
    diffs,
    check: (plan) => expect([plan.afterwards.voters, plan.risks]).to.deep.equal([voters, risks]),
  });
}

describe('scale-up', () => {
  grows('1-to-3', 3, [], () => world({ members: 1, masters: ['etcd-1'], faults: joiners(2, 3) }), true);
  grows('3-to-5', 5, [], growing({ masters: ['master-1', 'master-2'], faults: joiners(5) }));
  grows('1-to-3-without-learners', 3, ['downtime'], () =>
    world({ members: 1, version: '3.2.26', faults: joiners(2, 3) }),
  );
  grows('3-to-4-without-learners', 4, [], growing({ version: '3.2.26' }));
  grows('without-tls', 4, [], growing({ tls: false }));
  const own = {
    etcd_member_name: 'delta',
    etcd_peer_port: 12380,
    etcd_client_port: 12379,
    etcd_hostname: 'delta.example.org',
  };
  grows('own-name-and-ports', 4, [], growing({ hostVars: { 'etcd-4': own } }), true);
  scenario(
    'scaleup/one-joiners-port-is-not-the-nexts',
    () => world({ members: 1, faults: joiners(0, 2), hostVars: { 'etcd-0': { etcd_peer_port: 12380 } } }),
    {
      check: ({ steps }) =>
        expect(steps.map(({ summary }) => summary)).to.include(`add as learner at https://${ipOf('etcd-2')}:2380`),
    },
  );
  grows('without-the-ca-key', 4, ['new-ca'], growing({ caKeyOn: [] }));
});

describe('blockers of a scale-up', () => {
  blocks('no-ssh', /etcd-4: no SSH/, { faults: { 'etcd-4': ['new', 'no-ssh'] } });
  blocks('no-quorum', /no quorum/, { faults: { 'etcd-2': 'powered-off', 'etcd-3': 'powered-off' } });
  blocks('voter-down', /Voter etcd-3 is down/, { faults: { 'etcd-3': 'powered-off' } });
  blocks('master-down', /master-1: no SSH/, { masters: ['master-1'], faults: { 'master-1': 'powered-off' } });
  blocks('alarm', /CORRUPT/, {}, (_, { answers }) =>
    answers[0].alarms.push({ memberId: answers[1].memberId, alarm: 'CORRUPT' }),
  );
  blocks('authentication', /authentication on/, {}, (_, { answers }) => {
    for (const answer of answers) answer.denied = true;
  });
  blocks('old-version', /older than/, {}, (machine) => Object.assign(machine.programs, { '/usr/bin/etcd': '3.4.23' }));
  blocks('broken-binary', /does not run/, {}, (machine) => Object.assign(machine.programs, { '/usr/bin/etcd': null }));
  blocks('architecture', /aarch64/, {}, (machine) => Object.assign(machine, { arch: 'aarch64' }));
  blocks('duplicate-name', /name etcd-2 is already/, { hostVars: { 'etcd-4': { etcd_member_name: 'etcd-2' } } });
  blocks('duplicate-url', /peer URL .* is already/, { hostVars: { 'etcd-4': { etcd_ip: ipOf('etcd-2') } } });
  blocks('not-its-address', /would listen on/, { hostVars: { 'etcd-4': { etcd_ip: '192.0.2.99' } } });
  blocks('port-in-use', /Port 2379/, {}, (machine) => machine.listening.push({ address: '::', port: 2379 }));
  blocks('peer-port-inbound', /cannot be reached from etcd-2/, {}, (_, { hosts }) => {
    hosts[1].reach[`${ipOf('etcd-4')}:2380`] = 'blocked';
  });
  blocks('peer-port-outbound', /cannot reach/, {}, (machine) => {
    machine.reach[`${ipOf('etcd-1')}:2380`] = 'blocked';
  });
  blocks('disk', /150 MB of disk free/, {}, (machine) =>
    Object.assign(machine.disks['/var/lib/etcd'], { freeBytes: 15e7 }),
  );
  blocks('clock', /90 s off/, {}, (machine) => Object.assign(machine, { clockSkew: -90 }));
  blocks('wrong-cluster', /No host holds cluster abc/, { vars: { etcd_cluster_id: 'abc' } });
  blocks('two-clusters', /more than one cluster/, { faults: { 'etcd-3': 'foreign' } });
  blocks('lists-disagree', /lists disagree/, {}, (_, { answers }) => answers[0].members.pop());
  blocks('no-cluster', /No host .* holds an etcd cluster/, { members: 0 });
  blocks(
    'all-at-once',
    /NOSPACE.*Voter etcd-3|Voter etcd-3.*NOSPACE/s,
    { faults: { 'etcd-3': 'powered-off', ...joiners(5) } },
    (machine, { answers, hosts }) => {
      answers[0].alarms.push({ memberId: answers[0].memberId, alarm: 'NOSPACE' });
      machine.clockSkew = 90;
      hosts[4].listening.push({ address: '0.0.0.0', port: 2380 });
    },
  );
});
