import { posix } from 'node:path';
import { type Cluster, rowOf } from '../model/cluster/cluster.js';
import { pendingId } from '../model/cluster/data.js';
import { QuorateError } from '../model/errors.js';
import {
  type ConfigFile,
  etcdOn,
  type Installation,
  type Member,
  present,
  type Settings,
} from '../model/facts/facts.js';
import { MAKE_STATE_DIR } from '../model/facts/intent.js';
import { trustFilesOf } from '../model/facts/settings.js';
import { TEMPORARY_BIN, TEMPORARY_DIR, TEMPORARY_NAME, TEMPORARY_UNIT } from '../model/facts/temporary.js';
import { has } from '../model/releases/lookup.js';
import { answerAs } from '../model/simulate/members.js';
import { certsIn } from '../model/tls/daemons.js';
import { unique } from '../model/words.js';
import { envName } from '../platforms/config/env.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { Shell } from '../remote/shell.js';
import type { Live, StepKind } from './step.js';
import { caPem } from './support/authority.js';
import { awaitMember, logOf } from './support/await-member.js';
import { changeMembership, findMember } from './support/members.js';
import { rehearse } from './support/rehearse.js';
import { copyProgram } from './support/running-etcd.js';

interface StartTemporaryVoter {
  host: string;
  peerUrl: string;
  clientUrl: string;
  initialCluster: string;
  /** CAs to trust besides those that its host does. */
  trust: string[];
}

/** Settings that members must agree on. */
const SHARED =
  /cert-file|key-file|cert-auth|auto-tls|cipher|heartbeat|election-timeout|quota|^max-|snapshot-count|^auth-token/;

export const TEMPORARY_ETCD: Installation = {
  platform: 'systemd',
  service: `${TEMPORARY_NAME}.service`,
  enabled: false,
  running: false,
  user: 'root',
  needs: [],
  files: [],
  settings: { 'data-dir': TEMPORARY_DIR },
};

function memberOf({ peerUrl, clientUrl }: StartTemporaryVoter): Member {
  return { id: pendingId(''), name: TEMPORARY_NAME, peerUrls: [peerUrl], clientUrls: [clientUrl], learner: false };
}

/** A third voter beside one of two, with that host's certificates, so that each of the two can restart. */
export const startTemporaryVoter: StepKind<StartTemporaryVoter> = {
  kind: 'start-temporary-voter',
  sign: '+',
  guarded: true,
  describe: ({ peerUrl }) => `run a temporary voter at ${peerUrl}`,

  simulate(params, facts, before) {
    const members = [...before.members, memberOf(params)];
    // The live guard has compared the list with the real one before this step, so it is no longer only presumed.
    for (const answer of facts.answers) delete answer.presumed;
    answerAs(facts, { ...before, members, listed: true }, null, memberOf(params));
  },

  async prove(params, live) {
    const { host } = params;
    const { journal } = live;
    journal.undo.open(host);
    const files = await stage(params, live);
    const start = { host, etcd: TEMPORARY_ETCD, files: Promise.resolve(files), hasData: false, withPeers: true };
    const problem = await rehearse(live, start);
    if (!problem) return;
    throw new QuorateError(
      `${host}: the temporary voter would not start: ${problem}\nThe member list was not changed for it. ${await journal.undo.run()}`,
      'Mend the cause and run again; or leave out etcd_temporary_voter, and allow the downtime.',
    );
  },

  async run(params, live) {
    const { host, peerUrl } = params;
    const shell = await live.fleet.shell(host);
    const platform = memberPlatform(TEMPORARY_ETCD);
    const learner = has(live.before.version, 'learners');
    const listed = (members: Member[]): Member | undefined => findMember(members, memberOf(params));
    await changeMembership(
      live,
      'add the temporary voter',
      (members) => !!listed(members),
      (etcd) => etcd.addMember([peerUrl], learner),
    );
    await must(shell, 'start the temporary voter', platform.start(TEMPORARY_ETCD));
    const row = present(
      live.after.rows.find((each) => each.verdict === 'temporary'),
      'temporary voter',
    );
    const problem = await awaitMember(live, live.after, row, shell, TEMPORARY_ETCD);
    if (problem) {
      const log = await logOf(shell, platform.log(TEMPORARY_ETCD));
      const fix =
        'Mend the cause and run again, which first removes it; or leave out etcd_temporary_voter, and allow the downtime.';
      throw new QuorateError(`${host}: the temporary voter did not come up: ${problem}${log}`, fix);
    }
    const asLearner = (cluster: Cluster): Member[] =>
      cluster.members.map((each) => (each === row.member ? { ...each, learner } : each));
    const expected = { ...live.before, members: asLearner(live.after) };
    const promoted = (members: Member[]): boolean => listed(members)?.learner === false;
    await changeMembership(
      live,
      'promote the temporary voter',
      promoted,
      (etcd, members) => etcd.promote(present(listed(members), 'temporary voter').id),
      expected,
    );
  },
};

async function stage(
  { host, peerUrl, clientUrl, initialCluster, trust }: StartTemporaryVoter,
  live: Live,
): Promise<ConfigFile[]> {
  const { machine } = rowOf(live.before, host);
  const { settings, user, binary } = etcdOn(live.before.facts, host);
  const cas = unique([...trust, ...trustFilesOf(settings).flatMap((file) => certsIn(machine, file))]);
  const bundle = `${TEMPORARY_DIR}.crt`;
  const own: Settings = {
    ...Object.fromEntries(Object.entries(settings).filter(([name]) => SHARED.test(name))),
    ...Object.fromEntries(
      Object.keys(settings)
        .filter((name) => name.endsWith('ca-file'))
        .map((name) => [name, bundle]),
    ),
    name: TEMPORARY_NAME,
    'data-dir': TEMPORARY_DIR,
    'initial-cluster': initialCluster,
    'initial-cluster-state': 'existing',
    'listen-peer-urls': listenOn(peerUrl),
    'initial-advertise-peer-urls': peerUrl,
    'listen-client-urls': listenOn(clientUrl),
    'advertise-client-urls': clientUrl,
  };
  const shell = await live.fleet.shell(host);
  const program = binary ?? `${await directoryForProgram(shell)}/etcd`;
  const prepare = `set -e; ${MAKE_STATE_DIR}; ${sh`mkdir -p -m 700 ${TEMPORARY_DIR}; chown ${user}: ${TEMPORARY_DIR}`}; ${binary ? '' : copyProgram(settings, program)}`;
  await live.journal.undo.remember(host, [TEMPORARY_DIR, program]);
  await must(shell, 'prepare the temporary voter', prepare);
  // SELinux would keep systemd from reading an environment file in quorate's directory.
  const environment = Object.entries(own).map(
    ([name, value]) => `Environment=${JSON.stringify(`${envName(name)}=${value}`).replaceAll('%', '%%')}`,
  );
  const unit = `[Unit]
Description=quorate's temporary etcd voter
After=network-online.target
Wants=network-online.target
[Service]
User=${user}
${environment.join('\n')}
ExecStart=${program}
Restart=on-failure
RestartSec=1
LimitNOFILE=65536
[Install]
WantedBy=multi-user.target
`;
  await live.journal.write(host, '', [
    { path: bundle, data: cas.map((ca) => caPem(live, ca)).join('') },
    { path: TEMPORARY_UNIT, data: unit },
  ]);
  return [{ path: TEMPORARY_UNIT, syntax: 'unit', text: unit, digest: '', owner: 'root:root', mode: '644' }];
}

/** A host whose /usr is read-only takes the copy in quorate's own directory. */
async function directoryForProgram(shell: Shell): Promise<string> {
  const { code } = await shell.run(sh`[ -w ${posix.dirname(TEMPORARY_BIN)} ]`);
  return code === 0 ? TEMPORARY_BIN : `${TEMPORARY_DIR}.bin`;
}

/** etcd listens on addresses only. */
function listenOn(url: string): string {
  return url.replace(/\/\/[a-z][^:]*:/i, '//0.0.0.0:');
}
