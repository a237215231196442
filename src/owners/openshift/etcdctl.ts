import { randomBytes } from 'node:crypto';
import { leaseSeconds } from '../../remote/deadline.js';
import { EtcdError } from '../../remote/errors.js';
import type { Etcd, EtcdMember } from '../../remote/etcd-api.js';
import { verifiedSnapshot } from '../../remote/grpc/snapshot.js';
import { sh } from '../../remote/quote.js';
import { NAMESPACE } from './oc.js';
import { execArgs, type Pods } from './pods.js';

const CALL_MS = 3000;
/** For `oc exec` itself. */
const ENTRY_MS = 20_000;
const SNAPSHOT_MS = 600_000;
const ALARMS = ['NONE', 'NOSPACE', 'CORRUPT'];

type Listed = { ID: string; name?: string; peerURLs: string[]; clientURLs?: string[]; isLearner?: boolean };

/** JSON.parse would round the 64-bit IDs. */
function parse(text: string): ReturnType<typeof JSON.parse> {
  const hex = (_: string, key: string, id: string): string => `"${key}":"${BigInt(id).toString(16)}"`;
  return JSON.parse(text.replace(/"(ID|memberID|cluster_id|member_id|leader)":(\d+)/g, hex));
}

function toMember({ ID, name = '', peerURLs, clientURLs = [], isLearner = false }: Listed): EtcdMember {
  return { id: ID, name, peerUrls: peerURLs, clientUrls: clientURLs, learner: isLearner };
}

/** The container presets etcdctl's variables, and a flag beside its variable is an error. */
function etcdctl(url: string | undefined, ms: number, args: string[]): string {
  return (url ? sh`ETCDCTL_ENDPOINTS=${url} ` : '') + sh`etcdctl --command-timeout=${ms}ms ${args}`;
}

function notOurs(): Promise<never> {
  return Promise.reject(
    new EtcdError('refused', "OpenShift's operator alone changes the version", 'Use oc adm upgrade.'),
  );
}

/** The member at `url`, or else any that the container knows, asked by etcdctl in an etcd pod. */
export function etcdInPod(pods: Pods, url: string | undefined): Etcd {
  const run = async (args: string[], ms = CALL_MS): Promise<{ stdout: string; node: string }> => {
    const { code, stdout, stderr, node } = await pods.run(etcdctl(url, ms, args), ms + ENTRY_MS);
    if (code === 0) return { stdout, node };
    const said = /^(?:Error: |Failed to )(.*)/m.exec(stderr)?.[1] ?? stderr.trim();
    const fix = `See the member's log: oc logs -n ${NAMESPACE} -c etcd etcd-NODE`;
    throw new EtcdError(said.includes('etcdserver:') ? 'refused' : 'unreachable', `${url ?? 'etcd'}: ${said}`, fix);
  };
  const ask = async (args: string[], ms?: number): Promise<ReturnType<typeof parse>> =>
    parse((await run([...args, '-w', 'json'], ms)).stdout);
  const change = async (args: string[], ms?: number): Promise<void> => void (await run(args, ms));

  async function* download(): AsyncIterable<{ blob: Buffer }> {
    // Never under /var/lib/etcd, where a file that a killed run leaves would make cluster-restore.sh fail.
    const path = `/tmp/quorate-${randomBytes(6).toString('hex')}.db`;
    const { node } = await run(['snapshot', 'save', path], SNAPSHOT_MS);
    const { execa } = await import('execa');
    const args = [...pods.oc.flags, ...execArgs(node, sh`exec <${path}; rm -f ${path}; cat`)];
    // A stream that breaks off fails its checksum.
    const child = execa('oc', args, { encoding: 'buffer', buffer: false, reject: false, timeout: SNAPSHOT_MS });
    for await (const blob of child.stdout) yield { blob };
  }

  return {
    async status(ms) {
      const [{ Status: reply }] = await ask(['endpoint', 'status'], ms);
      const { header, version, leader, raftTerm, raftIndex, raftAppliedIndex, dbSize, dbSizeInUse } = reply;
      return {
        memberId: header.member_id,
        clusterId: header.cluster_id,
        revision: header.revision,
        leaderId: leader,
        version,
        raftTerm,
        raftIndex,
        raftAppliedIndex,
        dbSize,
        dbSizeInUse,
        isLearner: reply.isLearner ?? false,
        errors: reply.errors ?? [],
      };
    },
    members: async (ms) => (await ask(['member', 'list'], ms)).members.map(toMember),
    read: async (ms) => ({ revision: (await ask(['get', 'health'], ms)).header.revision }),
    async commitWrite(ms = CALL_MS) {
      // Each call has to enter the pod first, so the lease must outlast that too.
      const { ID } = await ask(['lease', 'grant', String(leaseSeconds(2 * (ms + ENTRY_MS)))], ms);
      await change(['lease', 'revoke', ID], ms);
    },
    countKeys: async (ms) => (await ask(['get', '', '--from-key', '--keys-only', '--limit=1'], ms)).count ?? 0,
    async addMember(peerUrls, learner, ms) {
      // etcdctl uses the name only in the advice that it prints.
      const reply = await ask(['member', 'add', 'new', `--peer-urls=${peerUrls}`, `--learner=${learner}`], ms);
      return { id: reply.member.ID, members: reply.members.map(toMember) };
    },
    promote: (id, ms) => change(['member', 'promote', id], ms),
    removeMember: (id, ms) => change(['member', 'remove', id], ms),
    updateMember: (id, peerUrls, ms) => change(['member', 'update', id, `--peer-urls=${peerUrls}`], ms),
    moveLeader: (id, ms) => change(['move-leader', id], ms),
    clusterVersion: notOurs,
    enableDowngrade: notOurs,
    cancelDowngrade: notOurs,
    async alarms(ms) {
      const { alarms = [] }: { alarms?: { memberID: string; alarm: number }[] } = await ask(['alarm', 'list'], ms);
      return alarms.map(({ memberID, alarm }) => ({ memberId: memberID, alarm: ALARMS[alarm] ?? String(alarm) }));
    },
    async disarm(_, alarm, ms) {
      const others = (await this.alarms(ms)).filter((each) => each.alarm !== alarm);
      const fix = 'Replace the member that is corrupt first.';
      if (others[0]) throw new EtcdError('refused', `etcdctl would disarm the ${others[0].alarm} alarm too`, fix);
      await change(['alarm', 'disarm'], ms);
    },
    compact: (revision, ms) => change(['compaction', '--physical', String(revision)], ms),
    defragment: (ms) => change(['defrag'], ms),
    async hashKV(revision, ms) {
      const [{ HashKV: reply }] = await ask(['endpoint', 'hashkv', `--rev=${revision}`], ms);
      return { hash: reply.hash, compactRevision: reply.compact_revision };
    },
    snapshot: () => verifiedSnapshot(url ?? 'etcd', download()),
    close() {},
  };
}
