import type { Cluster } from '../model/cluster/cluster.js';
import { etcdOn, hostFacts } from '../model/facts/facts.js';
import { simulateOwed } from '../model/simulate/owed.js';
import { ETCD } from '../model/tls/daemons.js';
import { listed } from '../model/words.js';
import type { ConfigEdit } from '../platforms/config/edit.js';
import type { Edit, StepKind } from './step.js';
import { editedFiles, readEdited } from './support/member-config.js';

interface EditConfig extends ConfigEdit {
  host: string;
  /** It takes back a change that was for the time being, so no rollback may undo it. */
  lasting?: boolean;
}

function edits(params: EditConfig, before: Cluster): Edit[] {
  const machine = hostFacts(before.facts, params.host);
  const etcd = etcdOn(before.facts, params.host);
  return editedFiles(etcd, machine, params)
    .map(({ path, text }, i) => ({ path, before: etcd.files[i]?.text ?? '', after: text }))
    .filter((edit) => edit.before !== edit.after);
}

/** Changes a member's settings in place. */
export const editConfig: StepKind<EditConfig> = {
  kind: 'edit-config',
  sign: '~',
  edits,

  describe(params, before) {
    const renames = Object.entries(params.renames).map(([old, next]) => `${old} to ${next}`);
    const what = listed(renames.length > 0 ? renames : Object.keys(params.changes));
    return `change ${what} in ${listed(edits(params, before).map((edit) => edit.path))}`;
  },

  simulate(params, facts) {
    const machine = hostFacts(facts, params.host);
    const etcd = etcdOn(facts, params.host);
    simulateOwed(machine, ETCD, []);
    if (etcd.running) etcd.liveSettings ??= etcd.settings;
    etcd.files = editedFiles(etcd, machine, params);
    etcd.settings = { ...etcd.settings, ...params.changes };
  },

  async run(params, { before, fleet, journal }) {
    const machine = hostFacts(before.facts, params.host);
    const etcd = etcdOn(before.facts, params.host);
    const files = await readEdited(await fleet.shell(machine.name), etcd, machine, params);
    if (etcd.running) await journal.owe(machine.name, ETCD, []);
    await journal.write(
      machine.name,
      ETCD,
      files.filter((file) => file.changed),
    );
    if (params.lasting) journal.keep(machine.name, ETCD);
  },
};
