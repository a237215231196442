// Where the checks draw their lines, and cases that the lab cannot make. Real faults are in the lab's tests.
import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { doctorText } from '../../../src/cli/render/doctor-text.js';
import { DOCTOR_CODES } from '../../../src/doctor/finding.js';
import { doctor, QuorateError } from '../../../src/index.js';
import { withColumns } from '../../support/page.js';
import { AILMENTS, idOf, LISTINGS, OUTSIDERS } from '../../support/world.js';
import { brief, findingsFor } from './support.js';

const GIB = 1024 ** 3;
const slowSyncs = { disk_wal_fsync_duration_seconds_sum: 2 + 100 * 0.08 };
const lose = (on, from: string, to: string, resent: number) => {
  on(from).host.last.connections.find(({ id }) => id === to).resent = resent;
};
const database =
  (bytes: number, inUse: number, quota: number, current?: number) =>
  ({ setMetrics, names, examination }) => {
    const sizes = { mvcc_db_total_size_in_bytes: bytes, mvcc_db_total_size_in_use_in_bytes: inUse };
    for (const name of names) setMetrics(name, { ...sizes, server_quota_backend_bytes: quota });
    if (current)
      examination.prefixes = { keys: 9, prefixes: [{ prefix: '/a/', keys: 9, keysRead: 9, bytes: current }] };
  };

describe("the doctor's checks", () => {
  for (const members of [1, 2, 3, 5])
    it(`find nothing in a sound cluster of ${members}`, () => expect(findingsFor(undefined, { members })).to.be.empty);

  it('give a code, a figure and a fix, whatever ails a member or two', () => {
    for (const fault of [...AILMENTS, ...LISTINGS, ...OUTSIDERS, 'expired']) {
      for (const hosts of OUTSIDERS.includes(fault) ? [['etcd-4']] : [['etcd-2'], ['etcd-2', 'etcd-3']]) {
        const findings = findingsFor(undefined, { faults: Object.fromEntries(hosts.map((host) => [host, fault])) });
        if (AILMENTS.includes(fault))
          expect(
            findings.map(({ host }) => host),
            fault,
          ).to.include.members(hosts);
        for (const { code, message, evidence, fix } of findings) {
          expect(DOCTOR_CODES).to.include(code);
          for (const text of [message, evidence, fix])
            expect(text, fault)
              .to.match(/\w/)
              .and.not.match(/undefined|NaN/);
        }
      }
    }
  });

  it('do not blame the disk or the link of a member that is paused', () => {
    const findings = findingsFor(({ on, setMetrics }) => {
      on('etcd-2').pauses.process = 0.94;
      setMetrics('etcd-2', slowSyncs);
      lose(on, 'etcd-1', 'etcd-2', 40);
    });
    expect(brief(findings)).to.deep.equal(['critical slow-member etcd-2']);
    expect(findings[0].evidence).to.include('94%').and.include('threshold 30%');
  });

  for (const [counters, cause] of [
    [{ periods: 50, throttledPeriods: 45 }, 'CPU limit in 90%'],
    [{ stolenTicks: 400 }, 'hypervisor took 40%'],
    [{ majorFaults: 900 }, '900 pages'],
    [{ idleTicks: 810 }, '99% busy'],
  ]) {
    it(`say why a member is starved: ${cause}`, () => {
      const [finding] = findingsFor(({ on }) => {
        const { stalls, host } = on('etcd-3');
        Object.assign(stalls, { stalledMs: 2000, longestMs: 300 });
        Object.assign(host.first.counters, { periods: 0, throttledPeriods: 0, majorFaults: 0 });
        Object.assign(host.last.counters, counters);
      });
      expect(finding).to.include({ code: 'slow-member', severity: 'warning', host: 'etcd-3' });
      expect(finding.message).to.include(cause);
    });
  }

  it('call slow syncs of the past a warning only if none could be measured now', () => {
    const past = (idle: boolean) =>
      findingsFor(({ on, names }) => {
        on('etcd-2').log.slowSyncs = 5;
        for (const name of idle ? names : []) on(name).metrics.last = on(name).metrics.first;
      });
    expect(brief(past(false))).to.deep.equal(['info slow-disk etcd-2']);
    expect(brief(past(true))).to.deep.equal(['warning slow-disk etcd-2']);
  });

  it('count from 0 after a restart in the window', () => {
    const restarted = { disk_wal_fsync_duration_seconds_count: 10, disk_wal_fsync_duration_seconds_sum: 0.02 };
    expect(findingsFor(({ setMetrics }) => setMetrics('etcd-2', restarted))).to.be.empty;
  });

  it('blame the right end of a lossy link', () => {
    const blamed = (...losses: [string, string, number][]) =>
      brief(findingsFor(({ on }) => losses.map((loss) => lose(on, ...loss))));
    expect(blamed(['etcd-1', 'etcd-3', 3])).to.be.empty;
    expect(blamed(['etcd-1', 'etcd-3', 20])).to.deep.equal(['warning peer-link etcd-3']);
    expect(blamed(['etcd-1', 'etcd-3', 20], ['etcd-2', 'etcd-1', 3])).to.deep.equal(['warning peer-link etcd-1']);
    expect(blamed(['etcd-1', 'etcd-3', 20], ['etcd-1', 'etcd-2', 20])).to.deep.equal(['warning peer-link etcd-1']);
  });

  it("go by etcd's own round trips on a host without ss", () => {
    const findings = findingsFor(({ on, setMetrics }) => {
      on('etcd-3').host.last.connections = undefined;
      const series = (part: string, to: string) => `network_peer_round_trip_time_seconds_${part}{To="${idOf(to)}"}`;
      setMetrics('etcd-3', { [series('sum', 'etcd-1')]: 3, [series('sum', 'etcd-2')]: 3 });
      setMetrics('etcd-3', { [series('count', 'etcd-1')]: 10, [series('count', 'etcd-2')]: 10 });
    });
    expect(brief(findings)).to.deep.equal(['warning peer-link etcd-3']);
    expect(findings[0].evidence).to.include('300 ms');
  });

  it("do not go by this machine's clock, or by a reading that took long", () => {
    const clocks = (...ranges: number[][]) =>
      brief(
        findingsFor(
          ({ on, names }) => {
            for (const [i, [leastMs, mostMs = leastMs]] of ranges.entries())
              on(names[i]).host.first.clock = on(names[i]).host.last.clock = { leastMs, mostMs };
          },
          { members: ranges.length },
        ),
      );
    expect(clocks([60_000], [60_100], [59_900])).to.be.empty;
    expect(clocks([0], [0], [-100, 4000])).to.be.empty;
    expect(clocks([0], [60_000], [60_000])).to.deep.equal(['warning clock etcd-1']);
    expect(clocks([-5000], [0])).to.deep.equal(['warning clock etcd-1']);
  });

  for (const [what, change, fix] of [
    ['free pages', database(1.9 * GIB, 0.5 * GIB, 2 * GIB), /^Give the free pages back: quorate apply defrag$/],
    ['old revisions', database(1.9 * GIB, 1.9 * GIB, 2 * GIB, 1e8), /compact --physical 800\n.*defrag\n.*retention/],
    ['current keys', database(1.9 * GIB, 1.9 * GIB, 2 * GIB, 1.8 * GIB), /"quota-backend-bytes":"4294967296"/],
    ['keys at the largest quota', database(7.9 * GIB, 7.9 * GIB, 8 * GIB, 7 * GIB), /advises against.*delete/],
  ]) {
    it(`advise by what fills the quota: ${what}`, () => {
      expect(findingsFor(change).find(({ code }) => code === 'quota').fix).to.match(fix);
    });
  }

  it('know no quota where it is turned off, and never lower one', () => {
    expect(findingsFor(database(3 * GIB, 3 * GIB, -1))).to.be.empty;
    const findings = findingsFor(({ etcdOn }) => {
      etcdOn('etcd-2').settings['quota-backend-bytes'] = String(8 * GIB);
    });
    expect(brief(findings)).to.deep.equal(['warning drift etcd-2']);
    expect(findings[0].fix).to.include(String(8 * GIB));
  });

  it('send a setting that the inventory declares to the inventory', () => {
    const hostVars = { 'etcd-1': { etcd_settings: { 'quota-backend-bytes': '2GiB' } } };
    const { fix } = findingsFor(database(1.9 * GIB, 1.9 * GIB, 2 * GIB), { hostVars }).find(
      ({ code }) => code === 'quota',
    );
    expect(fix).to.include('under etcd_settings in the inventory');
  });

  it('warn of a release that is unfit for production, and only mention a later one', () => {
    const of = (version: string) => brief(findingsFor(undefined, { version, members: 1 }));
    expect(of('3.5.1')).to.deep.equal(['warning known-fault etcd-1']);
    expect(of('3.5.16')).to.deep.equal(['info known-fault etcd-1']);
  });

  it('do not advise recovery while members have yet to answer', () => {
    const findings = findingsFor(({ facts, examination }) => {
      facts.answers = [];
      examination.cutShort = true;
    });
    expect(findings[0].code).to.equal('quorum-unknown');
    expect(JSON.stringify(findings)).not.to.match(/recover-quorum|replace|bootstrap/);
  });

  it('do not advise a recovery where reads time out on members that have a leader', () => {
    const findings = findingsFor(({ facts, names, etcdOn }) => {
      facts.answers = [];
      for (const name of names) etcdOn(name).silence = { kind: 'timeout', message: 'no answer in time' };
    });
    expect(brief(findings)).to.deep.equal(['critical quorum-unknown']);
  });

  it('do not say that there is no cluster where no host was reached', () => {
    const hosts = ['etcd-1', 'etcd-2', 'etcd-3'];
    const findings = findingsFor(undefined, { faults: Object.fromEntries(hosts.map((host) => [host, 'no-ssh'])) });
    expect(brief(findings)).to.deep.equal([
      'critical quorum-unknown',
      ...hosts.map((host) => `warning host-unreachable ${host}`),
    ]);
  });

  it('say that the time ran out, and do not take a member that has a leader to be down', () => {
    const cutShort = (answered: string[]) =>
      findingsFor(({ facts, examination }) => {
        facts.answers = facts.answers.filter(({ host }) => answered.includes(host));
        examination.cutShort = true;
      });
    expect(brief(cutShort(['etcd-1', 'etcd-2']))).to.deep.equal(['warning unmeasured etcd-3']);
    expect(brief(cutShort(['etcd-1', 'etcd-2', 'etcd-3']))).to.deep.equal(['info unmeasured']);
  });

  it('are not silent where nothing was measured, or status is not content', () => {
    const blind = findingsFor(({ on }) => Object.assign(on('etcd-1'), { metrics: {}, failures: { metrics: '404' } }));
    expect(brief(blind)).to.deep.equal(['warning unmeasured etcd-1']);
    const unfinished = findingsFor(({ examination }) =>
      Object.assign(examination, { attention: 'A join is half done' }),
    );
    expect(brief(unfinished)).to.deep.equal(['warning needs-attention']);
  });
});

describe("the doctor's report", () => {
  it('has the worst first, tells one cause once, fits 80 columns and keeps a key as text', () => {
    const findings = findingsFor((parts) => {
      database(1.95 * GIB, 1.95 * GIB, 2 * GIB, 1.8 * GIB)(parts);
      parts.examination.prefixes.prefixes[0].prefix = '/\u009b2J\n/';
      parts.setMetrics('etcd-2', slowSyncs);
    });
    const text = withColumns(80, () => doctorText({ findings, clusterId: 'abc', measured: ['a'], window: 5 }));
    expect(text.match(/^\w+ [\w-]+:/gm)).to.deep.equal([
      'Critical quota:',
      'Warning slow-disk:',
      'Warning large-prefix:',
    ]);
    expect(text).to.include('etcd-1, etcd-2, etcd-3: ').and.not.include('\u009b');
    expect(text.split('\n').filter((line) => line.length > 80)).to.deep.equal([]);
  });

  it('refuses a window that is no time, before it reads the inventory', async () => {
    for (const window of [0, -1, Number.NaN, 1e9]) {
      const error = await doctor({ window, inventory: ['/none'] }).catch((thrown) => thrown);
      expect(error).to.be.instanceOf(QuorateError);
      expect(error.fix).to.include('from 1 to 600');
    }
  });

  it('has each of its codes in the manual', () => {
    const page = readFileSync('docs/doctor.md', 'utf8');
    expect(DOCTOR_CODES.filter((code) => !page.includes(`\`${code}\``))).to.deep.equal([]);
  });
});
