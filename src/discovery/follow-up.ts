import { isIP } from 'node:net';
import { blueprintFor } from '../model/cluster/blueprint.js';
import { type Cluster, hostRows } from '../model/cluster/cluster.js';
import { hostNames } from '../model/cluster/endpoints.js';
import type { DesiredHost } from '../model/facts/desired.js';
import type { HostFacts } from '../model/facts/facts.js';
import { dataDirOf, trustFilesOf } from '../model/facts/settings.js';
import { canonicalHost, hostOf, isSpecific } from '../model/facts/urls.js';
import { clientDaemons } from '../model/tls/daemons.js';
import { filesKeptEverywhere } from '../model/tls/kubespray.js';
import { unique } from '../model/words.js';
import { FIREWALL_SURVEY, firewallIn } from '../platforms/firewalls/index.js';
import { memberPlatform } from '../platforms/index.js';
import { logTail } from '../platforms/mask.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import { diskSurvey } from './disks.js';
import { helperSurvey } from './helpers.js';
import { programSurvey, readResources } from './host.js';
import { readStoredState } from './stored.js';

/** What can be asked of a host only once the others are known. A healthy member seldom needs any. */
export async function followUp(survey: Survey, cluster: Cluster, host: DesiredHost, machine: HostFacts): Promise<void> {
  const row = hostRows(cluster).find((each) => each.name === host.name);
  const scripts: string[] = [];

  const blueprint = row && host.wanted && row.verdict !== 'healthy' ? blueprintFor(cluster, row) : undefined;
  if (blueprint) {
    const { layout, settings, needs } = blueprint;
    scripts.push(
      machine.disks[dataDirOf(settings)] ? '' : diskSurvey(settings, false),
      layout.binary && !(layout.binary in machine.programs) ? programSurvey(layout.binary) : '',
      helperSurvey(layout.binary),
      survey.unread(filesKeptEverywhere(cluster)),
      survey.unread([...trustFilesOf(settings), ...needs.flatMap((need) => [need.cert, need.key])]),
    );
  }
  // Any member may be asked to join again, with any other as its model.
  const needed = host.wanted ? unique(cluster.facts.hosts.flatMap((each) => each.etcd?.needs ?? [])) : [];
  scripts.push(...needed.map((path) => sh`[ ! -e ${path} ] || say path ${path}`));
  if (machine.etcd?.binary && !(machine.etcd.binary in machine.programs))
    scripts.push(programSurvey(machine.etcd.binary));
  if (machine.etcd && row?.member && !row.up)
    scripts.push(`say log; ${memberPlatform(machine.etcd).log(machine.etcd)}`);

  // A master that is yet to be installed will be like the others.
  const clients = host.newMaster ? unique(clientDaemons(cluster).map((daemon) => daemon.client)) : machine.clients;
  scripts.push(survey.unread(unique(clients.flatMap((client) => [client.caFile, client.certFile, client.keyFile]))));
  const used = clients
    .flatMap((client) => client.endpoints.map(hostOf))
    .filter((name) => !isIP(name) && isSpecific(name));
  if (used.length > 0) {
    const lookups = unique([...used, ...hostRows(cluster).flatMap(hostNames)]).map(
      (name) => sh`timeout 2 getent ahosts -- ${name} | while read -r ip rest; do echo ${name} "$ip"; done &`,
    );
    scripts.push(`say resolves\n${lookups.join('\n')}\nwait`);
  }

  // Any member may be the model of a joiner.
  const hasJoiner = hostRows(cluster, 'new', 'stale', 'wiped', 'joining').length > 0;
  if (row && hasJoiner) scripts.push(FIREWALL_SURVEY);

  await survey.ask(...scripts);
  machine.firewall = firewallIn(survey);
  const known = Object.keys(machine.disks);
  readResources(survey, machine);
  // A host that has lost its unit may still have data, where the other members keep theirs.
  if (Object.entries(machine.disks).some(([dir, disk]) => disk.memberId && !known.includes(dir)))
    await readStoredState(survey, cluster.facts, machine);
  if (machine.etcd && survey.all('log').length > 0) machine.etcd.log = logTail(survey.text('log'));
  for (const [, name = '', ip = ''] of survey.text('resolves').matchAll(/^(\S+) (\S+)$/gm)) {
    machine.resolves[name] = unique([...(machine.resolves[name] ?? []), canonicalHost(ip)]).sort();
  }
}
