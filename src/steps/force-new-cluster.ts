import { isOurEtcd, notOurs } from '../model/cluster/ownership.js';
import { etcdOn, hostFacts } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { clientUrlsOf, dataDirOf, peerUrlsOf } from '../model/facts/settings.js';
import { unique } from '../model/words.js';
import { must } from '../remote/commands.js';
import { LONG_MS } from '../remote/deadline.js';
import { sh } from '../remote/quote.js';
import { BORROWED_ETCD } from './borrow-binary.js';
import type { StepKind } from './step.js';

/** For etcd to load its database. */
const START_SECONDS = 600;
/** For etcd to stop when it is asked to, before it is killed. */
const STOP_SECONDS = 30;
/**
 * After a crash, the database may hold writes that the WAL does not mark as committed, and a forced start drops those
 * from the log alone. Joiners that replayed that log would lack them. With a raft snapshot, they are sent the database.
 */
const CUT_THE_LOG = '--snapshot-count=1';

/**
 * A force flag that stays in a config evicts every other member at the next restart. So etcd is run once by hand,
 * on sockets in a private directory, where no client or peer can reach it.
 */
export const forceNewCluster: StepKind<{ host: string }> = {
  kind: 'force-new-cluster',
  sign: '~',
  quorumRisk: 'data-loss',
  describe: () => 'keep a copy of its data, then force a new cluster of this one member',
  objections: ({ host }, before) => (isOurEtcd(before, host) ? [] : [notOurs(host, 'etcd')]),

  simulate({ host }, facts) {
    // Its database no longer lists the old members.
    delete hostFacts(facts, host).disks[dataDirOf(etcdOn(facts, host).settings)]?.stored;
  },

  async run({ host }, { before, fleet }) {
    const { settings, user, binary = BORROWED_ETCD } = etcdOn(before.facts, host);
    const dir = dataDirOf(settings);
    const flags = [
      ...['--force-new-cluster', '--name', settings.name ?? 'default', '--data-dir', dir],
      CUT_THE_LOG,
      ...['--listen-client-urls', 'unix://client:1', '--advertise-client-urls', clientUrlsOf(settings).join()],
      ...['--listen-peer-urls', 'unix://peer:2', '--initial-advertise-peer-urls', peerUrlsOf(settings).join()],
      ...['wal-dir', 'quota-backend-bytes'].flatMap((name) => (settings[name] ? [`--${name}=${settings[name]}`] : [])),
    ];
    const shell = await fleet.shell(host);
    const kept = unique([`${dir}/member`, walDirOf(settings)]);
    await must(shell, `keep a copy of the data in ${dir}`, copyScript(kept), { timeoutMs: LONG_MS });
    const script = forceScript(dir, kept, user, [binary, ...flags]);
    await must(shell, `force a new cluster in ${dir}`, script, { timeoutMs: LONG_MS });
  },
};

/** If one copy fails, all are removed: half a copy is of no use, and would leave the disk full. */
function copyScript(dirs: string[]): string {
  return sh`suffix=.quorate-$(date -u +%Y%m%dT%H%M%S.%N)
for d in ${dirs}; do
  cp -aL --sparse=always -T "$d" "$d$suffix" && continue
  for each in ${dirs}; do rm -rf "$each$suffix"; done
  df -Ph "$d" >&2
  exit 1
done`;
}

/**
 * Runs etcd until it is ready, and ends only once etcd has. Its sockets are in the data directory and its log goes
 * through a pipe, so no other disk has to have room. `timeout` ends it even if this script is killed.
 * A DynamicUser exists, and reaches its directory, only within its unit. There root runs etcd, and gives the files back.
 */
function forceScript(dir: string, written: string[], user: string, command: string[]): string {
  const limited = ['timeout', '-k', STOP_SECONDS, START_SECONDS, 'env', '-i', ...command];
  return sh`work=${dir}/quorate-force
rm -rf "$work" && mkdir -m 700 "$work" && cd "$work" || { df -Ph ${dir} >&2; exit 1; }
trap 'rm -rf "$work"' EXIT
user=${user}
runuser -u "$user" -- test -w ${dir}/member 2>/dev/null || user=root
chown "$user" "$work" || exit
follow() {
  pid= ready= full=
  trap '[ -z "$pid" ] || kill "$pid" 2>/dev/null' EXIT
  trap 'exit 1' HUP INT PIPE TERM
  while IFS= read -r line; do
    case $line in
      'quorate-pid '*) pid=\${line#* }; continue ;;
      *'ready to serve client requests'*) [ -n "$ready" ] || kill "$pid"; ready=yes ;;
      *'no space left on device'*) full=$line ;;
    esac
    printf '%.400s\\n' "$line"
  done
  pid=
  if [ -n "$ready" ]; then echo ready; elif [ -n "$full" ]; then printf '%.400s\\n' "$full"; fi
}
log=$(runuser -u "$user" -- sh -c 'echo "quorate-pid $$"; exec "$@"' sh ${limited} 2>&1 </dev/null | follow | tail -n 6)
[ "$user" = ${user} ] || chown -R --reference=${dir}/member -- ${written} || exit
[ "$(printf '%s\\n' "$log" | tail -n 1)" != ready ] || exit 0
printf '%s\\n' "$log" "etcd ended, or was not ready within "${START_SECONDS}" s" >&2
df -Ph ${dir} >&2
exit 1`;
}
