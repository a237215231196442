import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import { type Cluster, type Row, tally, voters } from '../model/cluster/cluster.js';
import { QuorateError, Refusal } from '../model/errors.js';
import { type DesiredHost, isEtcdHost } from '../model/facts/desired.js';
import { lockFilesOf, namedUnit } from '../model/facts/named-unit.js';
import { listed } from '../model/words.js';
import { commandFailure } from '../remote/commands.js';
import { operator } from '../remote/operator.js';
import { sh } from '../remote/quote.js';
import type { Running, Shell } from '../remote/shell.js';

/**
 * Every run shares this one, and a run that needs the whole host takes it alone. The first release always does that.
 * The locks are in /run, so that they work with a full disk, and a reboot clears them.
 */
const HOST_LOCK = '/run/quorate.lock';
const HEARTBEAT_MS = 5000;
const SILENCE_SECONDS = 30;
const LOST = 'this run no longer holds the lock';

type Holding = Pick<Running, 'stdin' | 'done'>;

function holder(): string {
  return `${operator()} (process ${process.pid}) since ${new Date().toISOString().slice(0, 19)}Z`;
}

/** A flock on each member host, held by a process that ends when its holder hangs up or falls silent. */
export class Lock {
  private readonly token = randomBytes(8).toString('hex');
  private readonly held = new Map<string, Holding>();
  private readonly aliases = new Set<string>();
  private readonly lost = new Set<string>();
  private readonly heartbeat = setInterval(() => {
    for (const { stdin } of new Set(this.held.values())) stdin.write('\n');
  }, HEARTBEAT_MS).unref();

  /** By host: the unit that its lock is for, where that has a name of its own. */
  private readonly units: Map<string, string | undefined>;
  /** A command or a reboot may stop the member of another cluster on the host too, whose run must not count on it. */
  private readonly wholeHosts: boolean;

  constructor(hosts: DesiredHost[], { wholeHosts }: { wholeHosts: boolean }) {
    this.units = new Map(hosts.filter(isEtcdHost).map(({ name, vars }) => [name, namedUnit(vars.etcd_unit)]));
    this.wholeHosts = wholeHosts;
  }

  /** Notes the unit that a host was found to have. True if it was locked for another, and must be locked anew. */
  moveTo(host: string, unit: string | undefined): boolean {
    if (!this.units.has(host) || this.units.get(host) === unit) return false;
    this.units.set(host, unit);
    return true;
  }

  /** Gives a shell whose commands run only under the lock. A host with no member is not locked. */
  async take(shell: Shell): Promise<Shell> {
    if (!this.units.has(shell.host)) return shell;
    const { lock, busy } = lockFilesOf(this.units.get(shell.host));
    const running = await shell.start(sh`exec 7>>${HOST_LOCK} 8>>${lock}
flock -w 1 8 || { grep -qxF ${this.token} ${lock} && echo ours || echo "held $(head -n 1 ${lock})"; exit; }
flock -w 1 ${this.wholeHosts ? '-x' : '-s'} 7 || grep -qxF ${this.token} ${HOST_LOCK} || { echo "held $(head -n 1 ${HOST_LOCK})"; exit; }
printf '%s\\n' ${holder()} ${this.token} | tee ${HOST_LOCK} >${lock}
flock -w 60 ${busy} true || { echo busy; exit; }
echo taken
while timeout --foreground ${SILENCE_SECONDS} sh -c 'read -r beat'; do :; done`);
    running.stdin.on('error', () => {});
    const { value: said = '' } = await createInterface({ input: running.stdout })[Symbol.asyncIterator]().next();
    // A host with several members is in the inventory once for each, and is locked under the first name to reach it.
    if (said === 'ours') {
      this.aliases.add(shell.host);
      return this.fenced(shell);
    }
    if (said === 'busy') {
      throw new Refusal(
        `${shell.host}: a command of an earlier run has not ended`,
        `Wait for it, or find it there with: fuser -v ${busy}`,
      );
    }
    if (said.startsWith('held')) {
      const fix = 'Wait for that run, or ask its operator. The lock is free within a minute of its holder going away.';
      throw new Refusal(`${shell.host}: the lock is held by ${said.slice(5) || 'another run'}`, fix);
    }
    if (said !== 'taken') throw commandFailure(shell.host, 'take the lock', await running.done);
    this.hold(shell.host, running);
    return this.fenced(shell);
  }

  /** One lock for all of these hosts, where a controller's API stands in for SSH. */
  async takeShared(hosts: string[], take: (holder: string) => Promise<Holding>): Promise<void> {
    if (hosts.some((host) => this.held.has(host))) return;
    const holding = await take(holder());
    for (const host of hosts) this.hold(host, holding);
  }

  /** Two runs that each hold a majority must share a host. A bootstrap has no voters yet, and needs every host. */
  requireMajority(cluster: Cluster): void {
    const hosts = this.lockedVoters(cluster);
    const { needed, voters: total } = tally(cluster);
    if (hosts.length >= needed || total === 0) return;
    const message = `The lock needs the hosts of ${needed} of the ${total} voters, and only ${hosts.length} can be reached`;
    throw new Refusal(message, 'Restore SSH to more members. If they are lost for good: quorate apply recover-quorum');
  }

  /** Whether no other run can have begun, though the lock may be lost on some host. */
  holdsMajority(cluster: Cluster): boolean {
    return this.lockedVoters(cluster).filter((row) => row.host).length >= tally(cluster).needed;
  }

  /** Gives up the lock on a host that is being rebooted, which is no loss. It is taken again at the next login. */
  letGo(host: string): void {
    this.held.get(host)?.stdin.end();
    this.held.delete(host);
    this.lost.delete(host);
  }

  /** What ends the run, if the lock is lost. */
  get loss(): QuorateError | undefined {
    if (this.lost.size === 0) return undefined;
    const fix = 'Run `quorate status`, then the same command again: it goes on from what it finds.';
    return new QuorateError(
      `Lost the lock on ${listed([...this.lost])}: the host, or the connection to it, went away`,
      fix,
    );
  }

  release(): void {
    clearInterval(this.heartbeat);
    const held = new Set(this.held.values());
    this.held.clear();
    for (const { stdin } of held) stdin.end();
  }

  private lockedVoters(cluster: Cluster): Row[] {
    return voters(cluster).filter(
      (row) =>
        (row.host && (this.held.has(row.name) || this.aliases.has(row.name))) ||
        (row.verdict === 'temporary' && row.up),
    );
  }

  private hold(host: string, holding: Holding): void {
    this.held.set(host, holding);
    const lose = (): void => {
      if (this.held.get(host) !== holding) return;
      this.held.delete(host);
      this.lost.add(host);
    };
    holding.done.then(lose, lose);
  }

  private fenced(shell: Shell): Shell {
    const { lock, busy } = lockFilesOf(this.units.get(shell.host));
    const prefix = sh`exec 9>>${busy}; flock -s 9; { read -r _; read -r quorate_token; } <${lock} && [ "$quorate_token" = ${this.token} ] || { echo ${LOST} >&2; exit 75; }`;
    return Object.create(shell, {
      // A daemon that the command leaves behind must not inherit the lock.
      run: {
        value: ((script, options) =>
          shell.run(`${prefix}\n(${script}\n) 9>&-\nexit $?`, options)) satisfies Shell['run'],
      },
      start: { value: shell.start.bind(shell) },
      forward: { value: shell.forward.bind(shell) },
      close: { value: shell.close.bind(shell) },
    });
  }
}
