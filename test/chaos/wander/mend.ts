// Does what quorate's output says, until the cluster is healthy.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Advice, adviceIn, commandsIn } from '../../e2e/advice.js';
import type { Host } from '../../lab/index.js';
import type { Walk } from './walk.js';

const PATIENCE_MS = 180_000;
/** Advice may rightly be to wait and run again, so a command is a circle only after this many tries. */
const TRIES = 3;
const MOST_RUNS = 30;
/** Before a command is tried again: about one election. */
const BREATHER_MS = 2000;

/** What an operator does by hand, on a host that the advice names. Each says whether it changed anything. */
const BY_HAND: { when: RegExp; does: string; act(walk: Walk, host: Host): Promise<boolean> | boolean }[] = [
  {
    when: /force.new.cluster/i,
    does: 'drop force-new-cluster on',
    act: ({ world }, host) => world.dropForceSetting(host),
  },
  {
    when: /bring .*back|host is up|restore SSH|comes back/i,
    does: 'power on',
    act: ({ world }, host) => !host.pid && world.powerOn(host).then(() => true),
  },
  {
    when: /out of (the inventory|\[\w+\])|check the address/i,
    does: 'unlist',
    act: ({ world }, host) => host === world.neighbour && world.groups.delete(host),
  },
  {
    when: /(add its host to|put it back under) \[etcd\]/i,
    does: 'list',
    act: ({ world }, host) => host !== world.neighbour && !world.groups.has(host) && !!world.groups.set(host, 'etcd'),
  },
  {
    when: /(set|correct) etcd_cluster_id/i,
    does: 'set etcd_cluster_id, for',
    act({ world, judge }) {
      const was = world.pinnedId;
      world.pinnedId = judge.clusterId;
      return was !== world.pinnedId;
    },
  },
  {
    when: /move (its|that|the) (data|copy)[^.]* away/i,
    does: 'move the data away on',
    act: ({ world }, host) => host !== world.neighbour && world.removeData(host),
  },
];

/** The hosts in the fix; or else the one that the problem is about; or else any that it mentions. */
function hostsIn({ world }: Walk, { problem, fix }: Advice): Host[] {
  const named = (text: string) => world.lab.hosts.filter(({ name, ip }) => text.includes(name) || text.includes(ip));
  const subject = /^(Voter )?etcd-\d/.exec(problem)?.[0] ?? '';
  return [fix, subject, problem].map(named).find((hosts) => hosts.length > 0) ?? world.lab.hosts;
}

/** Does the first thing asked for that changes anything, and says what that was. */
async function actByHand(walk: Walk, advice: Advice[]): Promise<string | undefined> {
  for (const { when, does, act } of BY_HAND) {
    const done: string[] = [];
    for (const each of advice.filter(({ fix }) => when.test(fix))) {
      for (const host of hostsIn(walk, each)) if (await act(walk, host)) done.push(host.name);
    }
    if (done.length > 0) return `${does} ${done.join(', ')}`;
  }
  return undefined;
}

/** Gives what was done, in order. Throws if the advice goes in a circle, or ends in a cluster that is not healthy. */
export async function mend(walk: Walk): Promise<string[]> {
  const { world, judge, operator } = walk;
  const done: string[] = [];
  let tried: string[] = [];
  const tries = (command: string[]) => tried.filter((each) => each === command.join(' ')).length;
  const filledIn = (command: string[]) => command.map((arg) => arg.replace('=FILE', `=${world.snapshot}`));
  await world.heal();

  for (let command: string[] = []; ; ) {
    if (done.length > MOST_RUNS) throw new Error(`The advice has no end: ${done.join('; ')}`);
    if (tries(command) > 0) await sleep(BREATHER_MS);
    tried.push(command.join(' '));
    const applied = await operator.apply(command, PATIENCE_MS);
    done.push(`${['apply', ...command].join(' ')} (${applied.code})`);
    await judge.look();
    const { code, output } = applied.code === 0 ? await operator.status() : applied;
    // A restore or a single replacement leaves the rest of the inventory's wishes to a plain apply.
    if (code === 0 && command.every((arg, i) => [arg, command[i - 1]].includes('--allow'))) break;

    const advice = adviceIn(output);
    const byHand = code === 0 ? undefined : await actByHand(walk, advice);
    if (byHand) {
      done.push(byHand);
      tried = [];
    }
    if (byHand || code === 0) {
      command = [];
      continue;
    }
    const last = command;
    [command] = advice
      .flatMap(({ fix }) => commandsIn(fix, last).map(filledIn))
      .filter((each) => tries(each) < TRIES && !each.join().includes('=HOST'))
      .sort((a, b) => tries(a) - tries(b));
    if (!command) throw new Error(`The advice goes in a circle, or names nothing to do: ${done.join('; ')}`);
  }

  // A member under [broken_etcd] stays if it turns out to work.
  await judge.look();
  const stayed = world.listed('broken_etcd').filter((host) => judge.voters.includes(host));
  await world.cluster.assertHealthy([...world.wanted, ...stayed]);
  await judge.look();
  world.pinnedId = undefined;
  return done;
}
