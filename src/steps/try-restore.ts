import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { readSnapshot, type SnapshotSummary } from '../database/snapshot.js';
import { QuorateError } from '../model/errors.js';
import { etcdOn, type SnapshotFile } from '../model/facts/facts.js';
import { MAKE_STATE_DIR, STATE_DIR } from '../model/facts/intent.js';
import { count } from '../model/words.js';
import { logTail } from '../platforms/mask.js';
import { commandFailure } from '../remote/commands.js';
import { LONG_MS } from '../remote/deadline.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { type EtcdTools, etcdToolsOn, prepareEtcdctl } from './support/etcd-tools.js';
import { withProgress } from './support/snapshot-stream.js';

interface TryRestore {
  host: string;
  snapshot: SnapshotFile;
}

/** `quorate-` in its data directory keeps discovery from taking the trial for a member. */
const TRIAL_DIR = `${STATE_DIR}/quorate-trial`;
/** To etcd, such a URL is a socket file of that name in its working directory. */
const CLIENT_SOCKET = 'unix://localhost:1';
const PEER_SOCKET = 'unix://localhost:2';
const START_SECONDS = 60;
/** etcd reads every key before it serves. This allows for a slow disk. */
const LOADED_BYTES_PER_SECOND = 10e6;
/** The script's exit codes where the host did its part. */
const BUSY = 75;
const NOT_RESTORED = 76;
const NOT_SERVED = 77;
/** What it prints where the restored etcd answers, but only to ask for a login. */
const WANTS_LOGIN = 'wants-login';

/** Restores a snapshot beside the host's member, starts an etcd on it, and deletes both. */
export const tryRestore: StepKind<TryRestore> = {
  kind: 'try-restore',
  sign: '~',
  readOnly: true,
  describe: ({ snapshot }) =>
    `restore ${snapshot.path} on trial, in an etcd with no network; check what it serves, and delete it`,
  simulate() {},

  async run({ host, snapshot }, live) {
    live.progress('reading the file');
    const expected = await readSnapshot(snapshot.path);
    const shell = await live.fleet.shell(host);
    const tools = await etcdToolsOn(shell, etcdOn(live.before.facts, host));
    const loading = Math.ceil(snapshot.bytes / LOADED_BYTES_PER_SECOND);
    const script = trialScript(
      needed(tools, host),
      (live.before.desired.vars.etcd_start_timeout ?? START_SECONDS) + loading,
    );
    const stdin = Readable.from(withProgress(createReadStream(snapshot.path), snapshot.bytes, live));
    const result = await shell.run(script, { stdin, timeoutMs: LONG_MS }).finally(() => stdin.destroy());

    if (result.code === BUSY)
      throw new QuorateError(`${host}: another trial restore is running`, 'Run again once it has ended.');
    if (result.code === NOT_RESTORED || result.code === NOT_SERVED) {
      const what = result.code === NOT_RESTORED ? 'cannot be restored' : 'was restored, but etcd does not serve it';
      throw new QuorateError(
        `${host}: ${snapshot.path} ${what}:\n${logTail(result.stderr)}`,
        `Unless that is the fault of ${host} or of its version of etcd, do not rely on this backup, and take a new one.`,
      );
    }
    if (result.code !== 0) throw commandFailure(host, 'try the restore', result);
    const answer = result.stdout.toString().trim();
    if (answer !== WANTS_LOGIN) compare(answer, expected, snapshot.path);
  },
};

/** Before 3.5, etcdctl restores. From 3.6 on, only etcdutl does. */
function needed({ etcd, etcdctl, etcdutl = etcdctl }: EtcdTools, host: string): Required<EtcdTools> {
  if (etcd && etcdctl && etcdutl) return { etcd, etcdctl, etcdutl };
  throw new QuorateError(
    `${host} has no ${etcd ? 'etcdctl' : 'etcd program'}, which a trial restore needs`,
    `Put the programs of the members' release of etcd in /usr/local/bin on ${host}, or choose a host with -e member=HOST.`,
  );
}

/** One script does it all, with the snapshot on its input, so that it clears up even if quorate is killed. */
function trialScript({ etcd, etcdctl, etcdutl }: Required<EtcdTools>, seconds: number): string {
  const flags = [
    ...['--name', 'trial', '--data-dir', `${TRIAL_DIR}/data`],
    ...['--listen-client-urls', CLIENT_SOCKET, '--advertise-client-urls', CLIENT_SOCKET],
    ...['--listen-peer-urls', PEER_SOCKET],
  ];
  return `${MAKE_STATE_DIR} || exit
${prepareEtcdctl(etcdctl)}
${sh`umask 077; dir=${TRIAL_DIR}; trial=
exec 9<${STATE_DIR}; flock -n 9 || exit ${BUSY}
trap '[ -z "$trial" ] || { kill $trial; wait $trial; } 2>/dev/null; cd /; rm -rf "$dir"' EXIT
trap 'exit 1' HUP INT TERM PIPE
rm -rf "$dir" && mkdir "$dir" && cd "$dir" && cat >snapshot.db && unshare -n true || exit
# If memory runs out, the kernel is to end the trial, and not the member.
echo 1000 >/proc/$$/oom_score_adj
nice ${etcdutl} snapshot restore snapshot.db --name trial --data-dir data --initial-cluster trial=http://localhost:2380 >log 2>&1 || {
  tail -n 5 log >&2; [ ${etcdutl} != ${etcdctl} ] || echo 'This host has no etcdutl, which etcd 3.6 and later need.' >&2; exit ${NOT_RESTORED}; }
rm snapshot.db
timeout -k 2 ${seconds} unshare -n nice env -i ${etcd} ${flags} >log 2>&1 </dev/null &
trial=$!
while kill -0 $trial 2>/dev/null; do
  ${etcdctl} --endpoints=${CLIENT_SOCKET} get '' --from-key --keys-only --limit=1 -w json >answer 2>refusal && { cat answer; exit; }
  if grep -qE 'user name|permission denied' refusal; then echo ${WANTS_LOGIN}; exit; fi
  sleep 0.2
done
trial=
tail -n 5 log >&2; tail -n 1 refusal >&2; exit ${NOT_SERVED}`}`;
}

/** Leases run out in the trial too. That deletes keys, and raises the revision. */
function compare(answer: string, { revision, keys }: SnapshotSummary, path: string): void {
  const { header, count: served = 0 }: { header: { revision: number }; count?: number } = JSON.parse(answer);
  if (header.revision === revision ? served === keys : header.revision > revision && served < keys) return;
  throw new QuorateError(
    `${path} holds ${count(keys, 'key')} at revision ${revision}, but the restored etcd has ${served} at revision ${header.revision}`,
    'Do not rely on this backup. Take a new one, and compare the members: quorate status --deep',
  );
}
