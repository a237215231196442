import { everyVoterUp, mayChangeMembers, withinReach } from '../../model/checks/health.js';
import { blueprintFor } from '../../model/cluster/blueprint.js';
import { type Cluster, type HostRow, hostRows, rowOf } from '../../model/cluster/cluster.js';
import { holdsDataOf } from '../../model/cluster/data.js';
import { present } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { dataDirOf, listenersOf, peerUrlsOf } from '../../model/facts/settings.js';
import { parseUrl, sameUrls } from '../../model/facts/urls.js';
import { warning } from '../../model/plan.js';
import { declaredSettings } from '../../model/settings/declared.js';
import { unique } from '../../model/words.js';
import { changeSettings } from '../../steps/change-settings.js';
import { checkKubeadmJoin } from '../../steps/check-kubeadm-join.js';
import { finishKubeadmJoin } from '../../steps/finish-kubeadm-join.js';
import { revokeKubeadmJoin } from '../../steps/revoke-kubeadm-join.js';
import { runKubeadmJoin } from '../../steps/run-kubeadm-join.js';
import type { KubeadmJoin } from '../../steps/support/kubeadm-run.js';
import type { Draft, Scope } from '../draft.js';
import { clear, record } from '../intents.js';
import { openFirewall } from '../join/firewall.js';
import type { Procedure } from '../procedure.js';
import { clearHost } from '../remove/clear-host.js';
import { removeFromCluster } from '../remove/remove.js';
import { admitterFor, isBegun, joinsByKubeadm, noAdmitter, objectionsToJoin } from './applies.js';
import { isSignedByCommand, supplyFromSigner } from './certificates.js';

/** What an attempt leaves in /etc/kubernetes, be it quorate's or one by hand that failed at the dead member. */
const LEFT_FILES = [
  ...['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map((name) => `manifests/${name}.yaml`),
  ...['kubelet.conf', 'bootstrap-kubelet.conf', 'pki/ca.crt'],
];
/** Of the kubelet, the controller manager and the scheduler. */
const COMPONENT_PORTS = [10250, 10257, 10259];

/** `kubeadm join` of a control-plane host. The intent stands for as long as a token or a half-made control plane may. */
export const kubeadmJoin: Procedure<IntentOf<'kubeadm-join'>> = {
  kind: 'kubeadm-join',
  fields: () => ({ host: 'text' }),
  title: ({ host }) => `kubeadm's join of ${host}`,

  finish(draft, intent) {
    const row = hostRows(draft.cluster).find(({ name }) => name === intent.host);
    if (row?.host.wanted) goOn(draft, row);
    else callOff(draft, intent.host);
  },

  abandon: (draft, { host }) => callOff(draft, host),
};

/** Has kubeadm check the host, once in a plan. False if the join is refused. */
export function checkWithKubeadm(draft: Draft, row: HostRow): boolean {
  if (draft.report(...objectionsToJoin(draft.cluster, row))) return false;
  if (row.machine.kubeadm?.checked) return true;
  const check = {
    ...joinOf(draft.cluster, row),
    ...(isSignedByCommand(draft.cluster) && { externalEtcdCa: true as const }),
  };
  draft.add(checkKubeadmJoin, check, 'so that no member is removed or added in vain');
  openFirewall(draft, rowOf(draft.cluster, row.name), present(blueprintFor(draft.cluster, row), 'model'));
  return true;
}

/** Makes a whole control plane of a host that is no Node. kubeadm adds and promotes the member itself. */
export function joinWithKubeadm(draft: Draft, host: string): void {
  if (!checkWithKubeadm(draft, rowOf(draft.cluster, host))) return;
  const row = rowOf(draft.cluster, host);
  const reason = isBegun(draft.cluster, host) ? 'its join did not finish' : 'it is a master, and not a Node';
  if (row.member && !canBeKept(draft.cluster, row)) {
    if (!removeFromCluster(draft, row, 'its join cannot be finished as it was begun')) return;
  }
  if (!rowOf(draft.cluster, host).member) clearHost(draft, host, reason);
  if (row.host.newMaster && row.host.vars.master_install_command) {
    const message = 'kubeadm join installs its master, so master_install_command is not run';
    draft.report(
      warning('master-install', host, message, 'Unset it. Run whatever else it does with the role command.'),
    );
  }
  const join = joinOf(draft.cluster, rowOf(draft.cluster, host));
  record(draft, { kind: 'kubeadm-join', host }, [host], reason);
  supplyFromSigner(draft, host, join.from);
  draft.add(runKubeadmJoin, join, reason);
  close(draft, join);
  // No plan can know what kubeadm will write into the manifest, so every declared setting is set.
  const changes = declaredSettings(row.host);
  if (Object.keys(changes).length > 0)
    draft.add(changeSettings, { host, changes }, 'kubeadm knows nothing of etcd_settings');
}

/** Goes on with the joins that kubeadm has begun and not got far with. It takes up its own member where that stands. */
export function resumeKubeadmJoins(draft: Draft, { hosts }: Scope): void {
  for (const { name } of hostRows(draft.cluster).filter((row) => hosts.includes(row.name))) {
    const row = rowOf(draft.cluster, name);
    const underWay =
      row.verdict === 'joining' || (isBegun(draft.cluster, name) && row.member && row.verdict !== 'wiped');
    if (underWay && joinsByKubeadm(draft.cluster, row)) goOn(draft, row);
  }
}

function goOn(draft: Draft, row: HostRow): void {
  const { cluster } = draft;
  const { name } = row;
  if (draft.report(...withinReach(row.machine), ...mayChangeMembers(cluster))) return;
  if (joinsByKubeadm(cluster, row)) {
    const down = everyVoterUp(cluster, 'kubeadm joins only with all voters up').filter(({ host }) => host !== name);
    if (!draft.report(...down)) joinWithKubeadm(draft, name);
  } else if (!admitterFor(cluster, name)) draft.report(noAdmitter(cluster, name));
  else if (row.up) close(draft, joinOf(cluster, row));
}

function close(draft: Draft, { host, from, server, name, address }: KubeadmJoin): void {
  draft.add(revokeKubeadmJoin, { host, from, server }, 'they have served their purpose');
  draft.add(finishKubeadmJoin, { host, from, server, name, address }, 'kubeadm has joined it');
  clear(draft, { kind: 'kubeadm-join', host }, 'it has joined');
}

/** A member that has yet to vote is taken out afterwards, as in any join that is called off. */
function callOff(draft: Draft, host: string): void {
  const admitter = admitterFor(draft.cluster, host);
  const reason = 'the join is called off';
  if (admitter) draft.add(revokeKubeadmJoin, { host, from: admitter.row.name, server: admitter.plane.server }, reason);
  else {
    const fix = 'Delete the Secrets in kube-system that are labelled app.kubernetes.io/managed-by=quorate.';
    draft.report(
      warning('kubeadm-token', host, "No API server answers, so the join's token stays until it expires", fix),
    );
  }
  const fix = `Once it is no member, run kubeadm reset on ${host}, which also deletes the CA keys that it was given.`;
  draft.report(
    warning('join-called-off', host, 'Its join is called off, and what kubeadm has installed there stays', fix),
  );
  clear(draft, { kind: 'kubeadm-join', host }, reason);
}

/** etcd breaks a learner whose URL is updated, and panics at a member that has lost the log it once had. */
function canBeKept(cluster: Cluster, row: HostRow): boolean {
  const member = present(row.member, `member of ${row.name}`);
  const urls = peerUrlsOf(blueprintFor(cluster, row)?.settings ?? {});
  return sameUrls(member.peerUrls, urls) && (member.name === '' || holdsDataOf(cluster.facts, row.machine, member));
}

function joinOf(cluster: Cluster, row: HostRow): KubeadmJoin {
  const { name: host, machine } = row;
  const { vars } = row.host;
  const admitter = present(admitterFor(cluster, host), `control plane for ${host}`);
  const { name, address, settings } = present(blueprintFor(cluster, row), `model for ${host}`);
  const { server } = admitter.plane;
  const ports = [
    ...(isBegun(cluster, host) ? [parseUrl(server).port, ...COMPONENT_PORTS] : []),
    ...(isBegun(cluster, host) || machine.etcd?.running ? listenersOf(settings).map(({ port }) => port) : []),
  ];
  const checkOf = (kind: string, path: string): string => `${kind}-${path.replaceAll('/', '-')}`;
  const ignore = unique([
    ...(vars.kubeadm_ignore_preflight_errors ?? []),
    // kubeadm wants it empty, but data that was set aside stays in it, as does a file system's lost+found.
    checkOf('DirAvailable', dataDirOf(settings)),
    ...LEFT_FILES.map((path) => checkOf('FileAvailable', `/etc/kubernetes/${path}`)),
    ...ports.map((port) => `Port-${port}`),
  ]);
  return {
    host,
    from: admitter.row.name,
    server,
    name: name.toLowerCase(),
    address,
    // kubeadm refuses other names beside this one.
    ignore: ignore.includes('all') ? ['all'] : ignore,
    patches: vars.kubeadm_patches_dir,
  };
}
