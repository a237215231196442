// An operator who does as a finding's `fix` says. They know which hosts are lost and which cluster is theirs.
// Where the text offers several ways, they take the first that is open to them.

import type { Advice, Command, Scene } from './apply.js';
import { correctFatalSetting } from './declarations.js';
import { disarm, quorumOf, settle, start, stop } from './etcd.js';
import { bringBack, moveDataAway, setAddress, setForceFlag } from './events.js';
import { BINARY } from './install.js';
import { ARCHIVES } from './releases.js';
import { restartMaster } from './tls.js';
import { type Data, type Host, hasSsh, ownerOf, type World } from './world.js';

interface Reading extends Scene {
  advice: Advice;
  /** The command that gave the advice. */
  command: Command;
  /** The hosts that the advice is about. */
  hosts: Host[];
  match: RegExpExecArray;
}

/** A command to run; or what was done by hand, in words; or nothing, if this way is not open. */
export type Way = () => Command | string | undefined;

/**
 * The data of the cluster that the operator means: the latest of theirs that was not given up. One that has never
 * served counts for nothing while another does.
 */
export function meant({ world }: Scene): Data | undefined {
  const rank = ({ era }: Data) => world.eras.indexOf(era) + (era.givenUp ? 0 : world.eras.length);
  const ours = world.hosts.filter((host) => ownerOf(host) === 'ours').map((host) => host.etcd.data);
  const serving = world.quorums.some(({ leader }) => leader.data.era.owner === 'ours');
  return ours.filter(({ era }) => era.served || !serving).sort((a, b) => rank(b) - rank(a))[0];
}

function isMeant(scene: Scene, host: Host): boolean {
  return host.etcd.data !== undefined && host.etcd.data.era === meant(scene)?.era;
}

function each(hosts: Host[], what: string, change: (host: Host) => unknown): string | undefined {
  const changed = hosts.filter(change);
  return changed.length > 0 ? `${what}: ${changed.map((host) => host.name).join(', ')}` : undefined;
}

/** Lists hosts under a group that does not want them, or under none. If no wanted host is left, a new one is bought. */
export function unlist({ world, inventory }: Scene, hosts: Host[], ...groups: string[]): string | undefined {
  const what = groups.length > 0 ? `lists under [${groups}]` : 'takes out of the inventory';
  const done = each(hosts, what, (host) => inventory.list(host, ...(host.master ? [] : groups)));
  if (inventory.wanted().length === 0) inventory.list(world.host(`n${world.hosts.length}`), 'etcd');
  return done;
}

function revive({ world, hosts }: Reading) {
  return each(hosts, 'brings back', (host) => bringBack(host, world));
}

function reviveAll(reading: Reading) {
  const { inventory, world } = reading;
  return revive({ ...reading, hosts: world.hosts.filter((host) => inventory.has(host) || isMeant(reading, host)) });
}

function startByHand({ world, hosts }: Reading) {
  const stopped = hosts.filter((host) => hasSsh(host) && ownerOf(host) === 'ours' && !host.etcd.process);
  return each(stopped, 'starts etcd', ({ etcd }) => {
    start(world, etcd);
    settle(world);
    return etcd.process;
  });
}

/** A host that is up, but whose member has moved or lost its data, is brought back by a plain apply. */
function repair({ world, hosts }: Reading): Command | undefined {
  const ailing = (host: Host) => hasSsh(host) && ownerOf(host) !== 'other' && !quorumOf(world, host.etcd);
  return hosts.some(ailing) ? { playbook: 'converge' } : undefined;
}

/** The one thing that the operator knows from the docs: a host that will never answer does not stay in [etcd]. */
function giveUpLost(reading: Reading) {
  const lost = reading.hosts.filter((host) => host.lost);
  const wanted = lost.filter((host) => reading.inventory.has(host, 'etcd', 'new_etcd'));
  return wanted.length > 0 ? unlist(reading, wanted, 'broken_etcd') : unlist(reading, lost);
}

function corruptHost(world: World): string | undefined {
  return world.hosts.find((host) => ownerOf(host) === 'ours' && host.etcd.data.corrupt)?.name;
}

function replacing(member?: string): Command | undefined {
  return member ? { playbook: 'replace', vars: { member } } : undefined;
}

function commandIn(reading: Reading): Command | undefined {
  const { match, world, product, advice } = reading;
  const playbook = product.builtIn.includes(match[1]) ? match[1] : 'converge';
  const vars = Object.fromEntries(
    [...match[2].matchAll(/-e (\w+)=([\w.-]*\w)/g)].map(([, name, value]) => [name, value]),
  );
  if (playbook === 'bootstrap' && world.backups.ours && advice.fix.includes('apply restore')) return undefined;
  if (playbook === 'restore' && !world.backups.ours) return undefined;
  if (playbook === 'restore') vars.snapshot = 'etcd.db';
  const release = /With an archive of etcd (3\.\d+)/.exec(advice.fix)?.[1];
  const archive = ARCHIVES.find((version) => version.startsWith(`${release}.`));
  if (vars.etcd_archive === 'FILE') vars.etcd_archive = `etcd-v${archive ?? world.version}.tar.gz`;
  if (vars.member === 'HOST') return replacing(corruptHost(world));
  return { playbook, vars };
}

function pinCluster(reading: Reading) {
  const { inventory } = reading;
  const id = meant(reading)?.clusterId;
  if (inventory.clusterId === id) return undefined;
  inventory.clusterId = id;
  return id ? `sets etcd_cluster_id=${id}` : 'unsets etcd_cluster_id';
}

function strangers(reading: Reading): Host[] {
  const id = meant(reading)?.clusterId;
  return reading.hosts.filter(({ etcd }) => etcd.data && etcd.data.clusterId !== id);
}

function disarmByHand({ world }: Reading) {
  const quorum = world.quorums.find(({ leader: { data } }) => data.era.owner === 'ours' && data.log.alarms.length > 0);
  if (!quorum || quorum.services.some(({ data }) => data.corrupt)) return undefined;
  for (const alarm of ['CORRUPT', 'NOSPACE']) disarm(world, quorum, alarm);
  return 'runs etcdctl alarm disarm';
}

function deleteTemporaryVoter({ temporary }: Host) {
  return Object.assign(temporary, { process: undefined, enabled: false, unit: undefined, data: undefined });
}

function deleteForeignIntent({ hosts, advice, match }: Reading) {
  const [path] = /\/var\/\S+\.json/.exec(advice.message);
  return each(
    hosts.filter((host) => ownerOf(host) !== 'other'),
    'deletes an intent',
    (host) => {
      if (match[1]) deleteTemporaryVoter(host);
      return host.intents[path] && delete host.intents[path];
    },
  );
}

const PHRASES: [RegExp, (reading: Reading) => ReturnType<Way>][] = [
  [/quorate (?:apply|plan)(?: (?!-)([a-z-]+))?((?: -e \S+| --allow \S+)*)/g, commandIn],
  [/quorate status`? to see|`quorate status`, then/g, () => ({ playbook: 'converge' })],
  [/Check that (the host|\S+) is up/g, (reading) => revive(reading) ?? giveUpLost(reading)],
  [
    /bring (it |them |\S+ )?back|start (it|etcd) on/gi,
    (reading) => revive(reading) ?? startByHand(reading) ?? repair(reading),
  ],
  [/Restore SSH|open (the peer|that) port|Bring back (a|the) (host|member|voters)/gi, reviveAll],
  [
    /(under|to) \[(broken_etcd|retired_etcd)\]/g,
    (reading) => {
      const wontStart = (host: Host) =>
        hasSsh(host) && !host.etcd.process && (!host.etcd.data || reading.advice.fix.includes('cannot be started'));
      const gone = (host: Host) => host.lost || ownerOf(host) === 'other' || wontStart(host);
      const offered = reading.advice.fix.match(/(broken|retired)_etcd/g);
      const unlisted = reading.hosts.filter((host) => !reading.inventory.has(host, ...offered));
      const wanted = reading.hosts.filter((host) => reading.inventory.has(host, 'etcd', 'new_etcd'));
      return unlist(reading, [...new Set([...unlisted, ...wanted])].filter(gone), reading.match[2]);
    },
  ],
  [
    /list (\w+\d) under \[retired_etcd\]/g,
    (reading) => unlist(reading, [reading.world.host(reading.match[1])], 'retired_etcd'),
  ],
  [
    /Add its host to \[etcd\]|back under \[etcd\]/g,
    ({ hosts, inventory }) => {
      const kept = hosts.filter((host) => !host.lost && ownerOf(host) !== 'other');
      return each(kept, 'lists under [etcd]', (host) => inventory.list(host, 'etcd'));
    },
  ],
  [
    /list it under \[new_etcd\]/g,
    ({ world, inventory }) => {
      if (inventory.wanted().some((host) => hasSsh(host) && !host.etcd.data)) return undefined;
      return each([world.host(`n${world.hosts.length}`)], 'lists under [new_etcd]', (host) =>
        inventory.list(host, 'new_etcd'),
      );
    },
  ],
  [
    /move (its|that|the) (data|copy)/gi,
    (reading) => {
      const serving = reading.world.quorums.some(({ leader }) => isMeant(reading, leader.host));
      const outdated = (host: Host) =>
        host.etcd.data.rolledBack || !isMeant(reading, host) || (serving && host.etcd.data.rolledBack);
      const unneeded = reading.hosts.filter((host) => ownerOf(host) === 'ours' && outdated(host));
      return each(unneeded, 'stops etcd and moves its data away', moveDataAway);
    },
  ],
  [
    /take [^.]*out of the inventory|correct the inventory/gi,
    (reading) => unlist(reading, [...strangers(reading), ...reading.hosts.filter((host) => host.lost)]),
  ],
  [
    /Check the address of|Take it out of that cluster/g,
    (reading) =>
      unlist(
        reading,
        reading.hosts.filter((host) => ownerOf(host) === 'other'),
      ),
  ],
  [/(set|correct|add -e|unset) etcd_cluster_id/gi, pinCluster],
  [
    /stop etcd on the side to give up/g,
    (reading) => {
      const losers = reading.hosts.filter((host) => host.etcd.process && !isMeant(reading, host));
      for (const { etcd } of losers) stop(etcd);
      return each(losers, 'stops etcd', () => true);
    },
  ],
  [
    /its old address back/g,
    ({ world, inventory }) => {
      const moved = inventory.wanted().filter((host) => hasSsh(host) && host.formerIps.length === 1);
      return each(moved.slice(0, 1), 'gives its old address back', (host) =>
        setAddress(host, world, host.formerIps[0]),
      );
    },
  ],
  [
    /(remove|delete|take)[^.]*(force.new.cluster|that (setting|flag|line))/gi,
    ({ hosts }) => each(hosts, 'takes force-new-cluster out of the config', (host) => setForceFlag(host, false)),
  ],
  // The only causes that a log shows here, and that quorate does not mend itself, are a declared value and peers that are out of reach.
  [/correct etcd_settings|Mend (the cause|what (its|the) log shows)/g, correctFatalSetting],
  [/Mend (the cause|what (its|the) log shows)/g, reviveAll],
  [
    /Mend whichever source is wrong/g,
    ({ hosts, inventory }) => {
      const sound = hosts.filter((host) => inventory.has(host, 'broken_etcd') && ownerOf(host) === 'ours');
      return each(sound, 'lists under [etcd]', (host) => inventory.list(host, 'etcd'));
    },
  ],
  [/member that differs.*replace it/g, ({ world }) => replacing(corruptHost(world))],
  [/If that cluster is gone, (stop and disable quorate-temporary)?[^\n]*delete the file/g, deleteForeignIntent],
  [
    /list the one that is furthest behind there/g,
    (reading) => {
      const { inventory, world } = reading;
      const apart = inventory.wanted().filter(({ etcd }) => etcd.process && !quorumOf(world, etcd));
      const [last] = apart.sort((a, b) => a.etcd.data.log.index - b.etcd.data.log.index);
      return last && inventory.list(last, 'broken_etcd') ? `gives up a member that runs: ${last.name}` : undefined;
    },
  ],
  [
    /is furthest behind: stop etcd on/g,
    ({ hosts }) => each(hosts, 'stops etcd', ({ etcd }) => etcd.process && !stop(etcd)),
  ],
  [
    /stop and disable quorate-temporary.service on/g,
    ({ hosts }) =>
      each(
        hosts.filter(({ temporary }) => temporary.unit),
        'deletes a temporary voter',
        deleteTemporaryVoter,
      ),
  ],
  [
    /Install etcd (3\.\S+) as (\S+) on (\w+)/g,
    ({ world, match: [, version, path, name] }) =>
      each(
        [world.host(name)],
        'installs etcd',
        ({ programs }) => programs[path] !== version && Object.assign(programs, { [path]: version }),
      ),
  ],
  [
    /remove it, and quorate copies a member's/g,
    ({ hosts }) =>
      each(
        hosts,
        'removes the etcd program',
        (host) => !host.etcd.process && host.programs[BINARY] && delete host.programs[BINARY],
      ),
  ],
  [/etcdctl alarm disarm/g, disarmByHand],
  [
    /Pass -e etcd_archive=FILE|Put the one from etcd's release archive/g,
    ({ command, world }) => ({ ...command, vars: { etcd_archive: `etcd-v${world.version}.tar.gz`, ...command.vars } }),
  ],
  [
    /Pass -e member=HOST, with one of (\w+)/g,
    ({ command, match }) => ({ ...command, vars: { ...command.vars, member: match[1] } }),
  ],
  [
    /point it at (.*)\./g,
    ({ hosts, match }) =>
      each(hosts, 'points the master at the members', (host) => {
        if (!host.master || host.master.endpoints.join(', ') === match[1]) return false;
        host.master.endpoints = match[1].split(', ');
        restartMaster(host);
        return true;
      }),
  ],
];

/** Hosts that a text names: by name, by an address that they have or had, or by the ID of their member. */
function hostsIn({ world }: Scene, text: string): Host[] {
  const words = new Set(text.match(/\d+(\.\d+){3}|\w+/g));
  return world.hosts.filter(({ name, ip, formerIps, etcd }) =>
    [name, ip, ...formerIps, etcd.data?.memberId].some((word) => words.has(word)),
  );
}

/** The ways that the advice offers, in the order of its text. None means that the operator cannot make sense of it. */
export function waysOf(scene: Scene, advice: Advice, command: Command): Way[] {
  const texts = [advice.fix, advice.host ?? '', advice.message];
  const hosts = texts.map((text) => hostsIn(scene, text)).find((found) => found.length > 0) ?? [];
  return PHRASES.flatMap(([phrase, follow]) => [...advice.fix.matchAll(phrase)].map((match) => ({ match, follow })))
    .sort((a, b) => a.match.index - b.match.index)
    .map(
      ({ match, follow }) =>
        () =>
          follow({ ...scene, advice, command, hosts, match }),
    );
}
