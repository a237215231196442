import { type Cluster, hostRows } from '../model/cluster/cluster.js';
import { dataOf } from '../model/cluster/data.js';
import type { DesiredHost } from '../model/facts/desired.js';
import type { HostFacts } from '../model/facts/facts.js';
import { BINARY_PATHS, FRESH_DATA_DIR } from '../model/facts/fresh-layout.js';
import { dataDirOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';
import { diskSurvey } from './disks.js';
import { programSurvey } from './host.js';

/** What a bootstrap, a restore or a forced cluster needs to know of a host. With quorum, it is all known already. */
export async function surveyForRebuild(
  survey: Survey,
  cluster: Cluster,
  host: DesiredHost,
  machine: HostFacts,
): Promise<void> {
  if (cluster.quorum && !hostRows(cluster).every((row) => !row.member || dataOf(cluster.facts, row.machine)?.content))
    return;
  if (!host.wanted) return;
  // With no member to model them on, any host's layout, or quorate's own, may become that of the others.
  const layouts = unique(cluster.facts.hosts.map((each) => each.etcd));
  const binaries = unique([...BINARY_PATHS, ...layouts.map((etcd) => etcd.binary)]);
  const fresh = { 'data-dir': host.vars.etcd_data_dir ?? FRESH_DATA_DIR };
  const places = new Map([fresh, ...layouts.map((etcd) => etcd.settings)].map((each) => [dataDirOf(each), each]));
  await survey.ask(
    ...binaries.filter((path) => !(path in machine.programs)).map(programSurvey),
    ...[...places].flatMap(([dir, settings]) => (machine.disks[dir] ? [] : [diskSurvey(settings, false)])),
  );
}
