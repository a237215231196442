import { damagedConfigs } from '../model/checks/files.js';
import { rowOf } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { type ConfigFile, etcdOn, hostFacts } from '../model/facts/facts.js';
import { type ConfigEdit, installationAfter } from '../platforms/config/edit.js';
import { memberPlatform } from '../platforms/index.js';
import { Unrecognised } from '../platforms/platform.js';
import type { StepKind } from './step.js';
import { readAsEdited } from './support/member-config.js';
import { rehearse } from './support/rehearse.js';

export interface RehearseMember extends ConfigEdit {
  host: string;
  /** The member whose files it will get, with this edit. It may be the host itself. */
  from: string;
  /** Set where no peer can be counted on, as before a restore. */
  alone?: boolean;
  /** The real start will be on the data that it has now. */
  keepsData?: boolean;
  /** Stands for all that the rehearsal depends on, so that the rest of the plan can tell whether it still holds. */
  proves?: string;
}

/** Shows that etcd will start on a host, before the cluster is changed for it. If not, its staging is taken back. */
export const rehearseMember: StepKind<RehearseMember> = {
  kind: 'rehearse-member',
  sign: '~',

  describe: ({ from, alone }, { facts }) =>
    `rehearse: start a copy of ${etcdOn(facts, from).service}${alone ? '' : ' as far as its peers'}`,

  objections: ({ from }, before) => damagedConfigs(before, from),

  simulate({ host, proves }, facts) {
    hostFacts(facts, host).rehearsed = proves;
  },

  async run(params, live) {
    const { host, from, alone, keepsData } = params;
    const { before, fleet, journal } = live;
    const [model, machine] = [etcdOn(before.facts, from), hostFacts(before.facts, host)];
    const own = from === host;
    const etcd = own ? model : { ...installationAfter(model, params), host: { hostname: machine.hostname ?? host } };
    const staged = async (): Promise<ConfigFile[]> =>
      (await readAsEdited(await fleet.shell(from), model, machine, params)).map((file) => ({
        ...file,
        path: memberPlatform(etcd).stagedPath(file, etcd, machine.etcd),
      }));
    const start = { host, etcd, files: staged(), hasData: keepsData === true, staged: !own, withPeers: !alone };
    const problem = await rehearse(live, start).catch((error) => {
      if (!(error instanceof Unrecognised)) throw error;
      const why = `no harmless copy can be made of its files: ${error.message}`;
      // Where no member is removed for it, the real start is the proof, and a join that fails is undone.
      if (alone || !rowOf(before, host).member) return void live.progress(`not rehearsed, as ${why}`);
      return why;
    });
    if (!problem) return journal.undo.close();
    throw new QuorateError(
      `${host}: etcd would not start: ${problem}\nThe member list was not changed for it. ${await journal.undo.run()}`.trim(),
      `Mend the cause on ${host}, then run again.${alone ? ` To go on without ${host}, list it under [retired_etcd].` : ''}`,
    );
  },
};
