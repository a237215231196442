import { posix } from 'node:path';
import type { Cluster } from '../../model/cluster/cluster.js';
import { type ConfigFile, type HostFacts, hostFacts, type Installation } from '../../model/facts/facts.js';
import { REHEARSAL } from '../../model/facts/rehearsal.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { listed } from '../../model/words.js';
import { memberPlatform } from '../../platforms/index.js';
import { logTail } from '../../platforms/mask.js';
import { bundleConfigOf } from '../../platforms/rehearsal/container.js';
import { dropInSurvey, withDropIns } from '../../platforms/rehearsal/drop-ins.js';
import { type Casting, rehearsalOf } from '../../platforms/rehearsal/index.js';
import { LIST_DIFFERS, NO_LIST, rehearsalScript } from '../../platforms/rehearsal/script.js';
import { Survey } from '../../platforms/survey.js';
import { seconds } from '../../remote/deadline.js';
import { sh } from '../../remote/quote.js';
import type { Live } from '../step.js';
import { startTimeoutMs } from './await-member.js';

/** For an earlier rehearsal to end, and for this one to be cleared away. */
const SPARE_MS = 150_000;
/** What a joiner must have as it was staged, or it would not be the member that is added. */
const IDENTITY = ['name', 'data-dir', 'initial-advertise-peer-urls', 'initial-cluster', 'initial-cluster-state'];
/** A line that etcd itself has logged, in any of its formats. */
const ETCDS_OWN = /"level":|\| (?:etcdmain|embed|pkg\/flags):|\t(?:info|warn|error|fatal|panic)\t|^panic: /m;

/** A start that is to be rehearsed. */
export interface Start {
  host: string;
  etcd: Installation;
  /** With their real text, under the paths that they have or will have on the host. */
  files: Promise<ConfigFile[]>;
  /** The real start will find the member's data. */
  hasData: boolean;
  /** These files are yet to be written, over whatever the host has now. */
  staged?: boolean;
  /** Whether it must get the member list from a peer. */
  withPeers: boolean;
}

export function castingFor(cluster: Cluster, { host, hasData, withPeers }: Omit<Start, 'etcd' | 'files'>): Casting {
  const machine = hostFacts(cluster.facts, host);
  const peers = cluster.rows.filter((row) => withPeers && row.up && row.name !== host && row.verdict !== 'moved');
  return {
    hostname: machine.hostname ?? host,
    hasData,
    running: machine.etcd?.running === true,
    peers: peers.flatMap(({ member }) => (member && !member.learner ? [member.peerUrls] : [])),
    members: cluster.members.length,
    taken: machine.etcd?.running || machine.etcd?.enabled ? machine.listening.map(({ port }) => port) : undefined,
  };
}

/**
 * Starts a copy of a member, and says why the real start would fail, if it would.
 * It rejects with an Unrecognised if no harmless copy can be made.
 */
export async function rehearse({ before, fleet }: Live, start: Start): Promise<string | undefined> {
  const { host, etcd, hasData, staged } = start;
  const shell = await fleet.shell(host);
  const survey = new Survey(shell);
  const bundle = bundleConfigOf(etcd);
  const [given] = await Promise.all([start.files, survey.ask(dropInSurvey(etcd), bundle ? sh`show ${bundle}` : '')]);
  const bundleConfig = bundle && survey.file(bundle)?.text;
  if (bundle && bundleConfig === undefined) return `${bundle} is missing`;
  const files = await withDropIns(given, survey);
  const casting = { ...castingFor(before, start), bundleConfig };

  const settingsIn = (some: ConfigFile[]) => memberPlatform(etcd).settingsOf(some, etcd, casting.hostname);
  const [meant, settings] = [settingsIn(given), settingsIn(files)];
  const overridden = IDENTITY.filter((name) => meant[name] !== settings[name]);
  if (staged && overridden.length > 0) {
    const own = files.filter((file) => !given.includes(file)).map(({ path }) => path);
    return `${listed(own)} would override its ${listed(overridden)}`;
  }

  const walDir = settings['wal-dir'];
  const checks = hasData
    ? [hasWal(walDir ?? `${dataDirOf(settings)}/member/wal`)]
    : [...(staged ? given.map(({ path }) => mayReplace(path)) : []), ...(walDir ? [isNoMountPoint(walDir)] : [])];
  const timeoutMs = startTimeoutMs(before);
  const { script, stdin } = rehearsalScript(rehearsalOf(etcd, files, casting), {
    host,
    checks,
    seconds: Math.ceil(timeoutMs / 1000),
    earlier: pathsLeftOn(hostFacts(before.facts, host)),
  });
  const { code, stdout, stderr } = await shell.run(script, { stdin, timeoutMs: timeoutMs + SPARE_MS });
  if (code !== 0) return logTail(stderr) || `its rehearsal ended with exit code ${code}`;
  return problemIn(stdout.toString(), casting.peers.length > 0, timeoutMs);
}

/** What a rehearsal that was cut short has left on the host. */
export function pathsLeftOn({ intents }: HostFacts): string[] {
  return intents.flatMap((intent) => (intent.kind === 'rehearsal' ? intent.paths : []));
}

/** Judges what the script of a rehearsal has printed. */
export function problemIn(output: string, withPeers: boolean, timeoutMs: number): string | undefined {
  const [end, opened, ...lines] = output.trimStart().split('\n');
  const log = lines.join('\n');
  if (log.includes(LIST_DIFFERS) || (!withPeers && log.includes(NO_LIST))) return undefined;
  // Where etcd's log goes nowhere, its database is all that shows how far it came.
  if (end === 'ended' && opened && !ETCDS_OWN.test(log)) return undefined;
  // The made-up member, and the long lists of settings, would only hide the reason.
  const telling = lines.filter((line) => !/:0\/members|"level":"(info|debug)"|^\S+ \S+ [ID] \| /.test(line));
  const tail = logTail(telling.join('\n').replaceAll(`.${REHEARSAL}`, '').replaceAll(`/${REHEARSAL}`, ''));
  const what = log.includes(NO_LIST)
    ? 'it could not get the member list from any peer'
    : end === 'ended'
      ? 'it exits'
      : `it did not get as far as its peers in ${seconds(timeoutMs)} (etcd_start_timeout)`;
  return tail ? `${what}\nIts log ends:\n${tail.replace(/^/gm, '    ')}` : `${what}, and logged nothing`;
}

function failsWith(reason: string): string {
  return sh`{ echo ${reason} >&2; exit 1; }`;
}

function hasWal(dir: string): string {
  return `${sh`ls -- ${dir}/*.wal >/dev/null 2>&1`} || ${failsWith(`its config leads to no WAL in ${dir}, so it would start empty`)}`;
}

/** Even root is refused on a read-only file system, and by an immutable file. */
function mayReplace(path: string): string {
  const tests = [path, posix.dirname(path)].map(
    (each) => `${sh`[ ! -e ${each} ] || [ -w ${each} ]`} || ${failsWith(`${each} cannot be written, even by root`)}`,
  );
  return tests.join('\n');
}

function isNoMountPoint(walDir: string): string {
  const reason = `its wal-dir ${walDir} is a mount point, and etcd makes a new WAL by renaming a directory to that path`;
  return `${sh`! mountpoint -q -- ${walDir}`} || ${failsWith(reason)}`;
}
