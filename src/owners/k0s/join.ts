import { alarmFindings } from '../../model/checks/alarms.js';
import { everyVoterUp, withinReach } from '../../model/checks/health.js';
import { verdictsThatStop } from '../../model/checks/verdicts.js';
import { freshAddress } from '../../model/cluster/address.js';
import { hostRows, rowOf } from '../../model/cluster/cluster.js';
import { present } from '../../model/facts/facts.js';
import { PEER_PORT } from '../../model/facts/settings.js';
import { formatUrl, hostOf } from '../../model/facts/urls.js';
import { blocker } from '../../model/plan.js';
import { UNIT } from '../../platforms/members/k0s.js';
import type { Draft, Scope } from '../../procedures/draft.js';
import { clearHost } from '../../procedures/remove/clear-host.js';
import { rowToReplace } from '../../procedures/remove/replace.js';
import { wayToJoin } from './installation.js';
import { awaitController, installController, startWithToken } from './join-steps.js';
import { leave, mayAsk } from './members.js';
import { k0sRows } from './objects.js';
import { detailsOf } from './setup.js';
import { giveToken, voidToken } from './token-steps.js';

const INSTALL_SECONDS = 3600;

/** Joins hosts one at a time, each by the operator's own installer. */
export function joinControllers(draft: Draft, { hosts }: Scope): void {
  const rows = hostRows(draft.cluster).filter((row) => row.host.wanted && hosts.includes(row.name));
  for (const { name, machine, member } of rows.filter((row) => row.verdict === 'joining')) {
    const fix = `Start ${UNIT} there. Or give the join up, on another controller: k0s etcd leave --peer-address ${hostOf(member?.peerUrls[0] ?? '')}`;
    if (!machine.etcd?.running)
      draft.report(blocker('controller-member', name, 'k0s has added its member, which does not run', fix));
    else if (mayAsk(draft)) draft.add(awaitController, { host: name }, 'its join is under way');
  }
  for (const { name, machine, member, verdict, host } of rows) {
    if (!member && !host.vars.etcd_maintenance) draft.report(...withinReach(machine));
    if (verdict === 'new' || verdict === 'stale') install(draft, name);
  }
}

/** Once for a join. A replacement does it first, so that a token that cannot be had costs no member. */
export function ensureToken(draft: Draft, host: string): void {
  const { tokenFile: path } = wayToJoin(draft.cluster, rowOf(draft.cluster, host));
  if (path && !detailsOf(draft.cluster.facts).tokens.includes(host))
    draft.add(giveToken, { host, path }, 'a token that is on the host may be void');
}

function install(draft: Draft, name: string): void {
  const { cluster } = draft;
  const row = rowOf(cluster, name);
  const { by, tokenFile, findings } = wayToJoin(cluster, row);
  draft.report(...findings);
  if (draft.report(...everyVoterUp(cluster, 'etcd refuses a join meanwhile'), ...alarmFindings(cluster))) return;
  const like = k0sRows(cluster).find((each) => each.up && !each.member?.learner);
  if (!mayAsk(draft) || !by || !like) return;

  const reason = row.verdict === 'stale' ? row.detail : 'it is wanted, and is not a member';
  ensureToken(draft, name);
  // k0s joins only if it finds no database.
  clearHost(draft, name, reason);
  const address = freshAddress(row.host, row.machine, like.member?.peerUrls.map(hostOf) ?? []) ?? name;
  const joiner = {
    host: name,
    like: like.name,
    peerUrl: formatUrl({ scheme: 'https', host: address, port: PEER_PORT }),
  };
  if ('run' in by) draft.add(installController, { ...joiner, ...by, timeout: INSTALL_SECONDS }, reason);
  else draft.add(startWithToken, { ...joiner, ...by, tokenFile: present(tokenFile, 'token file') }, reason);
  draft.add(awaitController, { host: name }, reason);
  if (tokenFile) draft.add(voidToken, { host: name, path: tokenFile }, 'it has served its purpose');
}

/** Unlike elsewhere, it does not lift the verdict `unknown`. */
export function replace(draft: Draft): void {
  const row = rowToReplace(draft.cluster);
  if (draft.report(...verdictsThatStop(draft.cluster), ...withinReach(row.machine)) || row.verdict === 'joining')
    return;
  const reason = 'the playbook asks to replace it';
  if (mayAsk(draft)) ensureToken(draft, row.name);
  if (leave(draft, row, reason)) clearHost(draft, row.name, reason);
}
