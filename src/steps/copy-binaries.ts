import { posix } from 'node:path';
import { hostRows } from '../model/cluster/cluster.js';
import { hostFacts } from '../model/facts/facts.js';
import { releaseOn } from '../model/releases/state.js';
import { must } from '../remote/commands.js';
import { readStream, writeStream } from '../remote/files.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

interface CopyBinaries {
  host: string;
  from: string;
  source: string;
  path: string;
}

export const copyBinaries: StepKind<CopyBinaries> = {
  kind: 'copy-binaries',
  sign: '+',
  staging: () => true,
  describe: ({ from, path }) => `copy ${path}, and etcd's tools beside it, from ${from}`,

  simulate({ host, from, path }, facts, before) {
    const source = hostRows(before).find((row) => row.name === from);
    const version = (source && releaseOn(source)) ?? before.version;
    hostFacts(facts, host).programs[path] = version ?? null;
  },

  async run({ host, from, source, path }, { fleet, journal }) {
    const [theirs, ours] = await Promise.all([fleet.shell(from), fleet.shell(host)]);
    const [sourceDir, dir] = [posix.dirname(source), posix.dirname(path)];
    const present = (where: string): string => sh`for t in etcdctl etcdutl; do [ ! -x ${where}/$t ] || echo $t; done`;
    const [offered, held] = await Promise.all([
      must(theirs, 'list its tools', present(sourceDir)),
      must(ours, 'list its tools', present(dir)),
    ]);
    const copy = (a: string, b: string): Promise<unknown> =>
      writeStream(ours, b, readStream(theirs, a), { mode: '755' });
    const tools = offered.split('\n').filter((tool) => tool && !held.includes(tool));
    await journal.undo.remember(host, [path, ...tools.map((tool) => `${dir}/${tool}`)]);
    // etcd comes last, as its presence is how a later run tells that this step is done.
    for (const tool of tools) await copy(`${sourceDir}/${tool}`, `${dir}/${tool}`);
    await copy(source, path);
    await must(ours, `run the copy of etcd from ${from}`, sh`env -i ${path} --version`);
  },
};
