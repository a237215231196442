import type { DesiredHost } from '../model/facts/desired.js';
import { isEtcdHost } from '../model/facts/desired.js';
import type { HostFacts } from '../model/facts/facts.js';
import { STATE_DIR } from '../model/facts/intent.js';
import { namedUnit, namedUnitOf } from '../model/facts/named-unit.js';
import { urlsOf } from '../model/facts/settings.js';
import { parseUrl } from '../model/facts/urls.js';
import { clientDaemon, memberDaemon } from '../model/tls/daemons.js';
import { unnamedTlsFiles } from '../platforms/first-certificates.js';
import { CLIENT_PLATFORMS, MEMBER_PLATFORMS } from '../platforms/index.js';
import { Unrecognised } from '../platforms/platform.js';
import { meantUnitSurvey, PROCESS_SURVEY } from '../platforms/processes.js';
import type { Survey } from '../platforms/survey.js';
import { unitSurvey } from '../platforms/units.js';
import { sh } from '../remote/quote.js';
import { CA_DIRECTORY_SURVEY, readCaDirectory } from './ca-directory.js';
import { CALICO_SURVEY, calicoEndpointsIn } from './calico.js';
import { callerSurvey, callersIn } from './callers.js';
import { CA_SURVEY, pkiSurvey } from './certificates.js';
import { diskSurvey, disksIn, freeSpaceSurvey, MOUNT_SURVEY } from './disks.js';
import { helperSurvey, helpersIn } from './helpers.js';
import { detectMember } from './member.js';
import { addressesIn, connectedIn, listeningIn, NETWORK_SURVEY, socketSurvey } from './network.js';
import { noteOtherEtcds } from './other-etcds.js';
import { trustAgeSurvey } from './stale-trust.js';
import { STATE_SURVEY } from './state.js';

const BASICS = `say time; date +%s
say hostname; uname -n
say arch; uname -m
say boot; cat /proc/sys/kernel/random/boot_id`;

/** Two round trips: what runs on the host, and then the files that its configs name. */
export async function surveyHost(survey: Survey, host: DesiredHost, machine: HostFacts): Promise<void> {
  const platforms = [...(isEtcdHost(host) ? MEMBER_PLATFORMS : []), ...CLIENT_PLATFORMS];
  const units = platforms.flatMap((platform) => platform.units?.(host) ?? []);
  const asked = Date.now();
  await survey.ask(
    BASICS,
    NETWORK_SURVEY,
    MOUNT_SURVEY,
    STATE_SURVEY,
    CA_SURVEY,
    CA_DIRECTORY_SURVEY,
    CALICO_SURVEY,
    PROCESS_SURVEY,
    meantUnitSurvey(host.vars.etcd_unit),
    unitSurvey(units, '$etcd_units'),
    ...platforms.map((platform) => platform.survey?.(host) ?? ''),
  );
  // The host read its clock at some time during the round trip.
  const theirs = Number(survey.text('time')) * 1000;
  machine.clockSkew = Math.trunc((theirs - Math.min(Math.max(theirs, asked), Date.now())) / 1000) || 0;
  machine.hostname = survey.text('hostname').trim();
  machine.arch = survey.text('arch').trim();
  machine.addresses = addressesIn(survey);
  readCaDirectory(survey, machine);
  await detectPlatforms(survey, host, machine);

  const { etcd } = machine;
  if (isEtcdHost(host)) machine.namedUnit = etcd ? namedUnitOf(etcd) : namedUnit(host.vars.etcd_unit);
  const pki = [memberDaemon(machine), ...machine.clients.map((client) => clientDaemon(machine, client))].map(
    (daemon) => [...daemon.trustFiles, ...daemon.leaves.flatMap((leaf) => [leaf.cert, leaf.key])],
  );
  await survey.ask(
    pkiSurvey(survey, pki[0] ?? [], [...pki.flat(), ...unnamedTlsFiles(machine)]),
    trustAgeSurvey(etcd),
    freeSpaceSurvey(STATE_DIR),
    callerSurvey(host, machine),
    etcd ? helperSurvey(etcd.binary) : '',
    etcd ? diskSurvey(etcd.settings, etcd.running) : '',
    socketSurvey(etcd?.running ? urlsOf(etcd.settings, 'listen-client-urls').map((url) => parseUrl(url).port) : []),
    etcd?.binary && !etcd.running ? programSurvey(etcd.binary) : '',
  );
  machine.listening = listeningIn(survey);
  machine.connected = connectedIn(survey);
  machine.callers = callersIn(survey, host, machine);
  machine.calicoEndpoints = calicoEndpointsIn(survey);
  readResources(survey, machine);
}

export function programSurvey(path: string): string {
  return sh`[ ! -e ${path} ] || { say program ${path}; timeout 10 env -i ${path} --version | head -n 1; }`;
}

/** What any round trip may add to. */
export function readResources(survey: Survey, machine: HostFacts): void {
  const earlier = machine.disks;
  machine.disks = disksIn(survey);
  machine.helpers = helpersIn(survey);
  for (const [dir, disk] of Object.entries(machine.disks)) disk.stored = earlier[dir]?.stored;
  for (const { key, text } of survey.all('program')) machine.programs[key] = /\d+\.\d+\.\d+/.exec(text)?.[0] ?? null;
  for (const { key } of survey.all('path')) machine.programs[key] ??= null;
}

async function detectPlatforms(survey: Survey, host: DesiredHost, machine: HostFacts): Promise<void> {
  const attempt = <T>(detected: Promise<T>, note: (found: string) => void): Promise<T | undefined> =>
    detected.catch((error) => {
      if (!(error instanceof Unrecognised)) throw error;
      note(error.message);
      return undefined;
    });
  for (const platform of CLIENT_PLATFORMS) {
    const clients = await attempt(platform.detect(survey, host), (found) => (machine.unrecognisedClient = found));
    machine.clients.push(...(clients ?? []));
  }
  if (!isEtcdHost(host)) return;
  await detectMember(survey, host, machine);
  noteOtherEtcds(survey, machine);
}
