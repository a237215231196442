import type { Scene } from './apply.js';
import { undeclaredState } from './declarations.js';
import { entryOf, peerUrlOf, quorumOf } from './etcd.js';
import { isLeftPaused } from './rolling.js';
import { masterIsServed } from './tls.js';
import { hasSsh, ownerOf } from './world.js';

/** What keeps the cluster from being as the inventory asks, by the world's own account. */
export function illness(scene: Scene): string | undefined {
  const { world, inventory } = scene;
  const wanted = inventory.wanted();
  const quorum = wanted.map((host) => ownerOf(host) === 'ours' && quorumOf(world, host.etcd)).find(Boolean);
  if (!quorum) return 'there is no quorum';
  const { log } = quorum.leader.data;
  for (const { etcd } of wanted) {
    if (!quorum.services.includes(etcd)) return 'a wanted host does not serve';
    const { learner, peerUrls } = entryOf(etcd, log);
    if (learner) return 'a wanted host is still a learner';
    if (peerUrls[0] !== peerUrlOf(etcd)) return 'a member is listed at an address that it has left';
    if (etcd.unit.settings['force-new-cluster'] === 'true') return 'force-new-cluster is in a config';
  }
  // A host under [broken_etcd] stays a member for as long as it serves.
  const staying = quorum.services.filter(
    (service) => service === service.host.etcd && inventory.has(service.host, 'etcd', 'new_etcd', 'broken_etcd'),
  );
  if (log.members.length > staying.length) return 'a member that is not wanted is still listed';
  if (log.alarms.length > 0) return `there is a ${log.alarms[0].alarm} alarm`;
  for (const host of wanted.filter(hasSsh)) {
    const [intent] = Object.values(host.intents);
    if (intent) return `the intent ${intent.kind} is left`;
    if (host.temporary.unit) return 'a temporary voter is left';
  }
  if (!inventory.hosts('masters').every((host) => masterIsServed(world, host))) return 'a master cannot use etcd';
  if (isLeftPaused(scene)) return 'Patroni is left paused';
  return undeclaredState(scene);
}
