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
  /** Each directory, with the one on `from` whose owner and mode it takes. */
  dirs: [dir: string, like: string][];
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

  async run({ host, from, owners, dirs, adopt = [] }, { fleet, journal }) {
    const all = new Map(dirs.flatMap(withParents).sort(([a], [b]) => a.length - b.length));
    const script = sh`for d in ${[...all.values()]}; do stat -L -c '%U:%G %a' -- "$d" || echo; done`;
    const seen = (await must(await fleet.shell(from), 'look at its directories', script)).split('\n');
    const made = [...all.keys()].map((dir, i) => {
      const [owner = '', mode = '755'] = seen[i]?.includes('UNKNOWN') ? [] : (seen[i]?.split(' ') ?? []);
      return { dir, owner: owner || 'root:root', mode };
    });
    const accounts = unique([...owners, ...made.map(({ owner }) => owner)]).filter((owner) => !/^\d/.test(owner));
    const useradds = accounts.map((owner) => {
      const [user = '', group = user] = owner.split(':').filter(Boolean);
      return sh`getent group ${group} >/dev/null || groupadd --system -- ${group}
id -u -- ${user} >/dev/null 2>&1 || useradd --system -g ${group} -M -d /var/lib/etcd -s /sbin/nologin -- ${user}`;
    });
    journal.undo.open(host);
    await journal.undo.remember(host, [...all.keys(), ...adopt.map(({ path }) => path)], accounts);
    // A directory of root's is handed over only if it is empty, or would keep etcd's user out.
    const mkdirs = made.map(
      ({ dir, owner, mode }) => sh`[ -d ${dir} ] || { mkdir -m ${mode} -- ${dir}; chown -- ${owner} ${dir}; }
[ -n "$(ls -A -- ${dir})" ] || [ "$(stat -c %u -- ${dir})" != 0 ] || chown -- ${owner} ${dir}
case ${owner}/$(stat -L -c %u/%a -- ${dir}) in root:root/*) ;; */0/*0) chown -- ${owner} ${dir}; chmod ${mode} -- ${dir} ;; esac`,
    );
    const chowns = adopt.map(({ path, owner, mode }) => sh`chown -- ${owner} ${path}; chmod ${mode} -- ${path}`);
    await must(
      await fleet.shell(host),
      'create users and directories',
      ['set -e', ...useradds, ...mkdirs, ...chowns].join('\n'),
    );
  },
};

function withParents([dir, like]: [string, string]): [string, string][] {
  return dir === '/' || dir === '.'
    ? []
    : [[dir, like], ...withParents([posix.dirname(dir), posix.dirname(like)]).map(([d]): [string, string] => [d, d])];
}
