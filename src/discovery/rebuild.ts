import { type Cluster, hostRows } from '../model/cluster/cluster.js';
import { dataOf } from '../model/cluster/data.js';
import type { DesiredHost } from '../model/facts/desired.js';
import type { HostFacts } from '../model/facts/facts.js';
import { BINARY_PATHS, FRESH_DATA_DIR } from '../model/facts/fresh-layout.js';
import { databaseOf, dataDirOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import { diskSurvey } from './disks.js';
import { programSurvey } from './host.js';

const INDEX_KEY = 'consistent_index';

/** What a bootstrap, a restore or a forced cluster needs to know of a host. With quorum, it is all known already. */
export async function surveyForRebuild(
  survey: Survey,
  cluster: Cluster,
  host: DesiredHost,
  site: HostFacts,
): Promise<void> {
  if (cluster.quorum && !hostRows(cluster).every((row) => !row.member || dataOf(cluster.facts, row.site)?.content))
    return;
  if (!host.wanted) return;
  // With no member to model them on, any host's layout, or quorate's own, may become that of the others.
  const layouts = unique(cluster.facts.hosts.map((each) => each.etcd));
  const binaries = unique([...BINARY_PATHS, ...layouts.map((etcd) => etcd.binary)]);
  const dirs = unique([host.vars.etcd_data_dir ?? FRESH_DATA_DIR, ...layouts.map((etcd) => dataDirOf(etcd.settings))]);
  const silent = site.etcd && !cluster.facts.answers.some((answer) => answer.host === site.name);
  await survey.ask(
    ...binaries.filter((path) => !(path in site.programs)).map(programSurvey),
    ...dirs.filter((dir) => !site.disks[dir]).map((dir) => diskSurvey({ 'data-dir': dir }, false)),
    silent ? rootPageSurvey(databaseOf(site.etcd?.settings ?? {})) : '',
  );
  site.appliedIndex = appliedIndexIn(Buffer.from(survey.text('root-page'), 'base64'));
}

/** The database has two meta pages, and the later one names the root page. */
function rootPageSurvey(db: string): string {
  return sh`db=${db}
number() { od -An -t "u$2" -j "$1" -N "$2" -- "$db" | tr -d ' '; }
if [ -s "$db" ]; then
  page=$(number 24 4) meta=0
  [ "$(number 64 8)" -ge "$(number $((page + 64)) 8)" ] || meta=$page
  say root-page; dd if="$db" bs="$page" skip="$(number $((meta + 32)) 8)" count=1 | base64
fi`;
}

/** etcd's `meta` bucket is small enough to lie inside the root page, where a value follows its key. */
export function appliedIndexIn(rootPage: Buffer): number | undefined {
  const at = rootPage.indexOf(INDEX_KEY) + INDEX_KEY.length;
  return at < INDEX_KEY.length || at + 8 > rootPage.length ? undefined : Number(rootPage.readBigUInt64BE(at));
}
