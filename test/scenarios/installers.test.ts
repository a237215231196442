import { expect } from 'chai';
import { interpret } from '../../src/model/cluster/cluster.js';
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
