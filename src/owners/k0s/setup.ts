// How k0s is set up on each host, beyond what etcd's own flags show.

import { type Cluster, hostRows } from '../../model/cluster/cluster.js';
import { messageOf } from '../../model/errors.js';
import { type Facts, present } from '../../model/facts/facts.js';
import { canonicalHost } from '../../model/facts/urls.js';
import { compareVersions } from '../../model/facts/version.js';
import { settingsFromArgs } from '../../platforms/config/flags.js';
import { commandOf } from '../../platforms/config/unit.js';
import { parseConfig } from '../../platforms/config/yaml.js';
import { UNIT } from '../../platforms/members/k0s.js';
import { Survey } from '../../platforms/survey.js';
import { unitSurvey, unitsIn } from '../../platforms/units.js';
import type { Fleet } from '../../remote/fleet.js';

export const USUAL_CONFIG = '/etc/k0s/k0s.yaml';
export const USUAL_TOKEN_FILE = '/etc/k0s/k0stoken';
/** k0sctl spells these out, and an install that leaves them out gets the same. */
const DEFAULT_FLAGS: Record<string, string> = { config: USUAL_CONFIG, 'data-dir': '/var/lib/k0s' };

export interface Setup {
  /** Absent where k0s is not installed as a controller. */
  unit?: {
    /** The file that has its command. */
    path: string;
    /** The names of the flags that set it apart from a plain install. Their values may be secrets. */
    flags: string[];
    tokenFile?: string;
    /** Its token is an argument or a variable, beside which k0s takes no token file. */
    inlineToken?: boolean;
  };
  config: string;
  /** Why k0s could not start from that config. */
  problem?: string;
  /** The addresses that the config pins. */
  peerAddress?: string;
  apiAddress?: string;
}

export interface NodeRecord {
  name: string;
  addresses: string[];
  /** It has the label that k0s gives the Node of a controller. */
  controller: boolean;
}

/** What the roles need beyond the EtcdMember objects. Facts of an earlier release have only the version. */
export interface Details {
  version?: string;
  setups: Record<string, Setup>;
  /** The Nodes that may be controllers. */
  nodes: NodeRecord[];
  /** Only in a simulation: hosts that have been given a join token. */
  tokens: string[];
}

export function detailsOf(facts: Facts): Details {
  return { setups: {}, nodes: [], tokens: [], ...facts.controller?.details };
}

export function changeDetails(facts: Facts, change: Partial<Details>): void {
  present(facts.controller, 'controller').details = { ...detailsOf(facts), ...change };
}

/** From 1.35.5 and 1.36.1 on, k0s adds a learner and not a voter, and finds a member by its ID and not its name. */
export function isRecent(facts: Facts): boolean {
  const { version = '0.0.0' } = detailsOf(facts);
  return compareVersions(version, version.startsWith('1.35.') ? '1.35.5' : '1.36.1') >= 0;
}

/** Of the wanted hosts. One that cannot be read has none, and is then joined by its install command alone. */
export async function readSetups(cluster: Cluster, fleet: Fleet): Promise<Record<string, Setup>> {
  const rows = hostRows(cluster).filter(({ host, machine }) => host.wanted && !machine.unreachable);
  const read = async (name: string, hostname: string): Promise<[string, Setup]> => [
    name,
    await setupIn(new Survey(await fleet.shell(name)), hostname),
  ];
  const results = await Promise.allSettled(rows.map(({ name, machine }) => read(name, machine.hostname ?? name)));
  return Object.fromEntries(results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : [])));
}

export async function setupIn(survey: Survey, hostname: string): Promise<Setup> {
  await survey.ask(unitSurvey([UNIT], ''), survey.unread([USUAL_CONFIG]));
  const unit = unitsIn(survey).find(({ id }) => id === UNIT);
  const { args, env } = commandOf(unit?.files ?? [], UNIT, hostname);
  const { c: shortConfig, 'token-file': tokenFile, ...flags } = settingsFromArgs(args);
  if (shortConfig) flags.config = shortConfig;
  const config = flags.config ?? USUAL_CONFIG;
  await survey.ask(survey.unread([config]));
  const path = unit?.files.findLast(
    ({ syntax, text }) => syntax === 'unit' && /^\s*ExecStart\s*=\s*\S/m.test(text),
  )?.path;
  // A token is a gzip stream in base64, which always begins like this.
  const inlineToken = env.K0S_TOKEN !== undefined || args.some((arg) => arg.startsWith('H4sI')) || undefined;
  const own = Object.keys(flags).filter((name) => flags[name] !== DEFAULT_FLAGS[name] && flags[name] !== 'false');
  return {
    unit: path ? { path, flags: own, tokenFile, inlineToken } : undefined,
    config,
    ...readConfig(survey, config),
  };
}

function readConfig(survey: Survey, path: string): Pick<Setup, 'problem' | 'peerAddress' | 'apiAddress'> {
  const file = survey.file(path);
  if (!file) return path === USUAL_CONFIG ? {} : { problem: `${path} is missing` };
  const pinned = (value: unknown): string | undefined =>
    typeof value === 'string' && value ? canonicalHost(value) : undefined;
  try {
    const spec = parseConfig(file.text, path).toJS()?.spec;
    return { peerAddress: pinned(spec?.storage?.etcd?.peerAddress), apiAddress: pinned(spec?.api?.address) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
