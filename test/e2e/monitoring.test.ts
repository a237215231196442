// Prometheus's own tool judges the metrics and the alert rules. No host is booted.
import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { parse } from 'yaml';
import { GAUGES, prometheusText } from '../../src/cli/render/prometheus.js';
import { statusOf } from '../../src/planner/status.js';
import { testWithLabs } from '../lab/lab-test.js';
import { promtool } from '../lab/promtool.js';
import { AGES, AILMENTS, LISTINGS, OUTSIDERS, world } from '../support/world.js';

const RULES = 'monitoring/alerts.yml';
const RULE_TESTS = 'test/fixtures/monitoring/alerts.test.yml';

describe('monitoring', () => {
  testWithLabs('the metrics of every kind of fault pass promtool, with no series twice', async () => {
    const faults = [
      ...[...AILMENTS, ...LISTINGS, ...AGES].map((fault) => ({ 'etcd-3': fault })),
      ...OUTSIDERS.map((fault) => ({ 'etcd-4': fault })),
    ];
    const specs = [...faults.map((each) => ({ faults: each })), { members: 0, faults: { 'etcd-1': 'new' } }];
    const reports = specs.map((spec, i) => ({
      status: statusOf(world(spec).cluster),
      cluster: `g${i}`,
      consistency: { agree: true },
    }));
    const [{ members, authorities }] = reports.map(({ status }) => status);
    Object.assign(members[0], { host: 'a"} 1\nquorate_quorum 0\\\x1b', stallMs: 3 });
    authorities.push({ ...authorities[0], expiry: '2040-01-01T00:00:00.000Z' });

    const text = prometheusText(reports);
    await promtool(['check', 'metrics'], text);
    const series = text.match(/^\w.*(?= \S+$)/gm);
    expect(new Set(series).size).to.equal(series.length);
    expect(text.match(/^# TYPE /gm)).to.have.length(GAUGES.length);
    expect(text).not.to.match(/^quorate_quorum 0|NaN$/m);
  });

  testWithLabs('the alert rules pass their tests, and each has one', async () => {
    await promtool(['check', 'rules', '--lint-fatal', RULES]);
    await promtool(['test', 'rules', RULE_TESTS]);
    const alerts = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map(({ alert }) => alert);
    const expected = readFileSync(RULE_TESTS, 'utf8');
    expect(alerts.filter((alert) => !expected.includes(`alertname="${alert}"`))).to.deep.equal([]);
  });

  it('the rules use only metrics that quorate prints, and the manual has every metric and rule', () => {
    const [rules, manual] = [RULES, 'docs/monitoring.md'].map((path) => readFileSync(path, 'utf8'));
    const names = GAUGES.map(({ name }) => name);
    expect(names).to.include.members(rules.match(/\bquorate_\w+/g));
    for (const name of [...names, ...rules.match(/(?<=alert: )\w+/g)]) expect(manual).to.include(`\`${name}\``);
  });
});
