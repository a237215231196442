import { inGroups } from '../discovery/neighbours/groups.js';
import { followMembers, type Neighbourhood } from '../discovery/neighbours/index.js';
import { inventoryText, type Missing } from '../discovery/neighbours/inventory-text.js';
import { type Cluster, hostRows } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import type { Plan } from '../model/plan.js';
import { unique } from '../model/words.js';
import { makePlan } from '../planner/plan.js';
import { DEFAULT_PLAYBOOK, loadPlaybook } from '../planner/playbook.js';
import type { ConnectOptions } from '../remote/connect.js';
import { type Options, Session } from './session.js';

export interface DiscoverOptions extends Omit<Options, 'inventory'> {
  /** A member's host as `HOST` or `HOST:PORT`, and any others that the members cannot lead to. */
  hosts: string[];
}

export interface Discovered {
  /** The text of an INI inventory. */
  inventory: string;
  /** The members that stand in it only as comments. */
  missing: Missing[];
  /** The given hosts that have no part in the cluster, and are left out. */
  strangers: string[];
  /** What `converge` would do with that inventory. */
  plan: Plan;
}

/** Writes the inventory of a host's cluster. It contacts the given hosts and the members', and changes nothing. */
export async function discover({ hosts, ...options }: DiscoverOptions): Promise<Discovered> {
  if (hosts.length === 0 || hosts.some((host) => !/[^\s,]/.test(host) || /[/@]/.test(host))) {
    const fix = 'Give a name or an address, as in: quorate discover etcd-1.example.com -u USER';
    throw new QuorateError('discover needs the host of a member', fix);
  }
  return Session.with({ ...options, inventory: [`${hosts},`] }, async (session) => {
    const { desired, fleet, log, extraVars } = session;
    const onCommand: ConnectOptions['onCommand'] = (command) => log.write('command', command);
    const found = await followMembers(desired, fleet, { onCommand });
    const grouped = inGroups(found.cluster);
    // The search has pinned the cluster for its own use. A pin in the inventory would go stale at a restore.
    const cluster = { ...grouped, desired: { ...grouped.desired, vars: desired.vars } };
    const missing = missingFrom(cluster, found);
    const passwords = extraVars.filter((name) => name.endsWith('_password'));
    const isListed = (name: string): boolean => cluster.desired.hosts.some((host) => host.name === name);
    return {
      inventory: inventoryText({ cluster, connections: fleet.connections, missing, passwords }),
      missing,
      strangers: hostRows(found.cluster).flatMap(({ name, member }) => (member || isListed(name) ? [] : [name])),
      plan: makePlan(cluster, loadPlaybook(DEFAULT_PLAYBOOK)),
    };
  });
}

function missingFrom({ rows }: Cluster, { cluster: searched, failures }: Neighbourhood): Missing[] {
  const members = unique(
    rows.map(({ host, member, verdict }) => (host || verdict === 'temporary' ? undefined : member)),
  );
  return members.map((member) => {
    const row = hostRows(searched).find((each) => each.member?.id === member.id);
    const message = row ? `${row.name} ${row.detail}` : 'the host at its address is another member, or none';
    const fix =
      'If it has moved, name its new host to quorate discover too. If its host runs two etcds, set etcd_unit.';
    return { member, ...(failures.get(member.id) ?? { message, fix }) };
  });
}
