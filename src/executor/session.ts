import { discover } from '../discovery/index.js';
import { type LoadedInventory, loadInventory } from '../inventory/index.js';
import type { Inventory, InventoryOptions } from '../inventory/inventory.js';
import { type Cluster, interpret } from '../model/cluster/cluster.js';
import type { Desired } from '../model/facts/desired.js';
import { readFacts } from '../planner/facts-file.js';
import { checksOf } from '../planner/plan.js';
import type { Playbook } from '../planner/playbook.js';
import { Fleet, type FleetOptions } from '../remote/fleet.js';
import type { Lock } from './lock.js';
import { RunLog } from './run-log.js';

/** Where the inventory is, and how to log in. These are the command line's flags of the same names. */
export interface Options extends Partial<InventoryOptions> {
  /** Gets each line of the run log as it is written, with secrets removed. */
  onLog?(line: string): void;
  /** Set by `eachCluster`, which reads the inventory once for all. */
  parsed?: Inventory;
}

export interface LookOptions extends Options {
  /** A file that `quorate facts` wrote. No host is contacted then. */
  facts?: string;
}

/** What every call that looks at hosts needs: the inventory, the connections and the log. */
export class Session {
  readonly fleet: Fleet;
  readonly log: RunLog;
  readonly secrets: string[];
  readonly extraVars: string[];
  /** The login to etcd, where a password was given. */
  readonly auth: FleetOptions['auth'];
  desired: Desired;
  /** Set before the first look, so that each member host is locked as it is reached. */
  lock: Lock | undefined;

  private constructor(
    { desired, connections, etcdPassword, secrets, extraVars }: LoadedInventory,
    private readonly options: LookOptions,
  ) {
    this.desired = desired;
    this.secrets = secrets;
    this.extraVars = extraVars;
    this.log = new RunLog(secrets, options.onLog);
    this.auth =
      etcdPassword === undefined ? undefined : { user: desired.vars.etcd_user ?? 'root', password: etcdPassword };
    this.fleet = new Fleet(connections, {
      auth: this.auth,
      onCommand: ({ ms, ...command }) => this.log.write('command', { ...command, ms: Math.round(ms) }),
      onConnect: async (shell) => this.lock?.take(shell) ?? shell,
      onDisconnect: (host) => this.lock?.letGo(host),
    });
  }

  static async with<T>(options: LookOptions, work: (session: Session) => Promise<T>): Promise<T> {
    const { inventory = [], extraVars = [] } = options;
    const session = new Session(await loadInventory({ ...options, inventory, extraVars }, options.parsed), options);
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
    if (options.facts) return interpret(desired, await readFacts(options.facts, desired));
    const facts = await discover(desired, this.fleet, checks, this.lock);
    // A host is locked before it is looked at, and only the look shows a unit that the inventory does not name.
    const mislocked = facts.hosts.filter(({ name, etcd, namedUnit }) => etcd && this.lock?.moveTo(name, namedUnit));
    for (const { name } of mislocked) this.fleet.disconnect(name);
    return interpret(desired, mislocked.length > 0 ? await discover(desired, this.fleet, checks, this.lock) : facts);
  }
}
