import { isOurEtcd, notOurs } from '../model/cluster/ownership.js';
import { etcdOn, hostFacts } from '../model/facts/facts.js';
import { clientUrlsOf, dataDirOf, peerUrlsOf } from '../model/facts/settings.js';
import { must } from '../remote/commands.js';
import { LONG_MS } from '../remote/deadline.js';
import { sh } from '../remote/quote.js';
import { BORROWED_ETCD } from './borrow-binary.js';
import type { StepKind } from './step.js';

/** Tenths of a second for etcd to load its database. */
const PATIENCE = 6000;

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
      ...['--listen-client-urls', 'unix://client:1', '--advertise-client-urls', clientUrlsOf(settings).join()],
      ...['--listen-peer-urls', 'unix://peer:2', '--initial-advertise-peer-urls', peerUrlsOf(settings).join()],
      ...['wal-dir', 'quota-backend-bytes'].flatMap((name) => (settings[name] ? [`--${name}=${settings[name]}`] : [])),
    ];
    const script = sh`set -e
for d in ${[`${dir}/member`, ...(settings['wal-dir'] ? [settings['wal-dir']] : [])]}; do
  cp -a --sparse=always -T "$d" "$d.quorate-$(date -u +%Y%m%dT%H%M%S.%N)"
done
work=$(mktemp -d); trap 'rm -rf "$work"' EXIT; cd "$work"; chown ${user} .
runuser -u ${user} -- sh -c 'echo $$ >pid; exec env -i "$@"' sh ${binary} ${flags} >log 2>&1 </dev/null &
waited=0
until grep -q 'ready to serve client requests' log; do
  waited=$((waited + 1))
  kill -0 $! 2>/dev/null && [ $waited -lt ${PATIENCE} ] || { tail -n 8 log >&2; kill "$(cat pid)" 2>/dev/null; exit 1; }
  sleep 0.1
done
kill "$(cat pid)"; wait $! || :`;
    await must(await fleet.shell(host), 'force a new cluster', script, { timeoutMs: LONG_MS });
  },
};
