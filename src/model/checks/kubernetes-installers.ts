// What kubespray's or kubeasz's next run, and the Calico that they have set up, would meet after a plan.

import { posix } from 'node:path';
import { type Cluster, managedRows, voters } from '../cluster/cluster.js';
import { reachesVoter } from '../cluster/endpoints.js';
import type { Advice } from '../facts/facts.js';
import { trustFilesOf } from '../facts/settings.js';
import { type Finding, type RiskFinding, risk, warning } from '../plan.js';
import { caChange } from '../tls/ca-change.js';
import { calicoHosts, calicoLists, howToUpdateNodes, someOf } from '../tls/calico.js';
import { makesNoCa } from '../tls/company-ca.js';
import { holdsCaKey, keepers, kubesprayFiles } from '../tls/kubespray.js';
import { listed, sameSet } from '../words.js';

export const KUBEASZ_WOULD_UNDO: Advice = {
  message:
    "kubeasz knows no CA but Kubernetes' own, so its next run of the etcd role takes the members off the CA that quorate gives them",
  fix: 'Before any other ezctl command that touches etcd or the masters, run `ezctl setup NAME 02` and then `ezctl setup NAME 04`. The API servers are cut off in between.',
};

export function kubernetesInstallerWarnings(start: Cluster, end: Cluster): Finding[] {
  return [...caKeyForKubespray(end), ...caApartFromKubeasz(end), ...calicoEndpoints(start, end)];
}

/** Calico asks no member for the others, so it is cut off when the last one on its list goes. */
export function riskToCalico(before: Cluster, leavingId: string): RiskFinding[] {
  const cutOff = calicoLists(before).some(
    ({ machine, endpoints }) =>
      reachesVoter(before, machine, endpoints) && !reachesVoter(before, machine, endpoints, leavingId),
  );
  if (!cutOff) return [];
  const message = `Calico on ${listed(someOf(calicoHosts(before)))} knows none of the members that stay`;
  const fix = `Add the new members first (quorate apply scaleup), then ${howToUpdateNodes(before)}, and plan again.`;
  return [risk('unmanaged-clients', null, message, fix)];
}

function calicoEndpoints(start: Cluster, end: Cluster): Finding[] {
  const urls = (cluster: Cluster): string[] => voters(cluster).flatMap(({ member }) => member.peerUrls);
  const hosts = calicoHosts(start);
  if (hosts.length === 0 || start.members.length === 0 || sameSet(urls(start), urls(end))) return [];
  const message = `Calico on ${listed(someOf(hosts))} has a list of the members, which the plan does not change`;
  return [
    warning(
      'client-unmanaged',
      null,
      message,
      `Afterwards, with just the members under [etcd], ${howToUpdateNodes(start)}.`,
    ),
  ];
}

function caKeyForKubespray(cluster: Cluster): Finding[] {
  const staying = keepers(cluster).filter(({ name }) =>
    cluster.desired.hosts.some((host) => host.name === name && host.wanted),
  );
  const lacking = staying.filter((machine) => !holdsCaKey(cluster.facts, machine));
  const files = lacking[0] && kubesprayFiles(lacking[0]);
  if (!files || caChange(cluster)) return [];
  const holder = staying.find((machine) => !lacking.includes(machine))?.name;
  const message = `${files.caKey} is missing on ${listed(lacking.map(({ name }) => name))}, or is not the CA's key. If the first host of [etcd] has none, kubespray makes a new CA, and the members refuse their clients`;
  const withoutHolder = makesNoCa(cluster)
    ? "With a company's CA, keep kubespray away from etcd's certificates, and renew them with quorate."
    : "Before kubespray's next run, put the CA's key there, or replace the CA: quorate apply redeploy-ca";
  const fix = holder
    ? `Before kubespray's next run, copy that file there from ${holder}, or list ${holder} first under [etcd].`
    : withoutHolder;
  return [warning('installer-next-run', null, message, fix)];
}

/** kubeasz signs for etcd with Kubernetes' own CA, which quorate never replaces. */
function caApartFromKubeasz(cluster: Cluster): Finding[] {
  const apart = managedRows(cluster).some(({ machine }) =>
    trustFilesOf(machine.etcd?.settings ?? {}).some((path) => posix.basename(path) === 'etcd-ca.pem'),
  );
  const { message, fix } = KUBEASZ_WOULD_UNDO;
  return cluster.desired.installer?.name === 'kubeasz' && apart
    ? [warning('installer-next-run', null, message, fix)]
    : [];
}
