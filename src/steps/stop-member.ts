import { isOurEtcd, notOurs } from '../model/cluster/ownership.js';
import { etcdOn, hostFacts, type Installation } from '../model/facts/facts.js';
import { takeDown } from '../model/simulate/members.js';
import { ETCD } from '../model/tls/daemons.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import type { StepKind } from './step.js';
import { settleOwed } from './support/journal.js';

export function stopScript(etcd: Installation): string {
  const platform = memberPlatform(etcd);
  return `{ ${platform.disable(etcd)}\n} || exit\n{ ${platform.stop(etcd)}\n} || exit\n${settleOwed(ETCD)}`;
}

export const STOP_MS = 90_000;

/** Stops and disables a host's etcd. */
export const stopMember: StepKind<{ host: string }> = {
  kind: 'stop-member',
  sign: '-',
  describe: ({ host }, { facts }) => `stop and disable ${hostFacts(facts, host).etcd?.service}`,

  objections: ({ host }, before) => (isOurEtcd(before, host) ? [] : [notOurs(host, 'etcd')]),

  simulate({ host }, facts, before) {
    etcdOn(facts, host).enabled = false;
    takeDown(facts, before, host);
  },

  async run({ host }, { before, fleet }) {
    const etcd = etcdOn(before.facts, host);
    await must(await fleet.shell(host), `stop ${etcd.service}`, stopScript(etcd), { timeoutMs: STOP_MS });
    fleet.hangUp(host);
  },
};
