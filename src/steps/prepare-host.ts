import { posix } from 'node:path';
import { hostFacts } from '../model/facts/facts.js';
import { listed, unique } from '../model/words.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

interface PrepareHost {
  host: string;
  from: string;
  /** `user` or `user:group`. */
  owners: string[];
  /** Each directory, with the one on `from` whose owner and mode it takes. If that is a file, such as a log, so is this. */
  dirs: [dir: string, like: string][];
  /** Of a new user, where the unit works in it. */
  home?: string;
  /** Certificates and keys that were put there by hand, which etcd's user must be able to read. */
  adopt?: { path: string; owner: string; mode: string }[];
}

export const prepareHost: StepKind<PrepareHost> = {
  kind: 'prepare-host',
  sign: '+',
  describe({ owners, from, adopt = [] }) {
    const users = unique(owners.map((owner) => owner.split(':')[0])).filter((user) => user !== 'root');
    const adopted =
      adopt.length > 0 ? `, and set the owner of ${listed(adopt.map(({ path }) => posix.basename(path)))}` : '';
    return `create ${users.length > 0 ? `user ${listed(users)} and ` : ''}directories where missing${adopted}, as on ${from}`;
  },

  simulate({ host, adopt = [] }, facts) {
    const { pki } = hostFacts(facts, host);
    for (const { path, ...attributes } of adopt) if (pki[path]) pki[path] = { ...pki[path], ...attributes };
  },

  async run({ host, from, owners, dirs, home = '/var/lib/etcd', adopt = [] }, { fleet, journal }) {
    const all = new Map([...dirs.flatMap(withParents), ...dirs].sort(([a], [b]) => a.length - b.length));
    const script = sh`for d in ${[...all.values()]}; do stat -L -c '%U:%G %a %A' -- "$d" || echo; done`;
    const seen = (await must(await fleet.shell(from), 'look at its directories', script)).split('\n');
    const made = [...all.keys()].map((dir, i) => {
      const [owner = '', mode = '755'] = seen[i]?.includes('UNKNOWN') ? [] : (seen[i]?.split(' ') ?? []);
      return { dir, owner: owner || 'root:root', mode, isFile: / -\S+$/.test(seen[i] ?? '') };
    });
    const accounts = unique([...owners, ...made.map(({ owner }) => owner)]).filter((owner) => !/^\d/.test(owner));
    const useradds = accounts.map((owner) => {
      const [user = '', group = user] = owner.split(':').filter(Boolean);
      return sh`getent group ${group} >/dev/null || groupadd --system -- ${group}
id -u -- ${user} >/dev/null 2>&1 || useradd --system -g ${group} -M -d ${home} -s /sbin/nologin -- ${user}`;
    });
    journal.undo.open(host);
    await journal.undo.remember(host, [...all.keys(), ...adopt.map(({ path }) => path)], accounts);
    const mkdirs = made.map(({ dir, owner, mode, isFile }) => (isFile ? makeFile : makeDirectory)(dir, owner, mode));
    const chowns = adopt.map(({ path, owner, mode }) => sh`chown -- ${owner} ${path}; chmod ${mode} -- ${path}`);
    await must(
      await fleet.shell(host),
      'create users and directories',
      ['set -e', ...useradds, ...mkdirs, ...chowns].join('\n'),
    );
  },
};

/** A directory of root's is handed over only if it is empty, as a new file system is, or would keep etcd's user out. */
function makeDirectory(dir: string, owner: string, mode: string): string {
  return sh`[ -d ${dir} ] || { mkdir -m ${mode} -- ${dir}; chown -- ${owner} ${dir}; }
[ -n "$(ls -A -I lost+found -- ${dir}/)" ] || [ "$(stat -L -c %u -- ${dir})" != 0 ] || chown -- ${owner} ${dir}
case ${owner}/$(stat -L -c %u/%a -- ${dir}) in root:root/*) ;; */0/*0) chown -- ${owner} ${dir}; chmod ${mode} -- ${dir} ;; esac`;
}

function makeFile(path: string, owner: string, mode: string): string {
  return sh`[ -e ${path} ] || { : >${path}; chmod ${mode} -- ${path}; chown -- ${owner} ${path}; }`;
}

function withParents([dir, like]: [string, string]): [string, string][] {
  return dir === '/' || dir === '.'
    ? []
    : [[dir, like], ...withParents([posix.dirname(dir), posix.dirname(like)]).map(([d]): [string, string] => [d, d])];
}
