import { memberOn, rowOf } from '../../model/cluster/cluster.js';
import { QuorateError } from '../../model/errors.js';
import { etcdOn, type Member } from '../../model/facts/facts.js';
import { formatUrl } from '../../model/facts/urls.js';
import { answerAs } from '../../model/simulate/members.js';
import { stamp } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { addMember } from '../../steps/add-member.js';
import { pruneSnapshots } from '../../steps/save-snapshot.js';
import type { StepKind } from '../../steps/step.js';
import { startTimeoutMs } from '../../steps/support/await-member.js';
import { etcdOf, findMember, leaderOf } from '../../steps/support/members.js';
import { waitForController } from '../wait.js';
import { etcdctl, SNAPSHOT_MS } from './etcdctl.js';
import { Oc } from './oc.js';
import { execArgs, SNAPSHOT_DIR } from './pods.js';
import { type OnNode, SEE_OPERATOR } from './secrets.js';

/** The operator has a revision to roll out first, and the kubelet backs off for up to five minutes. */
const PATIENCE = 15;

export function urlAt(address: string, port: 2379 | 2380): string {
  return formatUrl({ scheme: 'https', host: address, port });
}

export const snapshotInPod: StepKind<OnNode & { keep: number }> = {
  kind: 'openshift-save-snapshot',
  sign: '+',
  describe: ({ keep }) => `save a verified snapshot in ${SNAPSHOT_DIR}, keeping the last ${keep}`,
  simulate(_, facts) {
    facts.snapshotSaved = true;
  },

  async run({ node, address, keep }, { before }) {
    const name = `${stamp(new Date())}.db`;
    const script = `${sh`set -e; mkdir -p -m 700 ${SNAPSHOT_DIR}; cd ${SNAPSHOT_DIR}; f=${name}`}
${etcdctl(urlAt(address, 2379), SNAPSHOT_MS, ['snapshot', 'save', name])}
[ "$(head -c -32 "$f" | sha256sum | cut -c -64)" = "$(tail -c 32 "$f" | od -An -v -tx1 | tr -d ' \\n')" ] ||
  { rm -f "$f"; echo 'Error: it does not match the SHA-256 that etcd sent with it' >&2; exit 1; }
${pruneSnapshots(keep)}`;
    const { code, stderr } = await new Oc(before.desired).attempt(execArgs(node, script), { ms: SNAPSHOT_MS });
    const said = /^Error: (.*)/m.exec(stderr)?.[1] ?? stderr.trim();
    const fix = `Check the pod etcd-${node} and the room in /var/lib/etcd on ${node}, then run again.`;
    if (code !== 0) throw new QuorateError(`${node}: no snapshot was saved: ${said}`, fix);
  },
};

/** The step guards itself: the executor would take the operator's own adding for a change of plan. */
export const addUnlessAdded: StepKind<Parameters<typeof addMember.run>[0]> = {
  ...addMember,
  kind: 'openshift-add-member',
  guarded: false,
  describe: (params, before) => `${addMember.describe(params, before)}, unless the operator has`,
};

export const awaitVoter: StepKind<OnNode> = {
  kind: 'openshift-await-member',
  sign: '~',
  describe: () => 'wait until it runs and has caught up, promote it unless the operator has, and read through it',

  simulate({ host, node, address }, facts, before) {
    const member = memberOn(before, host);
    etcdOn(facts, host).running = true;
    answerAs(facts, before, host, { ...member, name: node, clientUrls: [urlAt(address, 2379)], learner: false });
  },

  async run({ host, node }, live) {
    const { before, after, fleet, progress } = live;
    const wanted: Member = memberOn(before, host);
    const complaint = await waitForController(live, PATIENCE * startTimeoutMs(before), async () => {
      const { etcd } = await leaderOf(fleet, before);
      const member = findMember(await etcd.members(), wanted);
      if (!member) return 'it is no longer in the member list';
      progress(member.name ? 'running' : `waiting for the pod etcd-${node}`);
      if (!member.name) return `the pod etcd-${node} has not started it`;
      // etcd refuses this until the learner has caught up.
      if (member.learner) await etcd.promote(member.id);
      const own = await etcdOf(fleet, after, rowOf(after, host));
      await own.read();
      const { memberId } = await own.status();
      return memberId === member.id ? undefined : `it answers as member ${memberId}, not ${member.id}`;
    });
    if (complaint) throw new QuorateError(`${host} did not become a voter: ${complaint}`, SEE_OPERATOR);
  },
};
