import type { Cluster, HostRow } from '../model/cluster/cluster.js';
import { rowOf } from '../model/cluster/cluster.js';
import { holdsDataOf } from '../model/cluster/data.js';
import { isOurEtcd, notOurs } from '../model/cluster/ownership.js';
import { etcdOn, hostFacts, type Installation } from '../model/facts/facts.js';
import { takeDown } from '../model/simulate/members.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { settleOwed } from './support/journal.js';
import type { Undo } from './support/undo.js';

export function stopScript(etcd: Installation): string {
  const platform = memberPlatform(etcd);
  return `{ ${platform.disable(etcd)}\n} || exit\n{ ${platform.stop(etcd)}\n} || exit\n${settleOwed(etcd)}`;
}

export const STOP_MS = 90_000;

interface StopMember {
  host: string;
  /** It begins the staging of a joiner, so a failed rehearsal takes it back. */
  staging?: boolean;
}

/** Stops and disables a host's etcd. */
export const stopMember: StepKind<StopMember> = {
  kind: 'stop-member',
  sign: '-',
  describe: ({ host }, { facts }) => `stop and disable ${hostFacts(facts, host).etcd?.service}`,

  objections: ({ host }, before) => (isOurEtcd(before, host) ? [] : [notOurs(host, 'etcd')]),

  simulate({ host }, facts, before) {
    etcdOn(facts, host).enabled = false;
    takeDown(facts, before, host);
  },

  async run({ host, staging }, { before, fleet, journal }) {
    const etcd = etcdOn(before.facts, host);
    if (staging) noteHowToStart(journal.undo, rowOf(before, host), etcd, before);
    await must(await fleet.shell(host), `stop ${etcd.service}`, stopScript(etcd), { timeoutMs: STOP_MS });
    fleet.hangUp(host);
  },
};

function noteHowToStart(undo: Undo, { name, machine, member }: HostRow, etcd: Installation, { facts }: Cluster): void {
  undo.open(name);
  if (member && !holdsDataOf(facts, machine, member))
    undo.except(`${etcd.service} stays stopped and disabled, as it could start empty under its old ID`);
  else if (etcd.platform === 'systemd' && !etcd.running)
    undo.add(name, sh`systemctl enable --quiet -- ${etcd.service}`);
  // A platform enables a service as it starts it, unless it is told that this is done.
  else undo.add(name, memberPlatform(etcd).start({ ...etcd, enabled: !etcd.enabled }));
}
