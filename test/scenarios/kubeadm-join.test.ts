import { expect } from 'chai';
import { stringify } from 'yaml';
import { interpret } from '../../src/model/cluster/cluster.js';
import { after, told } from '../support/random-worlds.js';
import { planFor, type Spec, world } from '../support/world.js';
import { keyFile } from '../support/world-parts.js';
import { plans } from './outcome.js';

const KUBELET = '/usr/bin/kubelet';
const MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const lost: Spec = { version: '3.5.21', caKeyOn: [], faults: { 'etcd-1': 'reinstalled' } };
const host = (desired, name) => desired.hosts.find((each) => each.name === name);

function manifestOf(settings) {
  const command = ['etcd', ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)];
  const paths = Object.entries({ certs: '/etc/etcd', data: '/var/lib/etcd' });
  const volumeMounts = paths.map(([name, mountPath]) => ({ name, mountPath }));
  const volumes = paths.map(([name, path]) => ({ name, hostPath: { path } }));
  const spec = { containers: [{ name: 'etcd', command, volumeMounts }], volumes };
  return stringify({ kind: 'Pod', metadata: { name: 'etcd' }, spec }, { lineWidth: 0 });
}

/** The members run in static pods, and `joiner` has a package's kubelet, which fails. */
function inPods(machine, facts, joiner) {
  for (const { name, etcd, programs } of facts.hosts) {
    programs[KUBELET] = null;
    if (!etcd) continue;
    const files = [{ ...etcd.files[0], path: MANIFEST, syntax: 'manifest', text: manifestOf(etcd.settings) }];
    Object.assign(etcd, { platform: 'static-pod', service: MANIFEST, binary: undefined, needs: [KUBELET], files });
    machine(name).pki['/etc/etcd/ca.key'] = keyFile('ca', 'root:root');
    facts.caKeys.push({ ca: 'ca', host: name, path: '/etc/etcd/ca.key' });
  }
  machine(joiner).kubelet = 'failing';
}

/** The members' hosts are control planes that kubeadm made. */
const byKubeadm =
  (more?, joiner = 'etcd-1') =>
  (machine, facts, desired) => {
    inPods(machine, facts, joiner);
    for (const each of facts.hosts) {
      const server = `https://${each.knownAs[0]}:6443`;
      const controlPlane = { server, endpoint: '192.0.2.11:6443', kubernetesVersion: '1.34.0' };
      each.kubeadm = { version: '1.34.3', ...(each.name === joiner ? { node: false } : { node: true, controlPlane }) };
    }
    host(desired, joiner).master = true;
    more?.(machine, facts, desired);
  };
const onSurvivors = (change) => byKubeadm((machine) => ['etcd-2', 'etcd-3'].map((name) => change(machine(name))));
const begun = (machine) => machine('etcd-4').intents.push({ kind: 'kubeadm-join', host: 'etcd-4' });

const JOIN = ['kubeadm-join', 'revoke-kubeadm-join', 'finish-kubeadm-join', 'clear-intent'];
const never = ['add-member', 'write-config', 'issue-certificates', 'remove-member', 'kubeadm-join', 'set-aside-data'];

describe('a control-plane host of a kubeadm cluster', () => {
  const whole = ['check-kubeadm-join', 'save-snapshot', 'remove-member', ...JOIN];
  plans('kubeadm-join/reinstalled', lost, { tweak: byKubeadm(), steps: whole, never });
  plans(
    'kubeadm-join/replace',
    { ...lost, vars: { member: 'etcd-1' } },
    { playbook: 'replace', tweak: byKubeadm(), steps: whole, never },
  );
  plans(
    'kubeadm-join/second-control-plane',
    { ...lost, members: 1, faults: { 'etcd-2': 'new' } },
    { tweak: byKubeadm(undefined, 'etcd-2'), steps: ['check-kubeadm-join', ...JOIN], never },
  );
  plans('kubeadm-join/through-the-api-server-that-answers', lost, {
    tweak: byKubeadm((machine) => Object.assign(machine('etcd-2').kubeadm.controlPlane, { problem: 'refused' })),
    check: ({ steps }) => expect(steps.find(({ kind }) => kind === 'kubeadm-join').params.from).to.equal('etcd-3'),
  });

  plans('kubeadm-join/behind-a-firewall', lost, {
    tweak: byKubeadm((machine) => {
      machine('etcd-1').firewall = { kind: 'ufw', allows: [], zones: {} };
    }),
    steps: ['check-kubeadm-join', 'open-ports', 'remove-member', 'kubeadm-join'],
  });

  const refusals = {
    'not-a-master': [
      byKubeadm((_m, _f, desired) => Object.assign(host(desired, 'etcd-1'), { master: false })),
      /kubelet keeps failing.*\n.*\[kube_control_plane\]/,
    ],
    'a-node-whose-kubelet-fails': [
      byKubeadm((machine) => Object.assign(machine('etcd-1').kubeadm, { node: true })),
      /kubelet keeps failing/,
    ],
    'no-kubeadm': [byKubeadm((machine) => delete machine('etcd-1').kubeadm.version), /which it lacks/],
    'other-release': [
      byKubeadm((machine) => Object.assign(machine('etcd-1').kubeadm, { version: '1.35.0' })),
      /kubeadm is 1.35.0, and the cluster runs Kubernetes 1.34.0/,
    ],
    'no-endpoint': [onSurvivors(({ kubeadm }) => delete kubeadm.controlPlane.endpoint), /controlPlaneEndpoint/],
    'no-api-server': [
      onSurvivors(({ kubeadm }) => Object.assign(kubeadm.controlPlane, { problem: 'Unauthorized' })),
      /etcd-2: Unauthorized\n.*etcd-3: Unauthorized/,
    ],
    'key-only-elsewhere': [
      byKubeadm((_m, facts) => Object.assign(facts, { caKeys: [{ ca: 'ca', host: null, path: '/home/ca.key' }] })),
      /no control-plane host has/,
    ],
  };
  for (const [name, [tweak, blocked]] of Object.entries(refusals))
    plans(`kubeadm-join/${name}`, lost, { tweak, blocked });

  const fourth = (fault): Spec => ({ ...lost, faults: { 'etcd-4': fault } });
  for (const fault of ['added', 'joining']) {
    plans(`kubeadm-join/takes-up-its-${fault}-learner`, fourth(fault), {
      tweak: byKubeadm(begun, 'etcd-4'),
      steps: ['check-kubeadm-join', ...JOIN],
      never: [...never, 'start-member', 'promote-member'],
    });
  }
  plans('kubeadm-join/abandon', fourth('added'), {
    playbook: 'abandon',
    tweak: byKubeadm(begun, 'etcd-4'),
    steps: ['revoke-kubeadm-join', 'clear-intent', 'remove-member'],
    warns: /kubeadm reset/,
  });

  it('comes back from whichever step a run ends at', () => {
    const { desired, facts } = world(lost);
    byKubeadm()((name) => facts.hosts.find((each) => each.name === name), facts, desired);
    const start = interpret(desired, facts);
    const { steps } = planFor(start);
    for (let done = 0; done <= steps.length; done++) {
      const middle = after(start, steps.slice(0, done));
      const end = after(middle, planFor(middle).steps);
      expect(end.rows.map(({ verdict }) => verdict)).to.deep.equal(['healthy', 'healthy', 'healthy']);
      expect(end.held, `after ${done} steps`).to.deep.equal([]);
      expect(told(planFor(end))).to.deep.equal([]);
    }
  });
});

describe('a master whose installer sets up the kubelet', () => {
  it('is installed after its dead member is removed, and before it is checked as a joiner', () => {
    const { desired, facts } = world({ ...lost, masters: ['etcd-1', 'etcd-2', 'etcd-3'] });
    const machine = (name) => facts.hosts.find((each) => each.name === name);
    inPods(machine, facts, 'etcd-1');
    delete machine('etcd-1').programs[KUBELET];
    Object.assign(host(desired, 'etcd-1'), { newMaster: true });
    expect(told(planFor(interpret(desired, facts))).join()).to.include('It lacks /usr/bin/kubelet');

    host(desired, 'etcd-1').vars.master_install_command = 'ansible-playbook scaleup.yml';
    const plan = planFor(interpret(desired, facts));
    const order = ['remove-member', 'install-master', 'add-member', 'promote-member'];
    expect(
      plan.steps.map(({ kind }) => kind).filter((kind) => order.includes(kind)),
      told(plan).join('\n'),
    ).to.deep.equal(order);
  });
});
