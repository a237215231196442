// Patroni on a host that is rebooted. While paused, it would neither start PostgreSQL after the boot nor fail over.

import { mayRunPrimary, type PatroniCluster, patroniClusters } from '../../model/cluster/patroni.js';
import type { PatroniAddress } from '../../model/facts/patroni.js';
import { blocker } from '../../model/plan.js';
import { awaitPostgres } from '../../steps/await-postgres.js';
import type { Draft } from '../draft.js';
import { isOwnPause, resumeOwnPauses } from '../patroni-pause/index.js';

const REASON = 'before the next host goes';

function patroniOn({ cluster }: Draft, host: string): PatroniCluster[] {
  return patroniClusters(cluster).filter(({ nodes }) => nodes.some((node) => node.host === host));
}

/** Gives the nodes on the host that are known to run PostgreSQL. */
export function beforeReboot(draft: Draft, host: string): PatroniAddress[] {
  const here = patroniOn(draft, host);
  for (const patroni of here) {
    const { scope, paused } = patroni;
    if (paused && !isOwnPause(draft.cluster, scope)) {
      const message = `Someone has paused Patroni cluster ${scope}, so it would not start PostgreSQL there after a reboot`;
      const fix = 'Run `patronictl resume` first. quorate pauses it for as long as that helps.';
      draft.report(blocker('patroni-paused', host, message, fix));
    }
    if (mayRunPrimary(patroni, host)) resumeOwnPauses(draft, [scope]);
  }
  return here
    .flatMap(({ nodes }) => nodes)
    .flatMap((node) => (node.host === host && node.state?.postgresRuns ? [{ host, client: node.client }] : []));
}

export function afterReboot(draft: Draft, host: string, running: PatroniAddress[]): void {
  resumeOwnPauses(
    draft,
    patroniOn(draft, host).map(({ scope }) => scope),
  );
  for (const node of running) draft.add(awaitPostgres, node, REASON);
}

/** A run that was killed during a reboot has left Patroni paused, and PostgreSQL down on that host. */
export function startPostgresLeftDown(draft: Draft): void {
  for (const { scope, nodes } of patroniClusters(draft.cluster)) {
    const down = nodes.filter(({ state }) => state && !state.postgresRuns);
    if (down.length === 0 || !isOwnPause(draft.cluster, scope)) continue;
    resumeOwnPauses(draft, [scope]);
    for (const { host, client } of down) draft.add(awaitPostgres, { host, client }, REASON);
  }
}
