import { inventoryOptions } from '../cli/inventory-options.js';
import type { CommonOptions } from '../cli/options.js';
import { discover } from '../discovery/index.js';
import { type LoadedInventory, loadInventory } from '../inventory/index.js';
import { type Cluster, interpret } from '../model/cluster/cluster.js';
import { isEtcdHost } from '../model/cluster/membership.js';
import type { Desired } from '../model/facts/desired.js';
import { readFacts } from '../planner/facts-file.js';
import { checksOf } from '../planner/plan.js';
import type { Playbook } from '../planner/playbook.js';
import { Fleet } from '../remote/fleet.js';
import type { Lock } from './lock.js';
import { RunLog } from './run-log.js';

/** What every command that looks at hosts needs: the inventory, the connections and the log. */
export class Session {
  readonly fleet: Fleet;
  readonly log: RunLog;
  readonly secrets: string[];
  readonly extraVars: string[];
  desired: Desired;
  /** Set before the first look, so that each member host is locked as it is reached. */
  lock: Lock | undefined;

  private constructor(
    { desired, connections, etcdPassword, secrets, extraVars }: LoadedInventory,
    private readonly options: CommonOptions,
  ) {
    this.desired = desired;
    this.secrets = secrets;
    this.extraVars = extraVars;
    this.log = new RunLog(
      secrets,
      (options.verbose ?? 0) >= 3 ? (line) => process.stderr.write(`${line}\n`) : undefined,
    );
    const lockable = new Set(desired.hosts.filter(isEtcdHost).map((host) => host.name));
    this.fleet = new Fleet(connections, {
      auth: etcdPassword === undefined ? undefined : { user: desired.vars.etcd_user ?? 'root', password: etcdPassword },
      onCommand: ({ ms, ...command }) => this.log.write('command', { ...command, ms: Math.round(ms) }),
      onConnect: async (shell) => (this.lock && lockable.has(shell.host) ? this.lock.take(shell) : shell),
    });
  }

  static async with(options: CommonOptions, work: (session: Session) => Promise<number>): Promise<number> {
    const session = new Session(await loadInventory(await inventoryOptions(options)), options);
    try {
      return await work(session);
    } finally {
      session.lock?.release();
      session.fleet.close();
    }
  }

  async look(playbook?: Playbook): Promise<Cluster> {
    const { desired, options } = this;
    const checks = playbook ? checksOf(playbook, desired) : [];
    return interpret(
      desired,
      options.facts ? await readFacts(options.facts, desired) : await discover(desired, this.fleet, checks, this.lock),
    );
  }
}
