import { alarmFindings } from '../../model/checks/alarms.js';
import { everyVoterUp, withinReach } from '../../model/checks/health.js';
import { freshAddress } from '../../model/cluster/address.js';
import { hostRows, rowOf } from '../../model/cluster/cluster.js';
import { PEER_PORT } from '../../model/facts/settings.js';
import { formatUrl, hostOf } from '../../model/facts/urls.js';
import { blocker } from '../../model/plan.js';
import { UNIT } from '../../platforms/members/k0s.js';
import type { Draft, Scope } from '../../procedures/draft.js';
import { clearHost } from '../../procedures/remove/clear-host.js';
import { awaitController, installController } from './join-steps.js';
import { mayAsk } from './members.js';
import { k0sRows } from './objects.js';

const INSTALL_SECONDS = 3600;

/** Joins hosts one at a time, each by the operator's own installer. */
export function joinControllers(draft: Draft, { hosts }: Scope): void {
  const rows = hostRows(draft.cluster).filter((row) => row.host.wanted && hosts.includes(row.name));
  for (const { name, machine, member } of rows.filter((row) => row.verdict === 'joining')) {
    const fix = `Start ${UNIT} there. Or give the join up, on another controller: k0s etcd leave --peer-address ${hostOf(member?.peerUrls[0] ?? '')}`;
    if (!machine.etcd?.running) draft.report(blocker(name, 'k0s has added its member, which does not run', fix));
    else if (mayAsk(draft)) draft.add(awaitController, { host: name }, 'its join is under way');
  }
  for (const { name, machine, member, verdict, host } of rows) {
    if (!member && !host.vars.etcd_maintenance) draft.report(...withinReach(machine));
    if (verdict === 'new' || verdict === 'stale') install(draft, name);
  }
}

function install(draft: Draft, name: string): void {
  const { cluster } = draft;
  const { host, machine, verdict, detail } = rowOf(cluster, name);
  const { k0s_install_command: run, k0s_install_on: on = 'host' } = host.vars;
  const fix = `Set k0s_install_command to a command that installs and starts ${name} as a controller, with a join token.`;
  if (!run) draft.report(blocker(name, 'k0s joins a controller by its own installer, and none is given', fix));
  if (draft.report(...everyVoterUp(cluster, 'etcd refuses a join meanwhile'), ...alarmFindings(cluster))) return;
  const like = k0sRows(cluster).find((row) => row.up && !row.member?.learner);
  if (!mayAsk(draft) || !run || !like) return;

  const reason = verdict === 'stale' ? detail : 'it is wanted, and is not a member';
  // k0s joins only if it finds no database.
  clearHost(draft, name, reason);
  const address = freshAddress(host, machine, like.member?.peerUrls.map(hostOf) ?? []) ?? name;
  const peerUrl = formatUrl({ scheme: 'https', host: address, port: PEER_PORT });
  draft.add(installController, { host: name, run, on, timeout: INSTALL_SECONDS, like: like.name, peerUrl }, reason);
  draft.add(awaitController, { host: name }, reason);
}
