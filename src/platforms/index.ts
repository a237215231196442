import { type Client, type Installation, present } from '../model/facts/facts.js';
import { confd } from './clients/confd.js';
import { declared, unlessDeclared } from './clients/declared.js';
import { etcdEvents } from './clients/etcd-events.js';
import { kubeApiserverPod } from './clients/kube-apiserver-pod.js';
import { kubeApiserverUnit } from './clients/kube-apiserver-unit.js';
import { kubeadmConfig } from './clients/kubeadm-config.js';
import { openshiftMaster } from './clients/openshift-master.js';
import { patroni } from './clients/patroni.js';
import { vipManager } from './clients/vip-manager.js';
import { anyProcess } from './members/any-process.js';
import { composeService } from './members/compose.js';
import { k0sMember } from './members/k0s.js';
import { openshiftNode } from './members/openshift-node.js';
import { K3S, RKE2, rancherServer } from './members/rancher.js';
import { staticPod } from './members/static-pod.js';
import { systemd } from './members/systemd.js';
import type { ClientPlatform, MemberPlatform } from './platform.js';

/** Where a host fits several, a running etcd wins, then an enabled one, then this order. */
export const MEMBER_PLATFORMS: MemberPlatform[] = [
  systemd,
  staticPod,
  k0sMember,
  openshiftNode,
  rancherServer(K3S),
  rancherServer(RKE2),
  composeService,
  anyProcess,
];

export const CLIENT_PLATFORMS: ClientPlatform[] = [
  ...[etcdEvents, openshiftMaster, kubeApiserverUnit, kubeApiserverPod, kubeadmConfig, patroni, vipManager, confd].map(
    unlessDeclared,
  ),
  declared,
];

export function memberPlatform(etcd: Installation): MemberPlatform {
  return present(
    MEMBER_PLATFORMS.find((platform) => platform.name === etcd.platform),
    `platform ${etcd.platform}`,
  );
}

export function clientPlatform(client: Client): ClientPlatform {
  return present(
    CLIENT_PLATFORMS.find((platform) => platform.name === client.platform),
    `platform ${client.platform}`,
  );
}
