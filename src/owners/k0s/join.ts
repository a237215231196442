import type { Draft, Role } from '../../../roles/role.js';
import { everyVoterUp, noAlarms, withinReach } from '../../model/checks/health.js';
import { freshAddress } from '../../model/cluster/address.js';
import { hostRows, rowOf, tally } from '../../model/cluster/cluster.js';
import { formatUrl, hostOf } from '../../model/facts/urls.js';
import { compareVersions } from '../../model/facts/version.js';
import { blocker } from '../../model/plan.js';
import { UNIT } from '../../platforms/members/k0s.js';
import { clearHost } from '../../procedures/remove/remove.js';
import { awaitController, installController } from './join-steps.js';
import { mayAsk } from './members.js';
import { k0sRows } from './objects.js';

const INSTALL_SECONDS = 3600;

/** Earlier releases add a voter straight away. */
function addsLearners(version = '0.0.0'): boolean {
  return compareVersions(version, version.startsWith('1.35.') ? '1.35.5' : '1.36.1') >= 0;
}

/** Joins hosts one at a time, each by the operator's own installer. */
export const join: Role['plan'] = (draft, { hosts }) => {
  const rows = hostRows(draft.cluster).filter((row) => row.host.wanted && hosts.includes(row.name));
  for (const { name, site, member } of rows.filter((row) => row.verdict === 'joining')) {
    const fix = `Start ${UNIT} there. Or give the join up, on another controller: k0s etcd leave --peer-address ${hostOf(member?.peerUrls[0] ?? '')}`;
    if (!site.etcd?.running) draft.report(blocker(name, 'k0s has added its member, which does not run', fix));
    else if (mayAsk(draft)) draft.add(awaitController, { host: name }, 'its join is under way');
  }
  for (const { name, site, member, verdict, host } of rows) {
    if (!member && !host.vars.etcd_maintenance) draft.report(...withinReach(site));
    if (verdict === 'new' || verdict === 'stale') install(draft, name);
  }
};

function install(draft: Draft, name: string): void {
  const { cluster } = draft;
  const { host, site, verdict, detail } = rowOf(cluster, name);
  const { k0s_install_command: run, k0s_install_on: on = 'host' } = host.vars;
  const fix = `Set k0s_install_command to a command that installs and starts ${name} as a controller, with a join token.`;
  if (!run) draft.report(blocker(name, 'k0s joins a controller by its own installer, and none is given', fix));
  if (draft.report(...everyVoterUp(cluster, 'etcd refuses a join meanwhile'), ...noAlarms(cluster))) return;
  const like = k0sRows(cluster).find((row) => row.up && !row.member?.learner);
  if (!mayAsk(draft) || !run || !like) return;

  const { voters } = tally(cluster);
  const { version } = (cluster.facts.controller?.details ?? {}) as { version?: string };
  if (voters === 1 && !addsLearners(version)) {
    const message = `k0s ${version} adds it as a voter, so writes wait until it has started`;
    draft.risk(
      'downtime',
      name,
      message,
      'From 1.35.5 and 1.36.1 on, k0s adds a learner. Upgrading first avoids that.',
    );
  }
  const reason = verdict === 'stale' ? detail : 'it is wanted, and is not a member';
  // k0s joins only if it finds no database.
  clearHost(draft, name, reason);
  const address = freshAddress(host, site, like.member?.peerUrls.map(hostOf) ?? []) ?? name;
  const peerUrl = formatUrl({ scheme: 'https', host: address, port: 2380 });
  draft.add(installController, { host: name, run, on, timeout: INSTALL_SECONDS, like: like.name, peerUrl }, reason);
  draft.add(awaitController, { host: name }, reason);
}
