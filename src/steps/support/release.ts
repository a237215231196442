// What the steps share that move a member to another release.
import { posix } from 'node:path';
import { V2_KEYS_FIX, v2KeysMessage } from '../../model/checks/release-path.js';
import { rowOf } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { etcdOn } from '../../model/facts/facts.js';
import type { Stores } from '../../model/facts/stores.js';
import { minorAfter, minorOf, minorsAhead } from '../../model/facts/version.js';
import { seriesOf } from '../../model/releases/lookup.js';
import { cannotReplay, installedOn, skipsV2Check } from '../../model/releases/state.js';
import { ETCD } from '../../model/tls/daemons.js';
import { Survey } from '../../platforms/survey.js';
import { v2StoreIn, v2Survey } from '../../platforms/v2-store.js';
import { flush } from '../../remote/flush.js';
import { quote, sh } from '../../remote/quote.js';
import type { Live } from '../step.js';
import { awaitVersion } from './cluster-version.js';

/** etcd comes last, so that a host which has the new etcd has its tools too. */
export const PROGRAMS = ['etcdutl', 'etcdctl', ETCD];

/** Where a program of a release goes, for an etcd at `binary`. */
export function programPath(binary: string, program: string): string {
  return program === ETCD ? binary : `${posix.dirname(binary)}/${program}`;
}

/** The copy that stays of a program that was replaced. */
export function keptPath(path: string, label: string): string {
  return `${path}.quorate-${label}`;
}

/** A script that makes `to` another name of `from`, or else a copy. */
export function duplicate(from: string, to: string): string {
  return sh`rm -f ${to}; cp -a -l ${from} ${to} || cp -a ${from} ${to}`;
}

export async function readV2Store({ fleet, before }: Live, host: string): Promise<Stores> {
  const survey = new Survey(await fleet.shell(host));
  await survey.ask(v2Survey(etcdOn(before.facts, host).settings));
  return v2StoreIn(survey);
}

/** Shows that a member which serves could start on `version` now. A rehearsal cannot, as its copy has no data. */
export async function proveDataFits(live: Live, host: string, version: string): Promise<void> {
  const { before } = live;
  const row = before.rows.find(({ name, up }) => name === host && up);
  const ahead = row?.answer ? minorsAhead(version, row.answer.version) : 0;
  if (!row || ahead === 0) return;
  if (ahead < 0) return awaitVersion(live, before, [row], minorOf(version), (each) => minorsAhead(each, version) <= 0);
  // The upgrade before this one may have ended only seconds ago.
  await awaitVersion(live, before, [row], minorAfter(version, -1), (each) => minorsAhead(version, each) <= 1);
  const series = seriesOf(version);
  if (!series?.cannotReplay) return;
  const stores = await readV2Store(live, host);
  if (series.refusesV2Keys && stores.v2Keys.length > 0 && !skipsV2Check(etcdOn(before.facts, host)))
    throw new QuorateError(`${host}: ${v2KeysMessage(stores.v2Keys, version)}`, V2_KEYS_FIX);
  if (cannotReplay(version, stores))
    throw new QuorateError(
      `${host}: its log holds v2 requests, which etcd ${minorOf(version)} cannot replay`,
      'Plan again: that plan has the member write a raft snapshot first.',
    );
}

/**
 * Before a restart onto another release, lets the journal return to all the programs of the one that runs. It goes by
 * the copies on the host, so the run that installed the release need not be this one.
 */
export function keepWayBack({ before, journal }: Live, host: string): void {
  const { machine, answer } = rowOf(before, host);
  const binary = machine.etcd?.binary;
  if (!binary || !answer || installedOn(machine) === answer.version) return;
  const returns = PROGRAMS.map((program) => {
    const path = programPath(binary, program);
    const [kept, staged] = [keptPath(path, answer.version), `${path}.quorate-new`];
    return `${sh`if [ -e ${kept} ]; then `}${duplicate(kept, staged)}; ${sh`[ ${staged} -ef ${path} ] || mv -f ${staged} ${path}; rm -f ${staged}; else rm -f ${path}; fi`}`;
  });
  journal.onRollBack(host, ETCD, {
    what: `the programs to etcd ${answer.version}`,
    possible: sh`[ -e ${keptPath(binary, answer.version)} ]`,
    script: ['set -e', ...returns, flush(quote(posix.dirname(binary)))].join('\n'),
  });
}
