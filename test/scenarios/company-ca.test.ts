import { expect } from 'chai';
import fc from 'fast-check';
import { interpret } from '../../src/model/cluster/cluster.js';
import { casOnFile } from '../../src/model/tls/ca-change.js';
import { daemons } from '../../src/model/tls/daemons.js';
import { makePlan } from '../../src/planner/plan.js';
import { statusOf } from '../../src/planner/status.js';
import { after, cases, playbooks, told } from '../support/random-worlds.js';
import { planFor, world } from '../support/world.js';
import { certificate } from '../support/world-parts.js';
import { plans } from './outcome.js';

const COMMAND = { etcd_sign_command: 'sign' };
const FILE = { etcd_ca_file: '/home/oncall/company.pem' };
const numRuns = Number(process.env.QUORATE_CASES ?? 60);
const seed = Number(process.env.QUORATE_SEED ?? 1);

/** What discovery adds to the facts for a file with the company's intermediate and its root. */
function withCaFile(facts, { days = 3000, keyFile = false } = {}) {
  const ca = (name, signedBy) =>
    certificate(name, days, { isCa: true, commonName: name, issuer: 'CN=root', signedBy, pem: name });
  Object.assign(facts.certificates, { company: ca('company', ['root']), root: ca('root', ['root']) });
  facts.operator = { ca: { path: FILE.etcd_ca_file, certs: ['company', 'root'] } };
  if (keyFile) facts.caKeys.push({ ca: 'company', host: null, path: '/home/oncall/company.key' });
  return facts;
}
const given = (options?) => (_, facts) => withCaFile(facts, options);
const startOf = (spec) => {
  const { desired, facts } = world({ ...spec, vars: { ...spec.vars, ...COMMAND, ...FILE } });
  return interpret(desired, withCaFile(facts));
};
/** As a later run would see it that is given the command, and not the file. */
const withoutFile = ({ desired, facts }) =>
  interpret({ ...desired, vars: { ...desired.vars, etcd_ca_file: undefined } }, { ...facts, operator: undefined });
/** As a run would see it an hour later, whose etcd_ca_file holds these CAs. */
function givenInstead({ desired, facts }, certs) {
  const successor = {
    ...facts.certificates.company,
    fingerprint: 'successor',
    keyId: 'successor',
    commonName: 'successor',
  };
  return interpret(desired, {
    ...facts,
    now: new Date(Date.parse(facts.now) + 3_600_000).toISOString(),
    certificates: { ...facts.certificates, successor },
    operator: { ca: { path: FILE.etcd_ca_file, certs } },
  });
}
const trustedIn = (cluster) => [...new Set(daemons(cluster).flatMap(casOnFile))];

describe("the company's CA", () => {
  const lost = { faults: { 'etcd-1': 'reinstalled' } };
  const move = { playbook: 'redeploy-ca', never: ['create-ca', 'store-ca'] };

  plans('company/signs-for-a-lost-first-host', { ...lost, vars: COMMAND }, { never: ['create-ca', 'restart-member'] });
  plans('company/is-moved-to', { masters: ['master-1'], vars: { ...COMMAND, ...FILE } }, { ...move, tweak: given() });
  plans('company/key-stays-off-the-hosts', { vars: FILE }, { ...move, tweak: given({ keyFile: true }) });
  plans(
    'company/key-goes-where-it-is-asked-for',
    { vars: { ...FILE, etcd_ca_hosts: ['etcd-2'] } },
    { playbook: 'redeploy-ca', tweak: given({ keyFile: true }), steps: ['store-ca etcd-2'], never: ['store-ca'] },
  );
  plans('company/needs-a-signer', { vars: FILE }, { ...move, tweak: given(), blocked: /Nothing can sign/ });
  plans('company/needs-its-file', { vars: COMMAND }, { ...move, blocked: /-e etcd_ca_file=FILE/ });
  plans(
    'company/must-be-valid',
    { vars: { ...COMMAND, ...FILE } },
    { ...move, tweak: given({ days: -1 }), blocked: /is valid only from/ },
  );
  plans(
    'company/expired-is-not-replaced-by-own',
    { caDays: -1, vars: COMMAND },
    { blocked: /CA has expired.*etcd_ca_file=FILE/s },
  );
  plans(
    'company/is-moved-to-for-a-lost-first-host',
    { ...lost, vars: { ...COMMAND, ...FILE, etcd_temporary_voter: true } },
    { tweak: given(), never: ['create-ca'], risks: ['new-ca'] },
  );
  plans(
    'company/that-ends-soon',
    { vars: { ...COMMAND, ...FILE } },
    { ...move, tweak: given({ days: 2 }), warns: /company in etcd_ca_file expires on/ },
  );
  plans(
    'company/key-without-its-file',
    { vars: { etcd_ca_key_file: '/home/oncall/company.key' } },
    { playbook: 'redeploy-ca', warns: /quorate makes a CA of its own.*etcd_ca_file=FILE/s },
  );

  it('loses its root when the file no longer holds it', () => {
    const start = startOf({ masters: ['master-1'] });
    const next = givenInstead(after(start, planFor(start, 'redeploy-ca').steps), ['company']);
    const { steps } = planFor(next, 'redeploy-ca');
    expect(steps.map(({ kind }) => kind)).to.not.include('issue-certificates');
    const end = after(next, steps);
    expect(trustedIn(end)).to.deep.equal(['company']);
    expect(statusOf(end).authorities.map(({ commonName }) => commonName)).to.deep.equal(['company']);
    expect(planFor(end, 'redeploy-ca').steps).to.deep.equal([]);
  });

  it('is said to stay valid when its successor comes with the same root', () => {
    const start = startOf({});
    const moved = after(start, planFor(start, 'redeploy-ca').steps);
    const warns = (certs) =>
      planFor(givenInstead(moved, certs), 'redeploy-ca').findings.some(({ code }) => code === 'ca-still-accepted');
    expect([warns(['successor', 'root']), warns(['successor'])]).to.deep.equal([true, false]);
  });

  it('gives way to another at any step of the move', () => {
    const start = startOf({ masters: ['master-1'] });
    const { steps } = planFor(start, 'redeploy-ca');
    for (let done = 1; done < steps.length; done++) {
      const middle = givenInstead(after(start, steps.slice(0, done)), ['successor']);
      const plan = planFor(middle, 'redeploy-ca');
      const end = after(middle, plan.steps);
      const story = [`after ${done} steps`, ...told(plan)].join('\n');
      expect([plan.risks, end.held, trustedIn(end)], story).to.deep.equal([[], [], ['successor']]);
    }
  });

  it("is not passed over for a CA of quorate's own that an earlier run was about to make", () => {
    const { cluster: start } = world();
    const { desired, facts } = after(start, planFor(start, 'redeploy-ca').steps.slice(0, 2));
    const begun = interpret({ ...desired, vars: COMMAND }, facts);
    expect(told(planFor(begun)).join()).to.include("these variables ask for the company's");
    expect(planFor(after(begun, planFor(begun, 'abandon').steps)).steps).to.deep.equal([]);
  });

  it('is dropped again by abandon, until one of its certificates is in use', () => {
    const start = startOf({ masters: ['master-1'] });
    const { steps } = planFor(start, 'redeploy-ca');
    const firstIssue = steps.findIndex(({ kind }) => kind === 'issue-certificates');
    for (let done = 2; done <= firstIssue; done++) {
      const middle = withoutFile(after(start, steps.slice(0, done)));
      const end = after(middle, planFor(middle, 'abandon').steps);
      expect([end.held, trustedIn(end)], `after ${done} steps`).to.deep.equal([[], ['ca']]);
    }
    const late = planFor(after(start, steps.slice(0, firstIssue + 1)), 'abandon');
    expect(told(late).join()).to.include('cannot be called off');
  });

  it('is reached from random clusters and from any step, and no CA is ever made', function () {
    this.timeout(0);
    let moved = 0;
    const property = fc.property(cases, fc.nat(), ({ playbook, spec }, cut) => {
      const start = startOf(spec);
      const other = makePlan(withoutFile(start), playbooks[playbook]);
      const plan = planFor(start, 'redeploy-ca');
      for (const { steps, risks } of [other, plan])
        expect([...steps.map(({ kind }) => kind), ...risks])
          .to.not.include('create-ca')
          .and.not.include('new-ca');
      const noted = plan.steps.findIndex(({ kind }) => kind === 'adopt-ca') + 1;
      if (noted === 0) return;
      moved++;
      const middle = withoutFile(after(start, plan.steps.slice(0, noted + (cut % (plan.steps.length - noted)))));
      // Discovery would find the real list there, and a temporary voter is not removed on a presumed one.
      fc.pre(middle.listed || !spec.vars?.etcd_temporary_voter);
      const rest = planFor(
        middle,
        middle.held.some(({ intent }) => intent.kind === 'ca-change') ? 'redeploy-ca' : 'converge',
      );
      const story = [...told(plan), 'and then', ...told(rest)].join('\n');
      for (const end of [after(start, plan.steps), after(middle, rest.steps)])
        expect(trustedIn(end), story).to.have.members(['company', 'root']);
    });
    fc.assert(property, { numRuns, seed, includeErrorInReport: true });
    expect(moved, 'plans that moved').to.be.above(numRuns / 5);
  });
});
