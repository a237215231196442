import { posix } from 'node:path';
import type { Cluster } from '../model/cluster/cluster.js';
import { etcdOn, hostFacts, type Installation } from '../model/facts/facts.js';
import { blocker } from '../model/plan.js';
import { listed } from '../model/words.js';
import { type ConfigEdit, installationAfter } from '../platforms/config/edit.js';
import { withoutEmpty } from '../platforms/config/effective.js';
import { memberPlatform } from '../platforms/index.js';
import { overridingFile } from '../platforms/members/leftover-files.js';
import type { StepKind } from './step.js';
import { editedFiles, readEdited } from './support/member-config.js';

interface WriteConfig extends ConfigEdit {
  host: string;
  from: string;
}

function layoutOf({ from }: WriteConfig, before: Cluster): Installation {
  return etcdOn(before.facts, from);
}

/** The joiner's installation, once it is written. */
function clone(params: WriteConfig, before: Cluster): Installation {
  const model = layoutOf(params, before);
  const machine = hostFacts(before.facts, params.host);
  const layout = installationAfter(model, params);
  const { platform, service, user, binary, needs, paths } = layout;
  const files = editedFiles(model, machine, params).map((file) => ({
    ...file,
    path: memberPlatform(layout).stagedPath(file, layout, machine.etcd),
  }));
  const renamed = Object.entries(model.settings).map(([name, value]) => [name, params.renames[value] ?? value]);
  return {
    ...{ platform, service, user, binary, needs, files, enabled: false, running: false },
    settings: withoutEmpty({ ...Object.fromEntries(renamed), ...params.changes }),
    paths: paths?.map((path) => params.renames[path] ?? path),
    host: model.host && { hostname: machine.hostname ?? machine.name },
  };
}

/** Gives a joiner a member's unit and settings, with its own identity. */
export const writeConfig: StepKind<WriteConfig> = {
  kind: 'write-config',
  sign: '+',
  staging: () => true,

  describe: (params, before) =>
    `write ${listed(layoutOf(params, before).files.map((file) => posix.basename(file.path)))}, modelled on ${params.from}`,

  edits: (params, before) =>
    clone(params, before).files.map(({ path, text }) => ({
      path,
      before: hostFacts(before.facts, params.host).etcd?.files.find((file) => file.path === path)?.text ?? '',
      after: text,
    })),

  objections(params, before) {
    const { host, from } = params;
    const { etcd } = hostFacts(before.facts, host);
    const leftover = etcd && overridingFile(etcd, clone(params, before));
    if (!leftover) return [];
    const message = `Its own ${leftover.path}, which ${from} lacks, would override the ${leftover.setting} that it must join with`;
    return [
      blocker(
        'config-overridden',
        host,
        message,
        `Give ${from} and ${host} their settings in files of the same names, or move that file away if ${host} is no member.`,
      ),
    ];
  },

  simulate(params, facts, before) {
    hostFacts(facts, params.host).etcd = clone(params, before);
  },

  async run(params, { before, fleet, journal }) {
    const machine = hostFacts(before.facts, params.host);
    const files = await readEdited(await fleet.shell(params.from), layoutOf(params, before), machine, params);
    const staged = clone(params, before).files;
    const copies = files.map(({ file, data }, i) => ({
      path: staged[i]?.path ?? file.path,
      data,
      owner: file.owner,
      mode: file.mode,
    }));
    await journal.write(params.host, '', copies);
  },
};
