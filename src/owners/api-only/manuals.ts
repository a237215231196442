// How each platform does the jobs that quorate refuses on it.

import type { Advice, Installation } from '../../model/facts/facts.js';
import { COMPOSE } from '../../platforms/members/compose.js';
import { K3S, type RancherProduct, RKE2 } from '../../platforms/members/rancher.js';
import { quote } from '../../remote/quote.js';
import type { Job } from '../owner.js';

export interface Manual extends Record<Job, string> {
  start: string;
  join: string;
  remove: string;
  replace: string;
  move: string;
  backup?: Advice;
}

/** The port on which a server takes joins. */
const JOIN_PORTS = new Map([
  [K3S, 6443],
  [RKE2, 9345],
]);

const ONE_AT_A_TIME = 'on one host at a time, with `quorate status` in between';

export function manualFor(etcd: Installation): Manual {
  const product = [K3S, RKE2].find(({ name }) => name === etcd.platform);
  const directory = etcd.uneditable?.directory;
  if (product) return rancherManual(product, directory ?? `/var/lib/rancher/${product.program}`);
  if (etcd.platform !== COMPOSE) return etcdManual('start etcd', 'stop etcd', 'restart etcd', 'its config');
  const compose = (verb: string): string => `run \`docker compose ${verb} ${quote(etcd.service)}\``;
  const file = directory ? `the Compose file in ${directory}` : 'its Compose file';
  return etcdManual(compose('up -d'), compose('stop'), compose('restart'), file);
}

/** For a host that is no member yet, in a cluster whose members quorate can edit. */
export function inTheWay(host: string): Manual {
  const fix = `Stop and uninstall that etcd on ${host}, or take ${host} out of the inventory. Then plan again.`;
  const membership = { start: fix, join: fix, remove: fix, replace: fix, move: fix };
  return { ...membership, certificates: fix, tls: fix, restart: fix, upgrade: fix, recovery: fix, bootstrap: fix };
}

function rancherManual(product: RancherProduct, root: string): Manual {
  const { name, program, unit } = product;
  const db = `${root}/server/db`;
  const token = `${root}/server/token`;
  const config = `/etc/rancher/${program}/config.yaml`;
  const joining = `\`server: https://SERVER:${JOIN_PORTS.get(product)}\` and the \`token\` from ${token} in ${config}`;
  // Stopping RKE2's unit leaves its pods running, etcd among them.
  const stop = `\`systemctl disable --now ${unit}\`${product === RKE2 ? ' and `rke2-killall.sh`' : ''}`;
  const rejoin = `Run ${stop} on that host, and \`kubectl delete node NODE\`, which removes the member. Move ${db} away. Make sure of ${joining}, or it will found a new cluster. Then enable and start ${unit}.`;
  const reset = `\`${program} server --cluster-reset\``;
  return {
    start: `Run \`systemctl start ${unit}\` there, and see \`journalctl -u ${unit}\`.`,
    join: `Install ${name} there as a server, with ${joining}. It adds itself as a learner, and the leader promotes it.`,
    remove: `Drain the node and run \`kubectl delete node NODE\`, which removes its member. Then run ${stop} on its host. A dead member that has no Node is removed with \`etcdctl member remove\`.`,
    replace: rejoin,
    move: `${rejoin} The only server of a cluster is moved by ${reset} instead.`,
    tls: `${name} runs etcd with mutual TLS already.`,
    certificates: `${name} renews leaves that are near their expiry at each start of ${unit}. To renew them now, stop it, run \`${program} certificate rotate\` and start it, ${ONE_AT_A_TIME}. For a new CA, use \`${program} certificate rotate-ca\`.`,
    restart: `Run \`systemctl restart ${unit}\` ${ONE_AT_A_TIME}.${product === RKE2 ? " That leaves etcd's pod running, unless its manifest changes." : ''}`,
    upgrade: `etcd comes with ${name}: upgrade that, one server at a time.`,
    recovery: `Stop ${unit} on every server. On one, run ${reset}, with \`--cluster-reset-restore-path=FILE\` to restore a snapshot, and then start the unit. On the others, move ${db} away and start it.`,
    bootstrap: `Start the first server with ${product === K3S ? '`k3s server --cluster-init`' : unit}.`,
    backup: {
      message: `${name} can restore this snapshot only with the server token, which is not in it`,
      fix: `Keep a copy of ${token} too.`,
    },
  };
}

/** etcd's own procedures. The first three complete "Then ...". */
function etcdManual(start: string, stop: string, restart: string, config: string): Manual {
  const join = `Run \`etcdctl member add NAME --learner --peer-urls=URL\`, put the settings that it prints in ${config}, ${start} with an empty data directory, and run \`etcdctl member promote ID\`.`;
  const remove = `Take a backup, and run \`etcdctl member remove ID\`. Then ${stop} on its host`;
  return {
    start: `On that host, ${start}, and see its log.`,
    join: `${join} Before etcd 3.4 there is no learner, and nothing to promote.`,
    remove: `${remove}, and keep it from starting again.`,
    replace: `${remove}, and move its data away. ${join}`,
    move: `Run \`etcdctl member update ID --peer-urls=URL\`, correct the URLs in ${config} and the names in its certificates, and ${start}.`,
    tls: `Make the three rounds of changes that docs/enable-tls.md describes in ${config}. After each, ${restart} ${ONE_AT_A_TIME}.`,
    certificates: `Replace the certificate files that ${config} names; etcd reads a leaf anew for each connection. For a new CA, trust both CAs, then replace the leaves, then drop the old CA. After each of those, ${restart} ${ONE_AT_A_TIME}.`,
    restart: `With the leader last, ${restart} ${ONE_AT_A_TIME}.`,
    upgrade: `Take a backup. Name a release at most one minor version ahead in ${config}, then ${stop} and ${start}, ${ONE_AT_A_TIME}.`,
    recovery: `Take a backup if a member has data, and ${stop} on every host. On each, move its data away and run \`etcdutl snapshot restore FILE\` with its --name, --data-dir, --initial-cluster and --initial-advertise-peer-urls. Then ${start}.`,
    bootstrap: 'These hosts have an etcd already. Start a new cluster in the way that this one was started.',
  };
}
