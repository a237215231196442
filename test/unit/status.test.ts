import { expect } from 'chai';
import { statusText } from '../../src/cli/render/status-text.js';
import { interpret } from '../../src/model/cluster/cluster.js';
import { paceOf } from '../../src/model/cluster/pace.js';
import { statusOf } from '../../src/planner/status.js';
import { withColumns } from '../support/page.js';
import { ipOf, world } from '../support/world.js';

function statusAfter(spec, change = (_) => {}) {
  const { desired, facts } = world(spec);
  change({ facts, answer: facts.answers[2], etcd: facts.hosts[2].etcd });
  return statusOf(interpret(desired, facts));
}
const coded = (status, code) => status.findings.filter((finding) => finding.code === code);

describe('the lag of a member', () => {
  /** A member that is asked every 40 ms, in a cluster that commits an entry each millisecond. */
  const samples = (roundTrip, appliedAt = (time) => time) =>
    Array.from({ length: 25 }, (_, i) => {
      const [askedAt, reachedAt] = [i * 40, i * 40 + roundTrip / 2];
      return {
        askedAt,
        answeredAt: askedAt + roundTrip,
        indexes: { committed: reachedAt, applied: appliedAt(reachedAt) },
      };
    });
  const leader = samples(2);
  const paceBeside = (own, wayMs?) => paceOf({ samples: own, wayMs }, [...leader, ...own]);

  it('is 0 for one that keeps up under load, however far it is from the operator', () => {
    for (const roundTrip of [2, 30, 600])
      expect(paceBeside(samples(roundTrip, (time) => time - 20))).to.deep.equal({ lag: 0, stallMs: 0 });
  });

  it('counts what was committed and not applied, less what is still on its way', () => {
    expect(paceBeside(samples(2, (time) => time - 500)).lag).to.be.within(360, 400);
  });

  const paused = { askedAt: 0, answeredAt: 940, indexes: { committed: 0, applied: 0 } };

  it('counts what a member has missed while it was paused, though it then catches up at once', () => {
    const own = [paused, { askedAt: 940, answeredAt: 942, indexes: { committed: 941, applied: 941 } }];
    expect(paceBeside(own)).to.deep.equal({ lag: 801, stallMs: 938 });
  });

  it('is seen in one that never answers quickly, by the way to its host', () => {
    expect(paceBeside([paused], 10)).to.deep.equal({ lag: 801, stallMs: 930 });
  });

  it('is not changed by one hiccup', () => {
    const own = [{ ...paused, answeredAt: 320 }, ...samples(2).slice(8)];
    expect(paceBeside(own)).to.deep.equal({ lag: 0, stallMs: 0 });
  });

  it('is not known of one that gave no answer', () => {
    expect(paceBeside([{ askedAt: 0, answeredAt: 3000 }])).to.equal(undefined);
  });

  it('is not made up from the order in which members were asked', () => {
    const { members } = statusAfter({}, ({ answer }) => (answer.raftIndex += 7));
    expect(members.map(({ lag }) => lag)).to.deep.equal([0, 0, 0]);
  });

  it('is a finding where the member stalls or is far behind', () => {
    const { cluster } = world();
    const messages = (pace) =>
      coded(statusOf(cluster, new Map([[cluster.answers[2].memberId, pace]])), 'slow-member').map(
        ({ message }) => message,
      );
    expect(messages({ lag: 999, stallMs: 249 })).to.deep.equal([]);
    expect(messages({ lag: 40, stallMs: 938 })).to.deep.equal(['etcd-3 keeps stalling, for 0.9 s at a time']);
    expect(messages({ lag: 4000, stallMs: 3 })).to.deep.equal(['etcd-3 is 4000 raft entries behind']);
  });
});

describe('use against the quota', () => {
  const using = (dbBytes, dbBytesInUse, more = (_) => {}) =>
    statusAfter({}, ({ answer, etcd }) => {
      Object.assign(answer, { dbBytes, dbBytesInUse });
      etcd.settings['quota-backend-bytes'] = '1000000000';
      more(etcd);
    });

  it('is a finding from 80%, and needs attention from 95%', () => {
    const seen = [7.99e8, 8e8, 9.49e8, 9.5e8].map((bytes) => using(bytes, bytes));
    expect(seen.map((status) => coded(status, 'quota').length)).to.deep.equal([0, 1, 1, 1]);
    expect(seen.map(({ needsAttention }) => needsAttention)).to.deep.equal([false, false, false, true]);
    expect(statusText(using(9.99e8, 9.99e8))).to.include('99% of 1.0 GB');
  });

  it('advises defrag only where that frees enough', () => {
    expect(coded(using(9e8, 1e8), 'quota')[0].fix).to.include('quorate apply defrag');
    expect(coded(using(9e8, 8.9e8), 'quota')[0].fix).not.to.include('defrag');
  });

  it('goes by the running process, and not by a config that it has yet to read', () => {
    const status = using(9e8, 9e8, (etcd) => {
      etcd.liveSettings = { ...etcd.settings };
      etcd.settings['quota-backend-bytes'] = '8000000000';
    });
    expect(status.members[2].quotaBytes).to.equal(1e9);
  });

  it('is not guessed where the quota is off, or the host cannot be read', () => {
    const off = using(9e9, 9e9, (etcd) => (etcd.settings['quota-backend-bytes'] = '-1'));
    expect([off.members[2].quotaBytes, coded(off, 'quota')]).to.deep.equal([null, []]);
    expect(statusAfter({ faults: { 'etcd-3': 'no-ssh' } }).members[2]).to.include({ dbBytes: 2e7, quotaBytes: null });
  });
});

describe('certificates near their end', () => {
  it('are named with their dates, the earliest first', () => {
    const status = statusAfter({
      members: 5,
      faults: { 'etcd-1': 'expiring', 'etcd-2': 'expiring', 'etcd-3': 'expired' },
    });
    expect(coded(status, 'certificate-expiry').map(({ message }) => message)).to.deep.equal([
      'Certificates of etcd on etcd-3 expired on 2025-12-31',
      'Certificates of etcd on etcd-1 and etcd on etcd-2 expire on 2026-01-11, in 10 days',
    ]);
  });
});

describe('an unresponsive member', () => {
  const silent = (change) => statusAfter({ faults: { 'etcd-3': 'unresponsive' } }, change);
  const answering = (fields) => statusAfter({}, ({ answer }) => Object.assign(answer, { readable: false, ...fields }));
  const logging = (log) => silent(({ etcd }) => (etcd.log = log));
  const CAUSES = {
    'no answer in time': () => silent(() => {}),
    'etcd-1 cannot reach its peer port': () =>
      silent(({ facts }) => (facts.hosts[0].reach[`${ipOf('etcd-3')}:2380`] = 'blocked')),
    'it has no leader': () => answering({ leaderId: undefined }),
    'it or its link is slow': () => answering({}),
    'slow writes to disk': () => logging('{"msg":"slow fdatasync","took":"3s"}'),
    'its disk is full': () => logging('write /var/lib/etcd/member/snap/db: no space left on device'),
  };

  for (const [cause, build] of Object.entries(CAUSES)) {
    it(`is told in one line, and not sent to be replaced: ${cause}`, () => {
      const [{ message, fix }] = coded(build(), 'member-unresponsive');
      expect(message).to.include(cause).and.not.include('\n');
      expect(fix).not.to.include('replace');
    });
  }

  it('is sent to be replaced where its log shows damaged data', () => {
    const [{ fix }] = coded(logging('panic: walpb: crc mismatch'), 'member-unresponsive');
    expect(fix).to.include('quorate apply replace -e member=etcd-3');
  });

  it('has its log shown only when that is asked for', () => {
    const text = (logs) => withColumns(80, () => statusText(logging('first line\nlast line'), undefined, { logs }));
    expect(text(false)).to.include('Add -v').and.not.include('last line');
    expect(text(true)).to.include('Its log ends:\n    first line\n    last line');
  });
});
