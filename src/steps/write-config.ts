import { posix } from 'node:path';
import type { Cluster } from '../model/cluster/cluster.js';
import { type ConfigFile, etcdOn, hostFacts, type Installation } from '../model/facts/facts.js';
import { listed } from '../model/words.js';
import type { ConfigEdit } from '../platforms/config/edit.js';
import { memberPlatform } from '../platforms/index.js';
import type { StepKind } from './step.js';
import { editedFiles, readEdited } from './support/member-config.js';

interface WriteConfig extends ConfigEdit {
  host: string;
  from: string;
}

function layoutOf({ from }: WriteConfig, before: Cluster): Installation {
  return etcdOn(before.facts, from);
}

function stagedPath(params: WriteConfig, before: Cluster, file: ConfigFile): string {
  const layout = layoutOf(params, before);
  return memberPlatform(layout).stagedPath(file, layout, hostFacts(before.facts, params.host).etcd);
}

function clone(params: WriteConfig, before: Cluster): ConfigFile[] {
  const files = editedFiles(layoutOf(params, before), hostFacts(before.facts, params.host), params);
  return files.map((file) => ({ ...file, path: stagedPath(params, before, file) }));
}

/** Gives a joiner a member's unit and settings, with its own identity. */
export const writeConfig: StepKind<WriteConfig> = {
  kind: 'write-config',
  sign: '+',
  staging: () => true,

  describe: (params, before) =>
    `write ${listed(layoutOf(params, before).files.map((file) => posix.basename(file.path)))}, modelled on ${params.from}`,

  edits: (params, before) =>
    clone(params, before).map(({ path, text }) => ({
      path,
      before: hostFacts(before.facts, params.host).etcd?.files.find((file) => file.path === path)?.text ?? '',
      after: text,
    })),

  simulate(params, facts, before) {
    const { platform, service, user, binary, needs, settings } = layoutOf(params, before);
    const layout = { platform, service, user, binary, needs, files: clone(params, before) };
    const renamed = Object.entries(settings).map(([name, value]) => [name, params.renames[value] ?? value]);
    const own = { ...Object.fromEntries(renamed), ...params.changes };
    hostFacts(facts, params.host).etcd = { ...layout, settings: own, enabled: false, running: false };
  },

  async run(params, { before, fleet, journal }) {
    const machine = hostFacts(before.facts, params.host);
    const files = await readEdited(await fleet.shell(params.from), layoutOf(params, before), machine, params);
    const copies = files.map(({ file, data }) => ({
      path: stagedPath(params, before, file),
      data,
      owner: file.owner,
      mode: file.mode,
    }));
    await journal.write(params.host, '', copies);
  },
};
