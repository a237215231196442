import { type Cluster, memberOn, rowOf } from '../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../model/errors.js';
import { etcdOn, type Facts, type Settings } from '../model/facts/facts.js';
import { differing } from '../model/settings/declared.js';
import { changeMember } from '../model/simulate/members.js';
import { ETCD } from '../model/tls/daemons.js';
import { listed } from '../model/words.js';
import type { ConfigEdit } from '../platforms/config/edit.js';
import { withoutEmpty } from '../platforms/config/effective.js';
import { memberPlatform } from '../platforms/index.js';
import { editConfig } from './edit-config.js';
import { restartMember } from './restart-member.js';
import { startMember } from './start-member.js';
import type { Live, StepKind } from './step.js';
import { etcdOf } from './support/members.js';
import { rehearseEdit } from './support/rehearse-edit.js';

interface ChangeSettings {
  host: string;
  /** An empty value unsets. A value may be in the files already, and only the process lack it. */
  changes: Settings;
}

const FIX = 'Correct etcd_settings, or mend what the log shows, and run again.';

function editOf({ host, changes }: ChangeSettings): ConfigEdit & { host: string } {
  return { host, renames: {}, changes };
}

/** A member that is down is started as a repair would start it. */
function starterOf({ host }: ChangeSettings, before: Cluster): StepKind<{ host: string; afresh: true }> {
  return rowOf(before, host).up ? restartMember : startMember;
}

/** As in "set snapshot-count=5000, unset enable-v2". */
export function changesInWords(changes: Settings): string[] {
  const entries = Object.entries(changes);
  const set = entries.flatMap(([name, value]) => (value && name !== 'initial-cluster' ? [`${name}=${value}`] : []));
  const unset = entries.flatMap(([name, value]) => (value ? [] : [name]));
  return [...(set.length > 0 ? [`set ${listed(set)}`] : []), ...(unset.length > 0 ? [`unset ${listed(unset)}`] : [])];
}

export function simulateEdit(edit: ConfigEdit & { host: string }, facts: Facts, before: Cluster): void {
  editConfig.simulate(edit, facts, before);
  const etcd = etcdOn(facts, edit.host);
  etcd.settings = withoutEmpty(etcd.settings);
}

/** A member tells the others its name each time that it starts. */
export function simulateRename({ host, changes: { name } }: ChangeSettings, facts: Facts, before: Cluster): void {
  if (name) changeMember(facts, before, memberOn(before, host).id, { name });
}

/**
 * Edits one member's settings and restarts it. As one step, it rehearses the edit before any file has it, and no
 * interruption between steps can leave a value in the files that etcd has not been seen to start with.
 */
export const changeSettings: StepKind<ChangeSettings> = {
  kind: 'change-settings',
  sign: '~',
  guarded: true,
  pauses: true,
  quorumRisk: 'downtime',
  objections: (params, before) => restartMember.objections?.(params, before) ?? [],
  edits: (params, before) => editConfig.edits?.(editOf(params), before) ?? [],

  describe: (params, before) =>
    [...changesInWords(params.changes), starterOf(params, before).describe({ ...params, afresh: true }, before)].join(
      ', ',
    ),

  simulate(params, facts, before) {
    simulateEdit(editOf(params), facts, before);
    starterOf(params, before).simulate({ ...params, afresh: true }, facts, before);
    simulateRename(params, facts, before);
  },

  prove: (params, live) => rehearseEdit(live, params.host, editOf(params), FIX),

  async run(params, live) {
    const { host } = params;
    const starter = starterOf(params, live.before);
    await editConfig.run(editOf(params), live);
    try {
      await starter.run({ host, afresh: true }, live);
    } catch (error) {
      if (!(error instanceof QuorateError)) throw error;
      // A restart has rolled back this run's edit by itself.
      const rolledBack =
        starter === restartMember ? await backToLastRunning(params, live) : await live.journal.rollBack(host, ETCD);
      throw new QuorateError(
        error.message + rolledBack,
        `If a new value is the cause, correct etcd_settings. ${error.fix}`,
        {
          cause: error,
        },
      );
    }
  },
};

/**
 * The files may have had a fatal value before this run, from an edit by hand or from a run that was killed before its
 * restart. No dated copy then helps, so the member gets the values that its process had. Says how that went.
 */
async function backToLastRunning({ host, changes }: ChangeSettings, live: Live): Promise<string> {
  const { before, fleet } = live;
  const row = rowOf(before, host);
  const etcd = etcdOn(before.facts, host);
  const running = etcd.liveSettings ?? etcd.settings;
  const written = memberPlatform(etcd).settingsOf(etcd.files, etcd, row.machine.hostname ?? host);
  const back = differing(Object.fromEntries(Object.keys(changes).map((name) => [name, running[name] ?? ''])), written);
  if (Object.keys(back).length === 0) return '';
  const answer = await etcdOf(fleet, before, row)
    .then((client) => client.status())
    .catch(() => undefined);
  if (answer) return '';
  const what = `Went back to what it last ran with (${changesInWords(back).join(', ')})`;
  try {
    await editConfig.run({ ...editOf({ host, changes: back }), lasting: true }, live);
    await restartMember.run({ host }, { ...live, after: before });
    return `\n${what}; it is healthy again.`;
  } catch (error) {
    return `\n${what}, and that failed too: ${messageOf(error)}`;
  }
}
