// What is asked of a host only because the inventory declares its settings or its data directory.

import type { Cluster } from '../model/cluster/cluster.js';
import type { DesiredHost } from '../model/facts/desired.js';
import type { HostFacts, Installation } from '../model/facts/facts.js';
import { dataDirOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';
import type { Shell } from '../remote/shell.js';
import { findProcess } from '../steps/support/running-etcd.js';
import { diskSurvey, disksIn, MOUNT_SURVEY } from './disks.js';

/** It has a survey of its own, as a directory that the member is only to move to must not count among its disks. */
export async function surveyDeclared(
  shell: Shell,
  cluster: Cluster,
  host: DesiredHost,
  machine: HostFacts,
): Promise<void> {
  const { etcd } = machine;
  if (!host.wanted || etcd?.uneditable) return;
  // A joiner may get this host's program, so the settings of every host count.
  const names = unique(cluster.desired.hosts.flatMap(({ vars }) => Object.keys(vars.etcd_settings ?? {})));
  const { etcd_data_dir: given, etcd_settings: settings } = host.vars;
  const wanted = given && dataDirOf({ 'data-dir': given });
  const dir = etcd && wanted !== dataDirOf(etcd.settings) ? wanted : undefined;
  const survey = new Survey(shell);
  await survey.ask(
    names.length > 0 ? flagSurvey(machine, names) : '',
    etcd && settings ? configAgeSurvey(etcd) : '',
    etcd && dir ? destinationSurvey(dataDirOf(etcd.settings), dir) : '',
  );
  machine.flags = flagsIn(survey);
  if (etcd?.startedAt && changedSince(survey, etcd.startedAt)) etcd.configFileNewer = true;
  const disk = dir && disksIn(survey)[dir];
  if (!dir || !disk) return;
  const neededBytes = Number.parseInt(survey.text('data-size'), 10) * 1024 || 0;
  machine.destination = { dir, disk, neededBytes, same: survey.all('same-place').length > 0 };
}

/** etcd's help leaves a few settings out, so it is also given each of those, after a `--version` that makes it exit. */
function flagSurvey({ etcd, programs }: HostFacts, names: string[]): string {
  const path = etcd ? etcd.binary : Object.keys(programs).find((each) => programs[each]);
  const inContainer = etcd?.running ? `${findProcess(etcd.settings)}\nprogram=/proc/$pid/exe` : undefined;
  const find = path ? sh`program=${path}` : inContainer;
  if (!find) return '';
  return `${find}
ask() { timeout 10 env -i "$program" "$@" 2>&1; }
say flags-version; ask --version
help=$(ask --help); say flags; printf '%s\\n' "$help"
for name in ${sh`${names.filter((name) => /^[a-z]/.test(name))}`}; do
  case $help in *"--$name "*) continue ;; esac
  case $(ask --version "--$name=") in *'not defined'*) ;; *) echo " --$name" ;; esac
done`;
}

function flagsIn(survey: Survey): HostFacts['flags'] {
  const version = /^etcd Version: (\S+)/m.exec(survey.text('flags-version'))?.[1];
  const names = unique([...survey.text('flags').matchAll(/^[ \t]+--([a-z][\w.-]*)/gm)].map(([, name]) => name));
  return version && names.length > 0 ? { version, names: names.sort() } : undefined;
}

/** A process does not show what it has read from a config file, so the file's age is all that there is to go by. */
function configAgeSurvey({ files, running }: Installation): string {
  const file = files.find(({ syntax }) => syntax === 'yaml');
  if (!file || !running) return '';
  // The uptime is read before the date, so that a delay between them makes the file seem older, never newer.
  return sh`say config-age; read -r up _ </proc/uptime; echo "$up $(date +%s.%N) $(stat -L -c %.3Y -- ${file.path})"`;
}

function changedSince(survey: Survey, startedAt: number): boolean {
  const [uptime = Number.NaN, now = Number.NaN, written = Number.NaN] = survey
    .text('config-age')
    .split(' ')
    .map(Number);
  return written > now - uptime + startedAt && written <= now;
}

function destinationSurvey(from: string, to: string): string {
  const compare = sh`[ ! ${from}/member -ef ${to}/member ] || say same-place
say data-size; du -sk --apparent-size -- ${from}/member/`;
  return [MOUNT_SURVEY, diskSurvey({ 'data-dir': to }, true), compare].join('\n');
}
