// How etcd behaves. Each member goes by the list in its own log, so two sets of members can each think they are the cluster.
import { isOutgrown, noteV2Requests, unfitRelease, versionChange } from './releases.js';
import { Failure } from './story.js';
import { certificatesIn, peersShakeHands } from './tls.js';
import {
  type Data,
  ipIn,
  type Log,
  type Member,
  majorityOf,
  type Owner,
  onOneNetwork,
  type Quorum,
  type Service,
  type World,
} from './world.js';

export const EMPTY_LOG: Log = { entries: 0n, index: 0, members: [], removed: [], alarms: [] };

/** A value that passes every check and a rehearsal, and at which etcd exits. */
export const FATAL = { 'auth-token': 'jwt,sign-method=nonsense,priv-key=' };

export function peerUrlOf(service: Service): string {
  return (service.process ?? service.unit).settings['initial-advertise-peer-urls'];
}

export function entryOf(service: Service, log: Log): Member | undefined {
  return log.members.find((member) => member.id === service.data.memberId);
}

export function votesIn(service: Service, log: Log): boolean {
  return entryOf(service, log)?.learner === false;
}

export function quorumOf(world: World, service: Service): Quorum | undefined {
  return world.quorums.find((quorum) => quorum.services.includes(service));
}

function appended(world: World, log: Log, change: Partial<Log>): Log {
  return { ...log, ...change, entries: log.entries | world.newEntry(), index: log.index + 1 };
}

/** Gives the bit of the new entry. */
export function commit(world: World, quorum: Quorum, change: Partial<Log> = {}): bigint {
  const before = quorum.leader.data.log;
  const log = appended(world, before, change);
  for (const service of quorum.services) service.data.log = log;
  return log.entries ^ before.entries;
}

export function changeMember(world: World, quorum: Quorum, id: string, change: Partial<Member>): void {
  const members = quorum.leader.data.log.members.map((each) => (each.id === id ? { ...each, ...change } : each));
  commit(world, quorum, { members });
}

/** The data of a new cluster of one, with new IDs. A restore begins from the snapshot's log. */
export function newCluster(world: World, service: Service, owner: Owner, from = EMPTY_LOG): Data {
  const id = world.newId('a');
  const member = {
    id,
    name: service.unit.settings.name,
    peerUrls: [peerUrlOf(service)],
    clientUrls: [],
    learner: false,
  };
  const log = appended(world, from, { members: [member], removed: [], clusterMinor: undefined, downgrading: false });
  return { clusterId: world.newId('c'), memberId: id, era: world.newEra(owner), log };
}

/** `--force-new-cluster` keeps the cluster's ID, the member's ID and its peer URL, and removes all other members. */
export function force(world: World, service: Service): void {
  const { log, memberId, era } = service.data;
  const evicted = log.members.map(({ id }) => id).filter((id) => id !== memberId);
  const members = log.members.filter(({ id }) => id === memberId);
  const forced = appended(world, log, { members, removed: [...log.removed, ...evicted] });
  service.data = { ...service.data, log: forced, era: world.newEra(era.owner), rolledBack: false };
}

export function stop(service: Service): void {
  service.process = undefined;
  if (service === service.host.etcd) delete service.host.owed.etcd;
}

/** Starts the process, unless it would exit at once. */
export function start(world: World, service: Service): void {
  const { host, unit } = service;
  if (service.process || !unit || !host.on) return;
  const { settings, binary } = unit;
  const version = host.programs[binary];
  const needed = [
    ...(settings['listen-peer-urls'].includes('https:') || settings['peer-cert-file']
      ? ['peer-cert-file', 'peer-trusted-ca-file']
      : []),
    ...(settings['advertise-client-urls'].includes('https:') ? ['cert-file'] : []),
  ];
  const files = needed.map((name) => host.pki[settings[name]]);
  if (!version || files.includes(undefined) || ipIn(settings['listen-peer-urls']) !== host.ip) return;
  if (settings['auth-token'] === FATAL['auth-token'] || unfitRelease(service, version)) return;
  if (service.data?.dir && service.data.dir !== settings['data-dir'])
    throw new Failure('a member is started in another directory than its data is in', host.name);
  const trusts = certificatesIn(host, settings['peer-trusted-ca-file']);
  service.process = { settings, trusts, version, hadQuorum: false, leads: false };
  if (!service.data)
    service.data = settings['initial-cluster-state'] === 'new' ? found(world, service) : join(world, service);
  else if (settings['force-new-cluster'] === 'true' && service.data.log.members.length > 1) force(world, service);
  if (!service.data) stop(service);
  else service.data.dir = settings['data-dir'];
}

/** A founder that names others exits, as they know it to have started before. A lone one begins again. */
function found(world: World, service: Service): Data | undefined {
  const { settings } = service.unit;
  if (settings['initial-cluster'] !== `${settings.name}=${peerUrlOf(service)}`) return undefined;
  const first = world.foundings.get(settings['initial-cluster-token']);
  return first && { ...first, rolledBack: true };
}

/** A joiner fetches the list from a peer, and takes the ID that is listed with its own URL. */
function join(world: World, joiner: Service): Data | undefined {
  const urls = joiner.unit.settings['initial-cluster'].split(',').map((entry) => entry.split('=')[1]);
  const peer = world
    .services()
    .filter((each) => each.process && urls.includes(peerUrlOf(each)) && onOneNetwork(each.host, joiner.host))
    .sort((a, b) => b.data.log.index - a.data.log.index)
    .find((each) => peersShakeHands(world, joiner, each));
  const members = peer?.data.log.members ?? [];
  const own = members.find((member) => member.peerUrls.includes(peerUrlOf(joiner)));
  const sameList = members.length === urls.length && members.every((member) => urls.includes(member.peerUrls[0]));
  // A member that has run before and lost its log panics.
  if (own?.name !== '' || !sameList) return undefined;
  if (peer.data.log.downgrading || isOutgrown(joiner.process.version, peer.data.log)) return undefined;
  return { clusterId: peer.data.clusterId, memberId: own.id, era: peer.data.era, log: peer.data.log };
}

function dials(world: World, from: Service, to: Service): boolean {
  return (
    from.data.clusterId === to.data.clusterId &&
    onOneNetwork(from.host, to.host) &&
    entryOf(to, from.data.log)?.peerUrls[0] === peerUrlOf(to) &&
    peersShakeHands(world, from, to)
  );
}

function hasRemoved(service: Service, other: Service): boolean {
  return service.data.log.removed.includes(other.data.memberId);
}

/** One side dialling is enough, which is how a member that has moved gets back in. */
function linked(world: World, a: Service, b: Service): boolean {
  return a === b || (!hasRemoved(a, b) && !hasRemoved(b, a) && (dials(world, a, b) || dials(world, b, a)));
}

/** Whether these members would elect the candidate. None votes for a log that is older than its own. */
export function wouldElect(candidate: Service, others: Service[]): boolean {
  const { log } = candidate.data;
  const votes = others.filter(
    (each) => votesIn(each, log) && each.data.log.entries <= log.entries && !hasRemoved(each, candidate),
  );
  return votesIn(candidate, log) && votes.length >= majorityOf(log);
}

function elect(world: World, free: Service[]): Quorum | undefined {
  let best: Quorum | undefined;
  const byClaim = (a: Service, b: Service) =>
    Number(b.data.log.entries > a.data.log.entries) - Number(b.data.log.entries < a.data.log.entries) ||
    Number(b.process.leads) - Number(a.process.leads);
  for (const leader of [...free].sort(byClaim)) {
    const { log } = leader.data;
    if (best && (best.services.length === best.leader.data.log.members.length || log !== best.leader.data.log)) break;
    const services = free.filter((each) => entryOf(each, log) && linked(world, leader, each));
    if (wouldElect(leader, services) && services.length > (best?.services.length ?? 0)) best = { leader, services };
  }
  return best;
}

/** Lets etcd come to rest: removed members exit, leaders are elected, and their followers catch up. */
export function settle(world: World): void {
  const running = () => world.services().filter((service) => service.process);
  const all = running();
  for (const service of all) {
    const told = (peer: Service) => peer.process && hasRemoved(peer, service) && dials(world, service, peer);
    if (all.some(told)) stop(service);
  }
  world.quorums = [];
  let free = running();
  for (let quorum = elect(world, free); quorum; quorum = elect(world, free)) {
    const { entries } = quorum.leader.data.log;
    // A member panics if the leader contradicts what it has committed, or the cluster version is beyond its own.
    const diverged = quorum.services.filter(
      ({ data, process }) =>
        (data.log.entries & entries) !== data.log.entries || isOutgrown(process.version, quorum.leader.data.log),
    );
    const done = diverged.length > 0 ? diverged : quorum.services;
    if (diverged.length > 0) diverged.forEach(stop);
    else serve(world, quorum);
    free = free.filter((service) => !done.includes(service));
  }
}

function serve(world: World, quorum: Quorum): void {
  const { leader, services } = quorum;
  world.quorums.push(quorum);
  leader.data.era.served = true;
  for (const service of services) {
    Object.assign(service.data, { log: leader.data.log, era: leader.data.era });
    Object.assign(service.process, { hadQuorum: true, leads: service === leader });
  }
  for (const service of services) {
    const { data, process } = service;
    const [name, clientUrl] = [process.settings.name, process.settings['advertise-client-urls']];
    const entry = entryOf(service, data.log);
    if (entry.name !== name || entry.clientUrls.join() !== clientUrl) {
      changeMember(world, quorum, entry.id, { name, clientUrls: clientUrl.split(',') });
    }
    // With nobody to differ from, whatever a member holds is the truth.
    if (data.log.members.length === 1) data.corrupt = false;
    if (data.corrupt && services.length > 1) raise(world, quorum, data.memberId, 'CORRUPT');
  }
  noteV2Requests(quorum);
  const change = versionChange(quorum);
  if (change) commit(world, quorum, change);
}

export function raise(world: World, quorum: Quorum, memberId: string, alarm: string): void {
  const { alarms } = quorum.leader.data.log;
  if (alarms.some((each) => each.memberId === memberId && each.alarm === alarm)) return;
  commit(world, quorum, { alarms: [...alarms, { memberId, alarm }] });
}

export function disarm(world: World, quorum: Quorum, alarm: string, memberIds?: string[]): void {
  const stays = (each) => each.alarm !== alarm || (memberIds && !memberIds.includes(each.memberId));
  commit(world, quorum, { alarms: quorum.leader.data.log.alarms.filter(stays) });
}

/** A client writes to every cluster that will take it. */
export function write(world: World): void {
  for (const quorum of world.quorums) {
    const { log, era } = quorum.leader.data;
    if (log.alarms.length === 0) era.acknowledged |= commit(world, quorum);
  }
}
