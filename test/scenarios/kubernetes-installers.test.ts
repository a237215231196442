import { expect } from 'chai';
import { KUBEASZ_DIR, KUBESPRAY_DIR, kubeaszWorld, kubesprayWorld } from '../support/installer-worlds.js';
import { after } from '../support/random-worlds.js';
import { ipOf, planFor } from '../support/world.js';

const said = ({ findings }) => findings.map(({ message, fix }) => `${message}\n${fix}`).join('\n');
const machineOf = ({ facts }, name) => facts.hosts.find((machine) => machine.name === name);
const filesIn = ({ pki }, dir) =>
  Object.fromEntries(
    Object.entries(pki)
      .filter(([path]) => path.startsWith(dir))
      .map(([path, { certs, keyId }]) => [path.slice(dir.length + 1), `${certs}${keyId ?? ''}`]),
  );

function applied(cluster, playbook = 'converge') {
  const plan = planFor(cluster, playbook);
  expect(plan.findings.filter(({ severity }) => severity === 'blocker')).to.deep.equal([]);
  return { plan, end: after(cluster, plan.steps) };
}

/** Whichever member comes first, kubespray finds the CA's key there, and hands out only files that work. */
function expectAsKubesprayLeavesIt(end, members: string[], nodes: string[] = []) {
  const { certificates } = end.facts;
  const first = filesIn(machineOf(end, members[0]), KUBESPRAY_DIR);
  for (const name of members) {
    expect(filesIn(machineOf(end, name), KUBESPRAY_DIR), name).to.deep.equal(first);
    expect(machineOf(end, name).helpers).to.deep.equal(['/usr/bin/etcdctl.sh']);
  }
  expect(first['ca-key.pem']).to.equal(certificates[first['ca.pem']].keyId);
  const stems = [
    ...members.flatMap((name) => [`member-${name}`, `admin-${name}`]),
    ...nodes.map((name) => `node-${name}`),
  ];
  for (const stem of stems) {
    const leaf = certificates[first[`${stem}.pem`]];
    expect(leaf?.signedBy, stem).to.include(first['ca.pem']);
    expect(first[`${stem}-key.pem`], stem).to.equal(leaf.keyId);
  }
  expect(end.facts.hosts.flatMap(({ owed }) => Object.keys(owed))).to.deep.equal([]);
  expect(planFor(end).steps).to.deep.equal([]);
  expect(said(planFor(end))).to.not.include('kubespray makes a new CA');
}

describe("kubespray's next run", function () {
  this.timeout(60_000);
  const ALL = ['etcd-1', 'etcd-2', 'etcd-3'];
  const stories = {
    'a cluster of one has grown': [{ members: 1, faults: { 'etcd-2': 'new', 'etcd-3': 'new' } }],
    'the first host has been reinstalled': [{ masters: ['etcd-2'], faults: { 'etcd-1': 'reinstalled' } }],
    'the CA has been replaced': [{ masters: ['etcd-2', 'etcd-1', 'master-1'] }, 'redeploy-ca'],
    'the CA has been replaced where one member had its key': [{ caKeyOn: ['etcd-2'] }, 'redeploy-ca'],
    'a lost CA has been replaced': [{ caKeyOn: [], faults: { 'etcd-3': 'expiring' } }],
  };
  for (const [story, [spec, playbook]] of Object.entries(stories)) {
    it(`finds its files on every member once ${story}, wherever a run was stopped`, () => {
      const start = kubesprayWorld({ ...spec, workers: ['worker-1'] });
      const { plan, end } = applied(start, playbook);
      const nodes = [...(spec.masters ?? []), 'worker-1'];
      expectAsKubesprayLeavesIt(end, ALL, nodes);
      let midway = start;
      for (const step of plan.steps) {
        midway = after(midway, [step]);
        const begun = !playbook || midway.facts.hosts.some(({ intents }) => intents.length > 0);
        if (begun) expectAsKubesprayLeavesIt(applied(midway).end, ALL, nodes);
      }
    });
  }

  it('finds them after a renewal, and each API server that shares a certificate has been restarted once', () => {
    const { plan, end } = applied(kubesprayWorld({ masters: ['etcd-1', 'etcd-2'] }), 'redeploy-certificates');
    expectAsKubesprayLeavesIt(end, ALL, ['etcd-1', 'etcd-2']);
    const restarts = plan.steps.filter(({ kind }) => kind === 'restart-client');
    expect(restarts.map(({ host }) => host)).to.deep.equal(['etcd-1', 'etcd-2']);
  });

  it("has each of many workers' certificates issued once, and a few of them named", () => {
    const workers = Array.from({ length: 60 }, (_, i) => `worker-${100 + i}`);
    const { plan, end } = applied(kubesprayWorld({ workers }), 'redeploy-ca');
    expectAsKubesprayLeavesIt(end, ALL, workers);
    expect(plan.steps.flatMap(({ params }) => params.orders ?? [])).to.have.length(66);
    expect(plan.risks).to.deep.equal(['unmanaged-clients']);
    expect(said(plan)).to.include('worker-107 and 52 more').and.include("run kubespray's cluster.yml");
  });

  it('is warned of where etcd_ca_hosts keeps the key from a member, or none has it', () => {
    const kept = kubesprayWorld({ members: 2, faults: { 'etcd-3': 'new' }, vars: { etcd_ca_hosts: ['etcd-1'] } });
    const { plan, end } = applied(kept);
    expect(filesIn(machineOf(end, 'etcd-3'), KUBESPRAY_DIR)).to.not.have.property('ca-key.pem');
    expect(said(plan)).to.match(/ca-key.pem is missing on etcd-3.*\n.*list etcd-1 first/);
    expect(said(planFor(kubesprayWorld({ caKeyOn: [] })))).to.include('quorate apply redeploy-ca');
  });
});

describe("kubespray's broken_kube_control_plane", () => {
  it('lets a change of CA go on without a master that cannot be reached', () => {
    const lost = { masters: ['etcd-1', 'master-1'], faults: { 'master-1': 'powered-off' } };
    expect(planFor(kubesprayWorld(lost), 'redeploy-ca').steps).to.deep.equal([]);
    const listed = kubesprayWorld(lost, (_, { hosts }) => hosts.at(-1).groups.push('broken_kube_control_plane'));
    expect(said(applied(listed, 'redeploy-ca').plan)).to.include('master-1: no SSH');
  });
});

describe('Calico with its data in etcd', () => {
  const nodes = ['etcd-1', 'rr-1', 'worker-1'];
  const knowing = (members: string[], spec = {}) =>
    kubesprayWorld(spec, (facts, desired) => {
      facts.hosts[0].calicoEndpoints = members.map((name) => `https://${ipOf(name)}:2379`);
      desired.installer = { name: 'kubespray', nodes, calicoOnEtcd: false };
    });

  it("is named at a change of CA, by the inventory's word or by one node's files", () => {
    const declared = kubesprayWorld({}, (_, desired) => {
      desired.installer = { name: 'kubespray', nodes, calicoOnEtcd: true };
    });
    for (const plan of [declared, knowing(['etcd-2'])].map((cluster) => planFor(cluster, 'redeploy-ca'))) {
      expect(plan.risks).to.deep.equal(['unmanaged-clients']);
      expect(said(plan)).to.include('Calico on etcd-1, rr-1 and worker-1 keeps its data in etcd');
    }
  });

  it('is not named where it uses another etcd, or none', () => {
    for (const cluster of [knowing(['etcd-9']), knowing([])])
      expect(planFor(cluster, 'redeploy-ca').risks).to.deep.equal([]);
  });

  it('is warned of when the members change, and is a risk when the last one that it knows goes', () => {
    const retiring = { members: 4, faults: { 'etcd-4': 'retired' } };
    const warned = planFor(knowing(['etcd-3', 'etcd-4'], retiring));
    expect(warned.risks).to.deep.equal([]);
    expect(said(warned)).to.include('has a list of the members, which the plan does not change');
    const cutOff = planFor(knowing(['etcd-4'], retiring));
    expect(cutOff.risks).to.deep.equal(['unmanaged-clients']);
    expect(said(cutOff)).to.include('knows none of the members that stay');
    expect(said(planFor(knowing(['etcd-1'])))).to.equal('');
  });
});

describe("kubeasz's next run", () => {
  const masters = ['etcd-1', 'etcd-2'];

  it("finds no kubelet's certificate on a joiner, nor the key of Kubernetes' CA", () => {
    const { end } = applied(kubeaszWorld({ members: 2, masters, faults: { 'etcd-3': 'new' } }));
    expect(filesIn(machineOf(end, 'etcd-3'), KUBEASZ_DIR)).to.have.all.keys('ca.pem', 'etcd.pem', 'etcd-key.pem');
  });

  for (const dir of [KUBEASZ_DIR, '/opt/ssl']) {
    it(`finds all its files in ${dir} as it left them after a change of CA, which is a risk`, () => {
      const start = kubeaszWorld({ masters }, { dir, calicoOnEtcd: true });
      const { plan, end } = applied(start, 'redeploy-ca');
      for (const machine of start.facts.hosts)
        expect(filesIn(machineOf(end, machine.name), dir)).to.include(filesIn(machine, dir));
      expect(plan.risks).to.deep.equal(['new-ca', 'unmanaged-clients']);
      expect(said(plan)).to.include('ezctl kca-renew').and.include('calico-etcd-secrets');
      expect(planFor(end).steps).to.deep.equal([]);
      expect(said(planFor(end))).to.include('ezctl setup NAME 02');
    });
  }

  it("finds etcd's certificate renewed in place, and the kubelet's untouched", () => {
    const start = kubeaszWorld({ masters });
    const { end } = applied(start, 'redeploy-certificates');
    const [was, now] = [start, end].map((cluster) => filesIn(machineOf(cluster, 'etcd-3'), KUBEASZ_DIR));
    expect(Object.keys(now).filter((name) => now[name] !== was[name])).to.have.members(['etcd.pem', 'etcd-key.pem']);
  });
});
