// Makes up a sequence: a cluster to begin with, and moves. It is plain data, so any move can be dropped from it.
import type { Command } from './apply.js';
import { EDITS, FAULTS } from './events.js';
import { Random } from './random.js';

export interface Beginning {
  /** With none, the hosts are blank. */
  members: number;
  masters: number;
  keyHolders: number;
  version: string;
  /** The masters are Patroni's nodes. */
  patroni?: boolean;
  /** The members have no TLS. */
  plain?: boolean;
}

export type Move =
  | { event: string; host: string }
  /** With `drillOn`, it is run with an inventory of that host alone, for the other cluster. */
  | (Command & { drillOn?: string });

export interface Sequence {
  beginning: Beginning;
  moves: Move[];
  /** What the operator tries first, when the moves are over and the cluster is to be made healthy. */
  firstTry: Command;
}

export const PLAYBOOKS = {
  converge: 10,
  scaleup: 2,
  scaledown: 2,
  replace: 3,
  'redeploy-ca': 3,
  'redeploy-certificates': 1,
  restart: 2,
  defrag: 1,
  upgrade: 1,
  backup: 2,
  restore: 5,
  'recover-quorum': 4,
  bootstrap: 1,
  abandon: 3,
};

/** Each of these is run as a playbook of the operator's own, with no other role. */
export const LONE_ROLES = {
  etcd_restore: 3,
  etcd_new_ca: 3,
  etcd_restart: 3,
  etcd_recover_quorum: 2,
  etcd_bootstrap: 1,
  etcd_defrag: 1,
  etcd_replace: 1,
  etcd_renew: 1,
  etcd_upgrade: 1,
  etcd_repair: 1,
  etcd_remove_dead: 1,
  etcd_join: 1,
  etcd_retire: 1,
  etcd_trust: 1,
  etcd_certificates: 1,
  etcd_untrust: 1,
  etcd_rebuild: 1,
  etcd_rebuilt: 1,
  etcd_finish: 1,
  client_config: 1,
};

/** Steps after which a stop leaves the most behind. */
const TURNING_POINTS = [
  'write-intent',
  'unpack-snapshot',
  'fence-member',
  'set-aside-data',
  'force-new-cluster',
  'install-restored-data',
  'found-cluster',
  'add-member',
  'remove-member',
  'start-temporary-voter',
  'create-ca',
];

const AWAY = ['is powered off', 'is cut off from its peers and from SSH', 'is lost for good', 'is reinstalled'];

export function generate(seed: number, number: number): Sequence {
  const random = new Random(seed, number);
  const members = random.pick([0, 1, 2, 2, 3, 3, 3, 3, 3, 3, 4, 5]);
  const beginning = {
    members,
    masters: members > 0 ? random.pick([0, 0, 1, 2]) : 0,
    keyHolders: random.pick([0, 1, 1, members, members]),
    version: random.chance(0.1) ? '3.3.15' : '3.5.16',
  };
  const dice = new Dice(random, beginning);
  const moves = members === 0 ? dice.bootstrap() : [];
  for (let left = 1 + random.below(3); left > 0; left--) {
    const next = random.chance(0.4) ? dice.plot() : [dice.move(), dice.move()];
    for (const move of next) moves.push(...(random.chance(0.1) ? [dice.move(), move] : [move]));
  }
  return { beginning, moves, firstTry: dice.command(random.chance(0.3) ? dice.playbook() : 'converge') };
}

class Dice {
  private readonly members: string[];
  private readonly spares: string[];

  constructor(
    private readonly random: Random,
    private readonly beginning: Beginning,
  ) {
    const size = beginning.members || 3;
    this.members = Array.from({ length: size }, (_, i) => `h${i + 1}`);
    this.spares = [`h${size + 1}`, `h${size + 2}`];
  }

  playbook(): string {
    return this.random.weighted(this.random.chance(0.15) ? LONE_ROLES : PLAYBOOKS);
  }

  command(playbook: string): Command {
    const { random, beginning } = this;
    const newer = beginning.version === '3.3.15' ? '3.3.27' : '3.5.21';
    const vars = {
      ...(playbook.endsWith('replace') && { member: random.pick(this.members) }),
      ...(playbook.endsWith('restore') && { snapshot: 'etcd.db' }),
      ...(playbook === 'backup' && { dest: 'etcd.db' }),
      ...(playbook.endsWith('upgrade') && { etcd_archive: `etcd-v${newer}.tar.gz` }),
      ...(random.chance(beginning.members === 2 ? 0.6 : 0.2) && { etcd_temporary_voter: true }),
    };
    return { playbook, vars, unstamped: random.chance(0.25) };
  }

  stopped(playbook: string): Command {
    const { random } = this;
    const after = random.chance(0.5) ? [random.pick(['write-intent', 'fence-member', ...TURNING_POINTS])] : undefined;
    const stop = { at: random.fraction(), after: after ?? (random.chance(0.5) ? TURNING_POINTS : []) };
    return { ...this.command(playbook), stop: { ...stop, killed: random.chance(0.2) } };
  }

  run(playbook = this.playbook()): Command {
    return this.random.chance(0.55) ? this.stopped(playbook) : this.command(playbook);
  }

  move(): Move {
    const { random } = this;
    const host = random.pick(random.chance(0.75) ? this.members : this.spares);
    const kind = random.weighted({ run: 9, fault: 7, edit: 3, master: 1 });
    if (kind === 'run') return this.run();
    if (kind === 'fault') return { event: random.pick(Object.keys(FAULTS)), host };
    if (kind === 'edit' || this.beginning.masters === 0) return { event: random.pick(Object.keys(EDITS)), host };
    return { event: random.pick(['is powered off', 'is lost for good', 'reboots', 'comes back']), host: 'm1' };
  }

  bootstrap(): Move[] {
    return [this.run(this.random.pick(['bootstrap', 'bootstrap', 'bootstrap', 'etcd_bootstrap']))];
  }

  /** Moves that belong together, which chance alone would seldom line up. */
  plot(): Move[] {
    const { random } = this;
    const [one, ...rest] = random.shuffled(this.members);
    const spare = random.pick(this.spares);
    const majority = random.shuffled(this.members).slice(0, Math.ceil(this.members.length / 2));
    const on = (host: string, ...events: string[]) => ({ event: random.pick(events), host });
    const all = (hosts: string[], ...events: string[]) => {
      const event = random.pick(events);
      return hosts.map((host) => ({ event, host }));
    };
    const maybe = (...moves: Move[]) => (random.chance(0.5) ? moves : []);
    const rebuild = () => random.pick(['restore', 'recover-quorum']);
    const plots: Record<string, () => Move[]> = {
      'a majority goes, and may return': () => [
        ...all(majority, ...AWAY),
        ...maybe(...all(majority, 'is listed under [broken_etcd]', 'is taken out of the inventory')),
        ...maybe(on(one, 'reboots', 'has its etcd stopped')),
        this.run(rebuild()),
        ...maybe(...all(majority, 'comes back')),
        ...maybe(this.run()),
      ],
      'the only member in sight is down': () => [
        on(one, 'has its etcd stopped', 'is powered off'),
        ...all(rest, 'is cut off from its peers and from SSH', 'loses SSH'),
        ...all(rest, 'is listed under [new_etcd]', 'is listed under [retired_etcd]', 'is taken out of the inventory'),
        ...maybe(on(one, 'comes back')),
        this.run(rebuild()),
      ],
      'the cluster changes while a member is away': () => [
        on(one, 'is powered off', 'is cut off from its peers and from SSH'),
        ...maybe(on(one, 'is listed under [retired_etcd]', 'is listed under [broken_etcd]')),
        ...maybe(on(spare, 'is listed under [new_etcd]')),
        this.run(random.pick(['converge', 'restore'])),
        on(one, 'comes back'),
        ...maybe(on(one, 'is listed under [etcd]')),
      ],
      'a disk from the middle of some work returns': () => {
        const playbook = random.pick(['redeploy-ca', 'redeploy-ca', 'restore', 'replace', 'restart']);
        return [
          this.stopped(playbook),
          on(one, 'has its disk copied'),
          this.command('converge'),
          ...maybe(this.command(playbook)),
          on(one, 'is rolled back to the copy'),
        ];
      },
      'a drill is given up, and its host is used': () => [
        on(spare, 'is given to the other cluster', 'gets an etcd program'),
        { ...this.stopped(random.pick(['restore', 'restore', 'bootstrap', 'redeploy-ca'])), drillOn: spare },
        ...(random.chance(0.75) ? [on(spare, 'has its data moved away')] : []),
        on(spare, 'is listed under [new_etcd]'),
      ],
      'a retired host is used again': () => [
        on(one, 'is listed under [retired_etcd]'),
        this.run('converge'),
        on(one, 'is given to the other cluster'),
        this.run(random.chance(0.5) ? rebuild() : this.playbook()),
      ],
      'the cluster grows': () => [
        ...all(this.spares.slice(random.below(2)), 'is listed under [new_etcd]'),
        this.run(random.pick(['converge', 'scaleup'])),
      ],
      'members move': () => [
        ...all(random.pick([[one], majority, this.members]), 'gets a new address'),
        this.run('converge'),
      ],
      'a member is unwell': () => [
        on(one, 'turns corrupt', 'runs out of quota', 'gets force-new-cluster in its config'),
        this.run(random.pick(['backup', 'restart', 'replace', 'defrag'])),
      ],
      'work is called off': () => [
        this.stopped(random.pick(['restore', 'redeploy-ca', 'restart', 'replace'])),
        this.run('abandon'),
      ],
    };
    return random.pick(Object.values(plots))();
  }
}
