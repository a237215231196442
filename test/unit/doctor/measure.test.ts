import { expect } from 'chai';
import fc from 'fast-check';
import { connectionsIn } from '../../../src/doctor/measure/connections.js';
import { countersIn } from '../../../src/doctor/measure/host.js';
import { signsIn } from '../../../src/doctor/measure/log.js';
import { parseMetrics, read } from '../../../src/doctor/measure/metrics.js';
import { pausesIn } from '../../../src/doctor/measure/pauses.js';
import { PAGE_KEYS, SCAN_BYTES, SCAN_PAGES, sizePrefixes } from '../../../src/doctor/measure/prefixes.js';
import { prefixOf } from '../../../src/model/key-prefix.js';

describe("the doctor's readings", () => {
  it('keep the peers of a histogram apart', () => {
    const metrics = parseMetrics(`# TYPE etcd_rtt histogram
etcd_rtt_bucket{To="a",le="+Inf"} 2
etcd_rtt_sum{To="a"} 0.5
etcd_rtt_count{To="a"} 2
etcd_rtt_bucket{To="b",le="+Inf"} 4
etcd_rtt_sum{To="b"} 3
etcd_rtt_count{To="b"} 4
etcd_quota 2.147483648e+09`);
    expect([read(metrics, 'etcd_rtt_sum', { To: 'a' }), read(metrics, 'etcd_rtt_count')]).to.deep.equal([0.5, 6]);
    expect([read(metrics, 'etcd_quota'), read(metrics, 'etcd_none')]).to.deep.equal([2 ** 31, undefined]);
  });

  it('understand old and new ss, and IPv6', () => {
    const header = 'Recv-Q Send-Q Local Address:Port Peer Address:Port\n';
    const modern = `${header}0      0      [::ffff:192.0.2.11]:2380 [::ffff:192.0.2.12]:41000
\t cubic rto:204 rtt:0.5/0.2 segs_out:900 data_segs_out:500 retrans:1/12 dsack_dups:2 rcv_rtt:90 minrtt:0.01
0      0      [2001:db8::11]:5000 [2001:db8:0::12]:2380
\t cubic rtt:3/1 segs_out:70 data_segs_in:4\n`;
    expect(connectionsIn(modern).map(({ id, ...rest }) => rest)).to.deep.equal([
      { peer: '192.0.2.12', segments: 500, resent: 10, roundTripMs: 0.5 },
      { peer: '2001:db8::12', segments: 0, resent: 0, roundTripMs: 3 },
    ]);
    const old = `${header}0      0      ::ffff:192.0.2.11:2380   ::ffff:192.0.2.12:41000   \n\t cubic rtt:7/1 segs_out:80 retrans:0/3\n`;
    expect(connectionsIn(old)[0]).to.include({ peer: '192.0.2.12', segments: 80, resent: 3 });
  });

  it("read the kernel's counters", () => {
    const stat = '7 (et) cd) S 1 7 7 0 -1 4194560 5000 0 42 0 10 5';
    expect(countersIn('cpu  10 0 10 60 10 0 0 10 5 0\n', stat, 'nr_periods 50\nnr_throttled 20\n')).to.deep.equal({
      ...{ cpuTicks: 100, idleTicks: 70, stolenTicks: 10 },
      ...{ periods: 50, throttledPeriods: 20, majorFaults: 42 },
    });
  });

  it('tell a paused process from a paused host', () => {
    expect(pausesIn('1.00 S 0\n1.08 T 0\n1.16 S 1\n1.24  \n')).to.deep.equal({ process: 0.5, host: 0 });
    expect(pausesIn('1.00 S \n1.07 S \n2.00 S \n').host).to.be.closeTo(0.86, 0.001);
    expect(pausesIn('')).to.equal(undefined);
  });

  it('leave old lines of a log out, and quote no secret', () => {
    const log = `{"ts":"2026-01-01T11:40:00.000Z","msg":"a became leader at term 3"}
{"ts":"2026-01-01T12:50:00.000+0100","msg":"a became leader at term 4"}
a [term 6] received MsgTimeoutNow from b and starts an election to get leadership.
a became leader at term 7
sync duration of 1.2s, expected less than 1s
{"msg":"prober detected unhealthy status","error":"dial https://me:hunter2@b:2380: timeout"}`;
    const { peerError, ...counts } = signsIn(log, Date.parse('2026-01-01T12:00:00Z'));
    expect(counts).to.deep.equal({ termsWon: [4, 7], termsHandedOver: [7], slowSyncs: 1 });
    expect(peerError).to.include('timeout').and.not.include('hunter2');
  });
});

/** Answers for pages as etcd does, and as gRPC does for one over 4 MiB. */
function store(sizes: Map<string, number>) {
  const keys = [...sizes].map(([key, valueBytes]) => ({ key: Buffer.from(key), valueBytes }));
  keys.sort((a, b) => a.key.compare(b.key));
  const firstFrom = (key: Buffer) => {
    let [low, high] = [0, keys.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (keys[middle].key.compare(key) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const served = { pages: 0, bytes: 0, largestLimit: 0 };
  const page = async ({ from, to, limit }) => {
    const [start, end] = [firstFrom(from), to.equals(Buffer.from([0])) ? keys.length : firstFrom(to)];
    const entries = keys.slice(start, Math.min(end, start + limit));
    const bytes = entries.reduce((sum, { valueBytes }) => sum + valueBytes, 0);
    Object.assign(served, { pages: served.pages + 1, largestLimit: Math.max(served.largestLimit, limit) });
    if (bytes > 4 * 2 ** 20) throw new Error('larger than max');
    served.bytes += bytes;
    return { entries, count: end - start, revision: 9 };
  };
  return { served, scan: () => sizePrefixes(page, new AbortController().signal) };
}

const many = (prefix: string, keys: number, bytes: number) =>
  Array.from({ length: keys }, (_, i) => [`${prefix}${i}`, bytes] as const);

describe('sizes by prefix', () => {
  it('are exact for a small database', async () => {
    const key = fc.string({ unit: fc.constantFrom('/', 'a', 'b', 'é'), minLength: 1, maxLength: 7 });
    const exact = fc.asyncProperty(
      fc.array(fc.tuple(key, fc.nat(100)), { maxLength: 150, size: 'max' }),
      async (pairs) => {
        const sizes = new Map(pairs);
        const expected = {};
        for (const [name, bytes] of sizes)
          expected[prefixOf(name)] = (expected[prefixOf(name)] ?? 0) + Buffer.byteLength(name) + bytes;
        const { keys, prefixes } = await store(sizes).scan();
        expect(keys).to.equal(sizes.size);
        expect(Object.fromEntries(prefixes.map(({ prefix, bytes }) => [prefix, bytes]))).to.deep.equal(expected);
      },
    );
    await fc.assert(exact, { seed: 1, numRuns: 60 });
  });

  it('find the largest of a large database, within the limits', async () => {
    const { served, scan } = store(
      new Map([
        ...many('/registry/configmaps/', 300, 1_000_000),
        ...many('/registry/events/', 100_000, 500),
        ['/registry/health', 1],
        ...many('/registry/leases/', 50, 10),
        ...many('/registry/pods/', 20_000, 40_000),
        ...many('/registry/secrets/', 100, 1_400_000),
      ]),
    );
    const { prefixes } = await scan();
    expect(
      prefixes.slice(0, 4).map(({ prefix, keys, bytes }) => [prefix, keys, Math.round(bytes / 1e7)]),
    ).to.deep.equal([
      ['/registry/pods/', 20_000, 80],
      ['/registry/configmaps/', 300, 30],
      ['/registry/secrets/', 100, 14],
      ['/registry/events/', 100_000, 5],
    ]);
    expect(served.pages).to.be.at.most(SCAN_PAGES);
    expect(served.largestLimit).to.be.at.most(PAGE_KEYS);
    expect(served.bytes).to.be.below(SCAN_BYTES + 4 * 2 ** 20);
  });

  it('are left out if etcd refuses, or the time is up', async () => {
    const refuse = () => Promise.reject(new Error('permission denied'));
    expect(await sizePrefixes(refuse, new AbortController().signal)).to.equal(undefined);
    expect(await sizePrefixes(() => expect.fail('it read a page'), AbortSignal.abort())).to.equal(undefined);
  });
});
