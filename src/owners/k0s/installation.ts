// How a host is to be made a controller: by the operator's command, or by the unit that it has.

import { hasAddress } from '../../model/cluster/address.js';
import type { Cluster, HostRow } from '../../model/cluster/cluster.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { listed } from '../../model/words.js';
import { UNIT } from '../../platforms/members/k0s.js';
import { detailsOf, type Setup, USUAL_TOKEN_FILE } from './setup.js';

export interface Way {
  by?: { run: string; on: 'host' | 'operator' } | { unitFile: string };
  /** Where it needs a token. An installer on the operator's machine, such as k0sctl, makes its own. */
  tokenFile?: string;
  findings: Finding[];
}

const INSTALL = /\bk0s["']?\s+install\s+controller\b((?:\\\r?\n|[^\n;&|])*)/;
const TOKEN_FILE = /--token-file[=\s]+["']?(\/[^\s"';&|]+)/;

export function wayToJoin(cluster: Cluster, row: HostRow): Way {
  const { name, host } = row;
  const { k0s_install_command: run, k0s_install_on: on = 'host' } = host.vars;
  if (run && on === 'operator') return { by: { run, on }, findings: [] };
  const setup = detailsOf(cluster.facts).setups[name];
  const unit = setup?.unit;
  // A command that names the config may well write it.
  const config = setup && !rewrites(run, setup.config) ? configFindings(row, setup) : [];
  const shortfall = run && unit ? shortfallOf(run, unit.flags) : undefined;

  if (unit && !unit.inlineToken && (!run || shortfall)) {
    const fix = `To have the command run instead, give it --force and those flags, or remove ${unit.path} first.`;
    const note = shortfall
      ? [warning('k0s-install-command', name, `k0s_install_command ${shortfall}, so ${UNIT} is kept as it is`, fix)]
      : [];
    return {
      by: { unitFile: unit.path },
      tokenFile: unit.tokenFile ?? USUAL_TOKEN_FILE,
      findings: [...config, ...note],
    };
  }
  const set = `Set k0s_install_command to a command that installs and starts ${name} as a controller, with --token-file ${USUAL_TOKEN_FILE}`;
  if (!run)
    return {
      findings: [
        blocker('k0s-install-command', name, 'k0s joins a controller by its own installer, and none is given', set),
      ],
    };
  if (shortfall)
    return {
      findings: [
        blocker('k0s-install-command', name, `k0s_install_command ${shortfall}`, `${set}, --force and those flags.`),
      ],
    };
  if (INSTALL.test(run) && !/--token-file|K0S_TOKEN/.test(run))
    return {
      findings: [
        blocker(
          'k0s-install-command',
          name,
          'k0s_install_command gives no token, so k0s would begin a cluster of its own',
          set,
        ),
      ],
    };
  const unchecked =
    unit && unit.flags.length > 0 && !INSTALL.test(run)
      ? [
          warning(
            'k0s-install-command',
            name,
            `Its unit has ${spelt(unit.flags)}, which \`k0s install --force\` forgets`,
            'See that k0s_install_command passes them again.',
          ),
        ]
      : [];
  const tokenFile = TOKEN_FILE.exec(run)?.[1] ?? unit?.tokenFile ?? USUAL_TOKEN_FILE;
  return { by: { run, on }, tokenFile, findings: [...config, ...unchecked] };
}

function spelt(flags: string[]): string {
  return listed(flags.map((flag) => `--${flag}`));
}

function rewrites(run: string | undefined, config: string): boolean {
  return run?.replace(INSTALL, '').includes(config) ?? false;
}

/** What is wrong with running the command over an existing unit, where the command shows that. */
function shortfallOf(run: string, flags: string[]): string | undefined {
  const given = INSTALL.exec(run)?.[1]?.replace(/\s-c\b/, ' --config');
  if (given === undefined) return undefined;
  const names = [...given.matchAll(/--([\w-]+)/g)].map(([, name]) => name);
  const dropped = flags.filter((flag) => !names.includes(flag));
  if (dropped.length > 0) return `would drop ${spelt(dropped)}`;
  return names.includes('force') ? undefined : 'lacks --force, and would fail on the unit that is there';
}

function configFindings({ name, machine }: HostRow, { config, problem, peerAddress, apiAddress }: Setup): Finding[] {
  if (problem)
    return [blocker('k0s-config', name, `k0s could not start there: ${problem}`, `Mend ${config}, and plan again.`)];
  // k0s would announce the address that is pinned, and its etcd could not listen there.
  if (!peerAddress || !/^[\d.]+$|:/.test(peerAddress) || hasAddress(machine, peerAddress)) return [];
  const keys = ['spec.storage.etcd.peerAddress', ...(apiAddress === peerAddress ? ['spec.api.address'] : [])];
  return [
    blocker(
      'k0s-config',
      name,
      `${config} pins the address ${peerAddress}, which the host does not have`,
      `Correct ${listed(keys)} in that file, and in k0sctl.yaml if k0sctl wrote it. Then plan again.`,
    ),
  ];
}
