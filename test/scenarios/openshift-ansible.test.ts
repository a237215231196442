import { expect } from 'chai';
import fc from 'fast-check';
import { interpret } from '../../src/model/cluster/cluster.js';
import { SIGNING_PATHS } from '../../src/model/facts/ca-directory.js';
import { makePlan } from '../../src/planner/plan.js';
import { after, cases, playbooks, told } from '../support/random-worlds.js';
import { type Spec, world } from '../support/world.js';
import { certFile, certificate } from '../support/world-parts.js';
import { plans } from './outcome.js';

const ISSUED = '/etc/etcd/generated_certs/openshift-master-etcd-2';
const masters = ['etcd-1', 'etcd-2', 'etcd-3'];

/** The inventory lists `first` first, and the installer has left its whole directory wherever the key is. */
const installed = (first: string, more?) => (machine, facts, desired) => {
  desired.firstEtcdHost = first;
  for (const { host } of facts.caKeys) machine(host).signingPaths = [...SIGNING_PATHS];
  more?.(machine, facts, desired);
};
const awaitsMaster = (name: string) => (_machine, _facts, desired) =>
  Object.assign(
    desired.hosts.find((host) => host.name === name),
    { newMaster: true, established: false, vars: { master_install_command: 'ansible-playbook scaleup.yml' } },
  );
const issued = (days: number) => (machine, facts) => {
  facts.certificates.issued = certificate('issued', days, {});
  machine('etcd-1').pki[`${ISSUED}/master.etcd-client.crt`] = certFile('issued', 'root:root');
};
const keyFile = (_machine, facts) => facts.caKeys.push({ ca: 'ca', host: null, path: '/home/ca.key' });
const writes = (...hosts: string[]) => hosts.map((host) => `write-ca-directory ${host}`);
const never = ['write-ca-directory'];

describe("openshift-ansible's CA directory", () => {
  const lost: Spec = { masters, faults: { 'etcd-1': 'reinstalled' } };
  plans(
    'ca-directory/lost-first-master',
    { ...lost, vars: { etcd_temporary_voter: true } },
    {
      tweak: installed('etcd-3', awaitsMaster('etcd-1')),
      risks: ['new-ca'],
      steps: ['promote-member etcd-1', ...writes('etcd-3', 'etcd-1', 'etcd-2'), 'install-master'],
    },
  );
  plans(
    'ca-directory/key-from-the-operator-for-a-master',
    { ...lost, caKeyOn: [] },
    {
      tweak: installed('etcd-2', (...args) => [keyFile, awaitsMaster('etcd-1')].map((each) => each(...args))),
      steps: [...writes('etcd-2'), 'install-master'],
      never,
    },
  );
  plans(
    'ca-directory/key-stays-with-the-operator',
    { masters, caKeyOn: [] },
    { tweak: installed('etcd-1', keyFile), never, warns: /only on this machine.*\n.*add etcd-1 to etcd_ca_hosts/ },
  );
  plans(
    'ca-directory/first-host-is-retired',
    { masters: ['etcd-2'], members: 4, faults: { 'etcd-1': 'retired' } },
    { tweak: installed('etcd-2'), steps: ['remove-member', ...writes('etcd-2')], never },
  );
  plans(
    'ca-directory/etcd-ca-host',
    { masters, vars: { etcd_ca_host: 'etcd-3' } },
    { tweak: installed('etcd-2'), steps: writes('etcd-3'), never },
  );
  plans(
    'ca-directory/not-among-etcd-ca-hosts',
    { masters, vars: { etcd_ca_hosts: ['etcd-1'] } },
    { tweak: installed('etcd-2'), never, warns: /on etcd-2, which may not hold the CA key/ },
  );
  plans(
    'ca-directory/a-grow-spreads-no-key',
    { masters, faults: { 'etcd-4': 'new' } },
    { tweak: installed('etcd-1'), never },
  );
  plans(
    'ca-directory/new-ca-outdates-what-was-issued',
    { masters },
    {
      playbook: 'redeploy-ca',
      tweak: installed('etcd-1', issued(700)),
      steps: writes(...masters),
      check: ({ steps }) => expect(steps.flatMap(({ params }) => params.outdated ?? [])).to.deep.equal([ISSUED]),
    },
  );
  plans('ca-directory/expired-copies-wait', { masters }, { tweak: installed('etcd-1', issued(-1)), never });
  plans(
    'ca-directory/expired-copies-go-before-a-master',
    { masters, faults: { 'etcd-2': 'reinstalled' } },
    {
      tweak: installed('etcd-1', (...args) => [issued(-1), awaitsMaster('etcd-2')].map((each) => each(...args))),
      steps: [...writes('etcd-1'), 'install-master'],
    },
  );

  it('is left as it is once any plan has run, and is reached from any step of one', () => {
    let written = 0;
    const property = fc.property(cases, fc.nat(), ({ playbook, spec }, cut) => {
      const { desired, facts } = world(spec);
      const wanted = desired.hosts.filter((host) => host.established);
      const start = interpret({ ...desired, firstEtcdHost: wanted[cut % wanted.length]?.name }, facts);
      const plan = makePlan(start, playbooks[playbook]);
      const last = plan.steps.findLastIndex(({ kind }) => kind === 'write-ca-directory');
      if (last < 0) return;
      written++;
      const again = (steps) => makePlan(after(start, steps), playbooks[playbook], { again: true });
      expect(told(again(plan.steps)), told(plan).join('\n')).to.deep.equal([]);
      expect(told(again(plan.steps.slice(0, last)))).to.include(told({ ...plan, steps: [plan.steps[last]] })[0]);
    });
    fc.assert(property, { numRuns: 40, seed: 1, includeErrorInReport: true });
    expect(written).to.be.above(4);
  }).timeout(0);
});

describe("OpenShift's service catalog", () => {
  const tweak = (machine) => {
    machine('etcd-2').callers = [{ program: 'service-catalog', to: ['192.0.2.11:2379'] }];
  };
  plans('service-catalog/new-ca', { masters }, { playbook: 'redeploy-ca', tweak, risks: ['unmanaged-clients'] });
  plans(
    'service-catalog/other-endpoints',
    { masters: ['etcd-2'], faults: { 'etcd-1': 'retired', 'etcd-4': 'new' } },
    {
      tweak,
      warns: /--etcd-servers to https:\/\/192.0.2.12:2379,https:\/\/192.0.2.13:2379,https:\/\/192.0.2.14:2379,/,
    },
  );
  plans(
    'service-catalog/renewal',
    { masters },
    { playbook: 'redeploy-certificates', tweak, warns: /old certificate until it restarts\n.*delete pods/ },
  );
  plans(
    'service-catalog/same-endpoints',
    { masters, version: '3.5.21', faults: { 'etcd-1': 'wiped' } },
    { tweak, warns: /^$/ },
  );
});
