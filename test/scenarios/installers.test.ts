import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
import { hostFacts } from '../../src/model/facts/facts.js';
import { statusOf } from '../../src/planner/status.js';
import { ipOf, planFor, type Spec, world } from '../support/world.js';
import { certFile, certificate, keyFile } from '../support/world-parts.js';
import { scenario } from './scenario.js';

const CA_KEY = '/etc/etcd/ca.key';

/** The members have one certificate for both ports, which names `named`. */
function autobase(spec: Spec, { named = [] as string[], firstHost = 'etcd-1', keyOn = 'etcd-1' } = {}) {
  const { desired, facts } = world({ ...spec, caKeyOn: [] });
  const names = named.length > 0 ? named : Array.from({ length: spec.members ?? 3 }, (_, i) => `etcd-${i + 1}`);
  const subject = { commonName: 'etcd', organizations: ['Autobase'], dnsNames: names, ips: names.map(ipOf) };
  facts.certificates.shared = certificate('shared', 700, subject);
  for (const { name, etcd, pki } of facts.hosts) {
    if (!etcd) continue;
    for (const part of ['crt', 'key']) delete pki[`/etc/etcd/peer.${part}`];
    pki['/etc/etcd/server.crt'] = certFile('shared', 'etcd:etcd');
    pki['/etc/etcd/server.key'] = keyFile('shared', 'etcd:etcd');
    Object.assign(etcd.settings, { 'peer-cert-file': '/etc/etcd/server.crt', 'peer-key-file': '/etc/etcd/server.key' });
    for (const file of etcd.files) file.text = file.text.replaceAll('/peer.', '/server.');
    if (name !== keyOn) continue;
    pki[CA_KEY] = keyFile('ca', 'root:root');
    facts.caKeys.push({ ca: 'ca', host: name, path: CA_KEY });
  }
  return { desired: { ...desired, installer: { name: 'autobase', firstHost } as const }, facts };
}

const orders = (plan) =>
  plan.steps
    .filter(({ kind }) => kind === 'issue-certificates')
    .map(({ host, params }) => ({ host, ...params.orders[0] }));

/** One certificate is signed, with these addresses, and each of `hosts` ends up with it. */
function expectOneForAll(plan, hosts: string[], ips = hosts.map(ipOf)) {
  const signed = orders(plan).filter(({ from }) => !from);
  expect(signed).to.have.length(1);
  expect(signed[0].request.ips).to.include.members(ips);
  expect(orders(plan).map(({ host }) => host)).to.have.members(hosts);
}

const THREE = ['etcd-1', 'etcd-2', 'etcd-3'];

describe('autobase', () => {
  scenario('installers/autobase-grow', () => autobase({ members: 1, faults: { 'etcd-2': 'new', 'etcd-3': 'new' } }), {
    check: (plan) => expectOneForAll(plan, THREE),
  });

  scenario('installers/autobase-move', () => autobase({ faults: { 'etcd-3': 'moved' } }), {
    check: (plan) => expectOneForAll(plan, THREE, ['192.0.2.11', '192.0.2.12', '192.0.2.113']),
  });

  scenario('installers/autobase-renewal', () => autobase({}), {
    playbook: 'redeploy-certificates',
    check: (plan) => expectOneForAll(plan, THREE),
  });

  scenario('installers/autobase-lost-first-host', () => autobase({ faults: { 'etcd-1': 'reinstalled' } }), {
    check(plan) {
      expect(plan.risks).not.to.include('new-ca');
      expect(orders(plan).map(({ host, from }) => [host, from])).to.deep.equal([['etcd-1', 'etcd-2']]);
      expect(plan.findings.map(({ fix }) => fix).join()).to.include('etcd_tls_cert_regenerate=false');
    },
  });

  scenario(
    'installers/autobase-retired-first-host',
    () => autobase({ members: 4, faults: { 'etcd-1': 'retired' } }, { firstHost: 'etcd-2' }),
    {
      check: (plan) =>
        expect(plan.steps.at(-1)?.params).to.deep.equal({ host: 'etcd-2', ca: 'ca', paths: { key: CA_KEY } }),
    },
  );

  scenario('installers/autobase-new-ca', () => autobase({}), {
    playbook: 'redeploy-ca',
    check(plan) {
      expectOneForAll(plan, THREE);
      expect(plan.findings.map(({ fix }) => fix).join()).to.include('etcd_tls_cert_regenerate=false');
    },
  });

  scenario('installers/autobase-copied-over', () => autobase({}, { named: ['etcd-1'] }), {
    status: true,
    check(plan, cluster) {
      expectOneForAll(plan, THREE);
      expect(statusOf(cluster).needsAttention).to.equal(true);
    },
  });
});

describe('two clients that read one certificate file', () => {
  const plan = (playbook: string) => {
    const { desired, facts } = world({ masters: ['pg-1'] });
    const { clients } = hostFacts(facts, 'pg-1');
    clients.push({ ...clients[0], name: 'second' });
    const steps = planFor(interpret(desired, facts), playbook).steps.filter(({ host }) => host === 'pg-1');
    return steps.map(({ kind, params }) => `${kind} ${params.client ?? params.service ?? ''}`.trim());
  };

  it('both restart after one renewal', () => {
    expect(plan('redeploy-certificates')).to.deep.equal([
      'issue-certificates openshift-master',
      'restart-client openshift-master',
      'restart-client second',
    ]);
  });

  it('both load the new certificate before the old CA is dropped', () => {
    const steps = plan('redeploy-ca');
    const between = steps.slice(
      steps.indexOf('issue-certificates openshift-master') + 1,
      steps.lastIndexOf('write-trust'),
    );
    expect(between).to.deep.equal(['restart-client openshift-master', 'restart-client second']);
  });
});

describe('a trusted CA file that was changed under a member', () => {
  const changed = (fitting: boolean) => {
    const { desired, facts } = world();
    const machine = hostFacts(facts, 'etcd-2');
    facts.certificates.other = certificate('other', 900, { isCa: true, commonName: 'other', signedBy: ['other'] });
    machine.pki['/etc/etcd/ca.crt'].certs = fitting ? ['ca', 'other'] : ['other'];
    machine.owed.etcd = { '/etc/etcd/ca.crt': ['ca'] };
    machine.etcd.staleTrust = { files: ['/etc/etcd/ca.crt'], fitting };
    return { desired, facts };
  };
  const kinds = (plan) => plan.steps.map(({ kind, host }) => `${kind} ${host}`);

  scenario('installers/trust-added', () => changed(true), {
    status: true,
    check: (plan) => expect(kinds(plan)).to.deep.equal(['restart-member etcd-2']),
  });

  it('is not loaded by a restart that would cut the member off', () => {
    const { desired, facts } = changed(false);
    const { steps, findings } = planFor(interpret(desired, facts), 'restart');
    expect(steps).to.deep.equal([]);
    expect(findings[0]?.message).to.include('would refuse');
  });

  scenario('installers/trust-overwritten', () => changed(false), {
    status: true,
    check: (plan) => expect(kinds(plan)).to.deep.equal(['write-trust etcd-2', 'restart-member etcd-2']),
  });
});

describe('Pigsty', () => {
  const pigsty = (spec: Spec = {}) => {
    const { desired, facts } = world({ ...spec, caKeyOn: [] });
    // As PostgreSQL has the files of Patroni.
    for (const client of facts.hosts.flatMap(({ clients }) => clients))
      client.shared = [client.caFile, client.certFile, client.keyFile] as string[];
    facts.caKeys.push({ ca: 'ca', host: null, path: '/home/dba/pigsty/files/pki/ca/ca.key' });
    return {
      desired: { ...desired, installer: { name: 'Pigsty', caDir: '/home/dba/pigsty/files/pki/ca' } as const },
      facts,
    };
  };

  scenario('installers/pigsty-new-ca', pigsty, {
    playbook: 'redeploy-ca',
    check(plan) {
      expect(plan.risks).to.deep.equal(['new-ca']);
      expect(plan.findings.filter(({ message }) => message.includes("Pigsty's next run"))).to.have.length(1);
    },
  });

  scenario('installers/pigsty-new-ca-with-postgres', () => pigsty({ masters: ['pg-1'] }), {
    playbook: 'redeploy-ca',
    check: (plan) => expect(plan.findings[0]?.message).to.include('cannot be replaced for etcd alone'),
  });

  scenario('installers/pigsty-renewal', () => pigsty({ masters: ['pg-1'] }), {
    playbook: 'redeploy-certificates',
    check: (plan) => expect(plan.steps.map(({ host }) => host)).to.deep.equal(THREE),
  });

  it('is told the name of a joiner that has no etcd_seq', () => {
    const { desired, facts } = pigsty({ faults: { 'etcd-4': 'new' } });
    for (const member of facts.answers.flatMap(({ members = [] }) => members))
      member.name = member.name.replace('etcd', 'dcs');
    const fixes = planFor(interpret(desired, facts))
      .findings.map(({ fix }) => fix)
      .join();
    expect(fixes).to.include('etcd-4: { etcd_seq: 4 }').and.not.include('kubespray');
  });
});
