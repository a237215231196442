import { type Client, type Installation, present } from '../model/facts.js';
import { kubeApiserverUnit } from './clients/kube-apiserver-unit.js';
import { openshiftMaster } from './clients/openshift-master.js';
import { systemd } from './members/systemd.js';
import type { ClientPlatform, MemberPlatform } from './platform.js';

/** Where a host fits several, a running etcd wins, then an enabled one, then this order. */
export const MEMBER_PLATFORMS: MemberPlatform[] = [systemd];

export const CLIENT_PLATFORMS: ClientPlatform[] = [openshiftMaster, kubeApiserverUnit];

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
