// The moves of a walk that happen between runs: edits of the inventory, faults, and other clusters.
// None may lose a write or split the cluster by itself, as the judge lays all such harm at quorate's door.
import { interruptAfter } from '../../e2e/unfinished-support.js';
import { type Host, installCluster } from '../../lab/index.js';
import type { Move, Walk } from './walk.js';
import { CONFIGS, names, QUICK_ELECTIONS } from './world.js';

/** A move on one of the hosts that fit. It cannot be made if there is none. */
function onHost(
  weight: number,
  candidates: (walk: Walk) => Host[] | Promise<Host[]>,
  act: (walk: Walk, host: Host) => unknown,
): Move {
  return {
    weight,
    async make(walk, dice) {
      const host = dice.pick(await candidates(walk));
      if (!host) return undefined;
      await act(walk, host);
      return host.name;
    },
  };
}

async function withData({ world }: Walk, hosts: Host[]): Promise<Host[]> {
  const has = await Promise.all(hosts.map((host) => world.hasData(host)));
  return hosts.filter((_, i) => has[i]);
}

/** Listed hosts without which [etcd] still has a voter with its data, so that the inventory still says which cluster it means. */
async function dispensable(walk: Walk): Promise<Host[]> {
  const { world, judge } = walk;
  const anchors = await withData(
    walk,
    world.listed('etcd').filter((host) => judge.voters.includes(host)),
  );
  return world.wanted.filter((host) => anchors.some((anchor) => anchor !== host));
}

/** Hosts that are no voters, and that the inventory does not want. */
function spare({ world, judge }: Walk): Host[] {
  const free = (host: Host) => !judge.voters.includes(host) && !world.wanted.includes(host);
  return judge.serving.length > 0 ? world.ours.filter(free) : [];
}

const running = ({ world }: Walk) => world.ours.filter((host) => host.etcdProcesses().length > 0);

/** The voters, if there are three or more, all serve, and no other etcd runs. An old copy of one is then a minority. */
function votersAtEase(walk: Walk): Host[] {
  const { voters, serving } = walk.judge;
  const allServe = voters.length >= 3 && voters.every((host) => serving.includes(host));
  const allOn = walk.world.ours.every((host) => host.pid);
  return allServe && allOn && running(walk).length === voters.length ? voters : [];
}

/** Makes the host the only member of another cluster, which has one key. */
async function installNeighbour({ world, moves }: Walk, host: Host) {
  world.neighbour = host;
  await world.reinstall(host);
  const settings = { 'initial-cluster-token': `neighbour-${moves}`, ...QUICK_ELECTIONS };
  const cluster = await installCluster(world.lab, { hosts: [host], settings });
  await cluster.etcdctl(['put', 'neighbour', 'yes']);
}

const EDITS: Record<string, Move> = {
  'list as new': onHost(
    7,
    ({ world }) => (world.wanted.length < 4 ? world.ours.filter((host) => !world.wanted.includes(host)) : []),
    ({ world }, host) => world.groups.set(host, 'new_etcd'),
  ),
  'list under etcd': onHost(
    4,
    ({ world }) => world.listed('new_etcd').filter((host) => host !== world.neighbour),
    ({ world }, host) => world.groups.set(host, 'etcd'),
  ),
  'list as retired': onHost(2, dispensable, ({ world }, host) => world.groups.set(host, 'retired_etcd')),
  'list as broken': onHost(
    2,
    async (walk) => (await dispensable(walk)).filter((host) => !running(walk).includes(host)),
    ({ world }, host) => world.groups.set(host, 'broken_etcd'),
  ),
  unlist: onHost(
    2,
    async (walk) => [...(await dispensable(walk)), ...spare(walk).filter((host) => walk.world.groups.has(host))],
    ({ world }, host) => world.groups.delete(host),
  ),
};

const FAULTS: Record<string, Move> = {
  stop: onHost(3, running, (_, host) => host.sh('systemctl kill -s KILL etcd || true; systemctl stop etcd')),
  'power off': onHost(3, running, ({ world }, host) => world.powerOff(host)),
  wipe: onHost(2, dispensable, ({ world }, host) => world.removeData(host)),
  reinstall: onHost(2, dispensable, ({ world }, host) => world.reinstall(host)),

  'power off all but': onHost(
    2,
    ({ judge }) => (judge.serving.length > 1 ? judge.serving : []),
    ({ world, judge }, host) =>
      Promise.all(judge.serving.filter((each) => each !== host).map((each) => world.powerOff(each))),
  ),

  partition: onHost(2, running, ({ world }, host) => {
    world.partitioned = true;
    return world.lab.partition(
      [host],
      world.ours.filter((other) => other !== host),
    );
  }),

  'leave force-new-cluster on': onHost(
    1,
    ({ judge }) => judge.serving,
    (_, host) =>
      host.sh(`for file in ${CONFIGS}; do [ ! -e $file ] || echo ETCD_FORCE_NEW_CLUSTER=true >> $file; done`),
  ),

  'copy the disk of': onHost(
    4,
    (walk) => (walk.world.copy ? [] : votersAtEase(walk)),
    async ({ world }, host) => {
      await world.dropForceSetting(host);
      world.copy = { host, path: await host.copyDisk() };
    },
  ),

  'roll back': onHost(
    4,
    async (walk) => {
      const atEase = votersAtEase(walk);
      return (await dispensable(walk)).filter((host) => atEase.includes(host) && host === walk.world.copy?.host);
    },
    async ({ world }, host) => {
      await host.rollBack(world.copy.path);
      world.copy = undefined;
    },
  ),

  'lose every disk': {
    weight: 1,
    async make({ world, judge }, dice) {
      if (world.neighbour || dice.chance(0.4)) return undefined;
      await Promise.all(world.ours.map((host) => world.reinstall(host)));
      await judge.excuseWritesSoFar();
      return names(world.ours);
    },
  },

  'bring back': {
    weight: 12,
    async make({ world }) {
      const off = world.ours.filter((host) => !host.pid);
      if (off.length === 0 && !world.partitioned) return undefined;
      await Promise.all([world.heal(), ...off.map((host) => world.powerOn(host))]);
      return names(off) || 'the network';
    },
  },
};

const NEIGHBOURS: Record<string, Move> = {
  'run another cluster on retired': onHost(
    3,
    (walk) => (walk.world.neighbour ? [] : spare(walk)),
    async (walk, host) => {
      await installNeighbour(walk, host);
      walk.world.groups.set(host, 'retired_etcd');
      await walk.judge.watchNeighbour();
    },
  ),

  'end the other cluster on': onHost(
    1,
    ({ world }) => (world.neighbour ? [world.neighbour] : []),
    async ({ world }, host) => {
      await world.reinstall(host);
      world.neighbour = undefined;
    },
  ),

  'give up a restore drill on joiner': onHost(
    2,
    (walk) => (walk.world.neighbour || walk.world.wanted.length > 3 ? [] : spare(walk)),
    async (walk, host) => {
      const { world } = walk;
      await installNeighbour(walk, host);
      const restore = ['restore', '-e', `snapshot=${world.snapshot}`, '--allow', 'data-loss'];
      await interruptAfter(world.lab, world.lab.inventory({ etcd: [host] }), /record the intent/, ...restore);
      await world.removeData(host);
      world.neighbour = undefined;
      world.groups.set(host, 'new_etcd');
    },
  ),
};

export const EVENTS = { ...EDITS, ...FAULTS, ...NEIGHBOURS };
