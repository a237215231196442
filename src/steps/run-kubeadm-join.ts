import { blueprintFor } from '../model/cluster/blueprint.js';
import { type Cluster, rowOf, tally } from '../model/cluster/cluster.js';
import { pendingId } from '../model/cluster/data.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { type Facts, hostFacts, type Member, present } from '../model/facts/facts.js';
import { peerUrlsOf } from '../model/facts/settings.js';
import { atLeast } from '../model/facts/version.js';
import { risk } from '../model/plan.js';
import { bringUp, setMembers } from '../model/simulate/members.js';
import { leafAt } from '../model/tls/daemons.js';
import { ADMIN_CONF } from '../platforms/kubeadm.js';
import { podLog } from '../platforms/pods.js';
import { sh } from '../remote/quote.js';
import { removeFromList } from './remove-member.js';
import type { Live, StepKind } from './step.js';
import { logOf } from './support/await-member.js';
import { ControlPlaneHost, serverEdit } from './support/kubeadm-cluster.js';
import { type KubeadmJoin, OWN_ADMIN_CONF, runKubeadm } from './support/kubeadm-run.js';
import { findMember, leaderOf } from './support/members.js';

/** From this release on, kubeadm adds a learner unless it is told not to. */
const ADDS_LEARNERS = '1.29';
const SETS_NODE_IP = 'grep -qs -e --node-ip /var/lib/kubelet/kubeadm-flags.env';

/** `kubeadm join --control-plane`, which adds and promotes the member itself. It may be run again over an earlier attempt. */
export const runKubeadmJoin: StepKind<KubeadmJoin> = {
  kind: 'kubeadm-join',
  sign: '+',
  guarded: true,
  describe: ({ name, address, from }) =>
    `run kubeadm join as control plane ${name} at ${address}, with a new token and certificate key from ${from}`,

  risks({ host }, before) {
    const version = hostFacts(before.facts, host).kubeadm?.version;
    if (tally(before).voters > 1 || atLeast(version, ADDS_LEARNERS)) return [];
    const message = `kubeadm ${version} adds it as a voter, so writes wait until it has started`;
    return [risk('downtime', host, message, `From ${ADDS_LEARNERS} on, kubeadm adds a learner.`)];
  },

  simulate(join, facts, before) {
    const machine = hostFacts(facts, join.host);
    layOutLikeModel(join, facts, before);
    machine.kubelet = 'running';
    machine.kubeadm = { version: machine.kubeadm?.version, node: true };
    const peerUrls = peerUrlsOf(present(machine.etcd, 'etcd').settings);
    const id = rowOf(before, join.host).member?.id ?? pendingId(join.host);
    const member = { id, name: join.name, peerUrls, clientUrls: [], learner: false };
    const others = before.members.filter((each) => each.id !== id);
    // As a learner first, or a cluster of one would lose its quorum in the model.
    setMembers(facts, before, [...others, { ...member, learner: true }]);
    bringUp(facts, { ...before, members: [...others, member] }, join.host, member);
  },

  async run(join, live) {
    const { host } = join;
    const plane = new ControlPlaneHost(await live.fleet.shell(join.from), join.server);
    const shell = await live.fleet.shell(host);
    const configuration = await plane.configuration();
    await plane.markNodeLost(join.name);
    const admission = {
      apiVersion: configuration.apiVersion,
      caData: await plane.caData(),
      setsNodeIp: (await plane.shell.run(SETS_NODE_IP)).code === 0,
      token: await plane.createToken(host),
      certificateKey: await plane.uploadCertificates(configuration),
    };
    live.progress('kubeadm is running');
    // kubeadm goes on through the server in admin.conf: the control-plane endpoint, which may be this very host.
    const script = sh`kubeadm_join phase control-plane-prepare all
ln ${ADMIN_CONF} ${OWN_ADMIN_CONF} && sed -i ${serverEdit(join.server)} ${ADMIN_CONF} || exit
kubeadm_join --skip-phases preflight,control-plane-prepare`;
    const failure = await runKubeadm(shell, join, admission, script);
    live.fleet.forget(host);
    live.lastStart.at = performance.now();
    if (!failure) return;
    const log = await logOf(shell, podLog('etcd'));
    const undone = await removeIfUnstarted(live, host).catch(
      (error) => `Its member, if kubeadm has added one, could not be removed: ${messageOf(error)}`,
    );
    throw new QuorateError(
      `${host}: kubeadm join failed ${failure}${log}${undone ? `\n${undone}` : ''}`,
      `Mend the cause on ${host}, then run again: the join goes on from where it stopped.`,
    );
  },
};

/** A member that never ran would hold up every other join. */
async function removeIfUnstarted(live: Live, host: string): Promise<string | undefined> {
  const { etcd } = await leaderOf(live.fleet, live.before);
  const member: Member | undefined = findMember(
    await etcd.members(),
    present(rowOf(live.after, host).member, 'member'),
  );
  if (member?.name !== '') return undefined;
  await removeFromList(live, host, member, null);
  return 'The member that kubeadm added never started, and was removed again.';
}

/** kubeadm writes the same files on each host, from one configuration. */
function layOutLikeModel({ host, from, name }: KubeadmJoin, facts: Facts, before: Cluster): void {
  const { layout, settings, needs } = present(blueprintFor(before, rowOf(before, host)), `model for ${host}`);
  const [machine, model] = [hostFacts(facts, host), hostFacts(facts, from)];
  machine.etcd = { ...layout, settings: { ...settings, name }, enabled: true, restartOwed: undefined };
  machine.pki = { ...machine.pki, ...model.pki };
  machine.clients = model.clients.filter(({ platform }) => platform === 'kube-apiserver-pod');
  machine.owed = {};
  for (const { cert, request } of needs) {
    const [like, file] = [leafAt(facts, model, cert), model.pki[cert]];
    if (!like || !file) continue;
    const fingerprint = `issued:${host}:${cert}`;
    facts.certificates[fingerprint] = { ...like, ...request, fingerprint };
    machine.pki[cert] = { ...file, certs: [fingerprint] };
  }
}
