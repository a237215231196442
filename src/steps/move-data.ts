import { type Cluster, databaseBytes, rowOf } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { etcdOn, hostFacts, present } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { dataDirOf } from '../model/facts/settings.js';
import { takeDown } from '../model/simulate/members.js';
import { ETCD } from '../model/tls/daemons.js';
import { stamp } from '../model/words.js';
import type { ConfigEdit } from '../platforms/config/edit.js';
import { memberPlatform } from '../platforms/index.js';
import { commandFailure, must } from '../remote/commands.js';
import { backupOf } from '../remote/staging.js';
import { changesInWords, simulateEdit, simulateRename } from './change-settings.js';
import { editConfig } from './edit-config.js';
import { restartMember } from './restart-member.js';
import { setAsideScript } from './set-aside-data.js';
import type { Live, StepKind } from './step.js';
import { STOP_MS } from './stop-member.js';
import { awaitMember, logOf } from './support/await-member.js';
import { readEdited } from './support/member-config.js';
import { handOver } from './support/members.js';
import { destinationScript, type Move, moveScript, takeBackScript } from './support/move-script.js';
import { rehearseEdit } from './support/rehearse-edit.js';

/** `changes` holds the new `data-dir`, and whatever else is to change at the same restart. */
interface MoveData extends ConfigEdit {
  host: string;
}

/** The slowest disk that a copy is waited for on. */
const BYTES_PER_MS = 2000;

function placesOf({ host, changes }: MoveData, { facts }: Cluster): Pick<Move, 'from' | 'to'> {
  return { from: dataDirOf(etcdOn(facts, host).settings), to: dataDirOf(changes) };
}

/** Moves a member's data to another directory, and keeps the old copy. A member that is down is left stopped. */
export const moveData: StepKind<MoveData> = {
  kind: 'move-data',
  sign: '~',
  guarded: true,
  pauses: true,
  quorumRisk: 'downtime',
  objections: (params, before) => restartMember.objections?.(params, before) ?? [],
  edits: (params, before) => editConfig.edits?.(params, before) ?? [],

  describe(params, before) {
    const { from, to } = placesOf(params, before);
    const { service } = etcdOn(before.facts, params.host);
    const { 'data-dir': _, ...others } = params.changes;
    const start = rowOf(before, params.host).up ? ['start it'] : [];
    const copy = `copy ${from}/member to ${to} and rename the old one aside`;
    return [`stop ${service}`, copy, ...changesInWords(others), ...start].join(', ');
  },

  simulate(params, facts, before) {
    const { host } = params;
    const { from, to } = placesOf(params, before);
    const machine = hostFacts(facts, host);
    const old = present(machine.disks[from], `data of ${host}`);
    simulateEdit(params, facts, before);
    machine.disks[to] = { ...old, freeBytes: machine.destination?.disk.freeBytes ?? old.freeBytes };
    delete machine.disks[from];
    delete machine.destination;
    if (!rowOf(before, host).up) {
      delete etcdOn(facts, host).liveSettings;
      return takeDown(facts, before, host);
    }
    restartMember.simulate(params, facts, before);
    simulateRename(params, facts, before);
  },

  async prove(params, live) {
    const { host, renames, changes } = params;
    const places = placesOf(params, live.before);
    await must(await live.fleet.shell(host), `prepare ${places.to}`, destinationScript(places));
    // What keeps a member down may be just what the move is for, such as a full disk.
    if (!rowOf(live.before, host).up) return;
    // The WAL exists already, so it does not matter whether etcd could make one in its place.
    const ownWal = hostFacts(live.before.facts, host).disks[places.from]?.walIsMount;
    const edit = { renames, changes: { ...changes, ...(ownWal && { 'wal-dir': `${places.to}/wal` }) } };
    await rehearseEdit(
      live,
      host,
      edit,
      `Let etcd's user and its unit write to ${places.to}, or correct etcd_data_dir, and run again.`,
    );
  },

  async run(params, live) {
    const { host } = params;
    const { before, after, fleet, journal } = live;
    const { machine, up } = rowOf(before, host);
    const etcd = etcdOn(before.facts, host);
    const { from, to } = placesOf(params, before);
    const wal = walDirOf(etcd.settings) ?? `${to}/member/wal`;
    const move = { etcd, from, to, wal, aside: `${from}/member.quorate-${stamp(new Date())}` };
    const shell = await fleet.shell(host);
    const files = (await readEdited(shell, etcd, machine, params)).filter(({ changed }) => changed);
    const { script, stdin } = moveScript(move, files, up);
    const timeoutMs = STOP_MS + Math.max(machine.destination?.neededBytes ?? 0, databaseBytes(before)) / BYTES_PER_MS;

    if (up) await handOver(live, host);
    fleet.hangUp(host);
    const result = await shell.run(script, { stdin, timeoutMs });
    if (result.code !== 0) throw commandFailure(host, `move the data to ${to}`, result);
    if (!up || !after.quorum) return;
    const problem = await awaitMember(live, after, rowOf(after, host), shell, etcdOn(after.facts, host)).catch(
      messageOf,
    );
    if (!problem) return journal.confirm(host, ETCD, true);

    const log = await logOf(shell, memberPlatform(etcd).log(etcd));
    const [walWas = '', written = ''] = result.stdout.toString().split(/\n(.*)/s);
    for (const [i, { path }] of files.entries()) {
      const { backup } = backupOf(written, i);
      if (backup) journal.replaced(host, ETCD, path, backup);
    }
    const outcome = await takeBack(live, host, move, walWas).catch((error) => `\n${messageOf(error)}`);
    throw new QuorateError(
      `${host}: etcd did not come back on ${to}: ${problem}${log}${outcome}`,
      `No other member was touched. Mend the cause on ${host}, then run again.`,
    );
  },
};

/** Says how it went. */
async function takeBack(live: Live, host: string, move: Move, walWas: string): Promise<string> {
  const { before, fleet, journal } = live;
  const { etcd, to, aside } = move;
  const shell = await fleet.shell(host);
  const said = await must(shell, 'take the move back', takeBackScript(move, walWas), { timeoutMs: STOP_MS });
  if (!said.includes('unwritten'))
    return `\nIt stays on ${to}, as it has written there. The old copy is ${aside}, and must not be started from.`;
  return journal.rollBack(host, ETCD, async () => {
    const start = memberPlatform(etcd).start({ ...etcd, enabled: true });
    await must(shell, `start ${etcd.service}`, `${start}\n${setAsideScript([to])}`, { timeoutMs: STOP_MS });
    fleet.hangUp(host);
    return awaitMember(live, before, rowOf(before, host), shell, etcd);
  });
}
