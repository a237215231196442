import { withinReach } from '../../model/checks/health.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import type { Verdict } from '../../model/cluster/verdict.js';
import { blocker, type Finding } from '../../model/plan.js';
import { knowsFiles } from '../../steps/support/turn.js';

export interface Job {
  run?: string;
  reboot: boolean;
}

/** A word that takes a host down, where a command begins. What this misses is looked for after each command. */
const SHUTS_DOWN =
  /(?:^|[;&|({\n]|\b(?:then|else|do|sudo|nohup|exec|systemctl(?: +-\S+)*) ) *(?:\/[\w/]*\/)?(reboot|shutdown|poweroff|halt)(?![\w./=-])/;

/** Members that are down with these verdicts start again on their own data. */
const ONLY_DOWN: Verdict[] = ['stopped', 'unresponsive'];

export function objectionsToJob(cluster: Cluster, { run, reboot }: Job, members: HostRow[]): Finding[] {
  if (run === undefined && !reboot) {
    const fix = `Give one, as in: quorate apply rolling -e 'run="apt-get -y upgrade"'`;
    return [blocker('rolling-command', null, 'rolling needs a command to run on each host', fix)];
  }
  const word = SHUTS_DOWN.exec(run ?? '')?.[1];
  if (word) {
    const message = `The command has \`${word}\` in it, and its host could go down after the next host's turn had begun`;
    const fix = `Take that out, and let quorate reboot each host after the rest: quorate apply reboot -e 'run="..."'`;
    return [blocker('rolling-command', null, message, fix)];
  }
  if (cluster.facts.controller?.hostless) {
    const message = "quorate reaches these members through their operator, and has no shell on the members' hosts";
    const fix = 'Change and reboot the nodes through the Machine Config Operator, which keeps quorum.';
    return [blocker('owned-elsewhere', null, message, fix)];
  }
  if (members.length > 0) return [];
  const fix = cluster.desired.limit ? 'Name a host that `quorate status` lists.' : 'See what is there: quorate status';
  return [blocker('no-host-matches', null, 'None of the chosen hosts has a member', fix)];
}

export function objectionsToHost(cluster: Cluster, row: HostRow, { reboot }: Job): Finding[] {
  const { name, machine, member, verdict, detail, up } = row;
  const spare = `Or leave it out: --limit '!${name}'`;
  if (machine.unreachable) return withinReach(machine).map((each) => ({ ...each, fix: `${each.fix}\n    ${spare}` }));
  if (!machine.etcd || member?.learner || verdict === 'moved' || !(up || ONLY_DOWN.includes(verdict))) {
    const message = `Its member is ${verdict}${detail && ` (${detail})`}, so it might not come back`;
    return [blocker('verdict', name, message, `Mend it first: quorate apply\n    ${spare}`)];
  }
  if (!reboot || knowsFiles(cluster, name)) return [];
  const message = 'Another tool starts its member, so quorate cannot show that it would start after a reboot';
  const fix = 'Reboot one host at a time yourself, and go on to the next only once `quorate status` exits 0.';
  return [blocker('owned-elsewhere', name, message, fix)];
}
