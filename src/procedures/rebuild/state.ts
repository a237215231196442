import { canRegainQuorum } from '../../model/checks/survivors.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { tally, voters } from '../../model/cluster/cluster.js';
import type { RebuildState } from '../../model/cluster/intents.js';
import { isEtcdHost } from '../../model/facts/desired.js';
import { etcdOn } from '../../model/facts/facts.js';
import type { Intent, IntentOf, Rebuild } from '../../model/facts/intent.js';
import { dataDirOf, foundingOf } from '../../model/facts/settings.js';
import type { Finding } from '../../model/plan.js';
import { blocker, warning } from '../../model/plan.js';
import { discardUnpacked } from '../../steps/discard-unpacked.js';
import type { Draft } from '../draft.js';
import { clearOn, record } from '../intents.js';
import { certainVoters } from './unfenced.js';

/** The rebuild that is under way. One that has yet to make its cluster is over once the members have moved on without it. */
export function rebuildUnderWay(cluster: Cluster): RebuildState | undefined {
  const { rebuild } = cluster;
  if (!rebuild || rebuild.seeded) return rebuild;
  const { intent } = rebuild;
  if (intent.job === 'recover-quorum') {
    // A list of one voter is what the force itself leaves, if the run ended before it could note that.
    const gentlerWay = tally(cluster).voters > 1 && canRegainQuorum(cluster);
    return cluster.quorum || gentlerWay ? undefined : rebuild;
  }
  // While the seed was away, nobody could see its intent. If it has lost its seat since, someone has mended the cluster.
  const hadSeat = intent.job === 'restore' && (intent.voters?.includes(intent.host) ?? intent.was !== null);
  const hasSeat = voters(cluster).some(({ name }) => name === intent.host);
  return cluster.quorum && hadSeat && !hasSeat ? undefined : rebuild;
}

export function titleOf(intent: IntentOf<'rebuild'>): string {
  if (intent.job === 'restore') return `a restore${intent.file ? ` of ${intent.file}` : ''} on ${intent.host}`;
  return `${intent.job === 'bootstrap' ? 'a bootstrap' : 'a recovery of quorum'} from ${intent.host}`;
}

export function howToGoOn({ job }: IntentOf<'rebuild'>): string {
  return job === 'bootstrap' ? 'To go on: quorate apply' : 'To go on, and lose data: quorate apply --allow data-loss';
}

/** Until a rebuild has made its new cluster, members may be fenced or emptied, so no other work can rely on them. */
export function rebuildInTheWay(cluster: Cluster): Finding[] {
  const state = rebuildUnderWay(cluster);
  if (!state || state.seeded) return [];
  const fix = `To call it off: quorate apply abandon\n    ${howToGoOn(state.intent)}`;
  return [blocker('unfinished-work', null, `An earlier run began ${titleOf(state.intent)}, and did not finish`, fix)];
}

/** Notes the rebuild on its seed, with what a later run could no longer find out. It replaces any other. */
export function recordRebuild(draft: Draft, rebuild: Rebuild, reason: string): void {
  const { cluster } = draft;
  const hosts = cluster.desired.hosts.filter(isEtcdHost).map(({ name }) => name);
  const founding = foundingOf(etcdOn(cluster.facts, rebuild.host).settings);
  const intent: Intent = { kind: 'rebuild', ...rebuild, hosts, founding, voters: certainVoters(cluster) };
  for (const { holder, intent: earlier, standing } of cluster.held) {
    if (earlier.kind !== 'rebuild' || holder === rebuild.host || standing === 'foreign') continue;
    clearOn(draft, earlier, [holder], `this ${rebuild.job} takes its place`);
    discardUnpackedOf(draft, earlier);
  }
  record(draft, JSON.parse(JSON.stringify(intent)), [rebuild.host], reason);
}

/** Deletes the snapshot that a restore unpacked and never used. */
export function discardUnpackedOf(draft: Draft, intent: Intent): void {
  if (intent.kind !== 'rebuild') return;
  const machine = draft.cluster.facts.hosts.find(({ name }) => name === intent.host);
  if (machine?.etcd && machine.disks[dataDirOf(machine.etcd.settings)]?.unpacked)
    draft.add(discardUnpacked, { host: machine.name }, 'the restore that unpacked it is over');
}

/** For a plan that goes on with a rebuild, perhaps when all that was asked for was a plain apply. */
export function goesOnWithRebuild(start: Cluster): Finding[] {
  const state = rebuildUnderWay(start);
  if (!state || state.seeded) return [];
  const { intent } = state;
  const begun = intent.operator ? `${intent.operator} began at ${intent.time}` : 'an earlier run began';
  const message = `This plan goes on with ${titleOf(intent)}, which ${begun}`;
  return [warning('unfinished-work', null, message, 'To see how it could be called off instead: quorate plan abandon')];
}
