import { expect } from 'chai';
import fc from 'fast-check';
import { interpret } from '../../src/model/cluster/cluster.js';
import { casOnFile } from '../../src/model/tls/ca-change.js';
import { daemons } from '../../src/model/tls/daemons.js';
import { makePlan } from '../../src/planner/plan.js';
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
      expect([end.held, [...new Set(daemons(end).flatMap(casOnFile))]], `after ${done} steps`).to.deep.equal([
        [],
        ['ca'],
      ]);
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
        expect([...new Set(daemons(end).flatMap(casOnFile))], story).to.have.members(['company', 'root']);
    });
    fc.assert(property, { numRuns, seed, includeErrorInReport: true });
    expect(moved, 'plans that moved').to.be.above(numRuns / 5);
  });
});
