import { posix } from 'node:path';
import { someOf } from '../model/checks/release-path.js';
import { managedRows } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { hostFacts, type ReleaseArchive } from '../model/facts/facts.js';
import { minorOf, minorsAhead } from '../model/facts/version.js';
import { risk } from '../model/plan.js';
import { seriesOf } from '../model/releases/lookup.js';
import { simulateOwed } from '../model/simulate/owed.js';
import { ETCD } from '../model/tls/daemons.js';
import { listed, stamp } from '../model/words.js';
import { must } from '../remote/commands.js';
import { writeStream } from '../remote/files.js';
import { flush } from '../remote/flush.js';
import { fileDigest } from '../remote/local-files.js';
import { quote, sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { duplicate, keptPath, PROGRAMS, programPath, proveDataFits } from './support/release.js';

interface InstallRelease {
  host: string;
  archive: ReleaseArchive;
  /** Where etcd goes. Its tools go beside it. */
  path: string;
}

/** Installs etcd and its tools from a release archive on the operator's machine. */
export const installRelease: StepKind<InstallRelease> = {
  kind: 'install-release',
  sign: '~',
  needsSnapshot: ({ host }, before) => managedRows(before).some((row) => row.name === host),
  describe: ({ archive, path }) =>
    `install ${listed(Object.keys(archive.entries).sort())} ${archive.version} in ${posix.dirname(path)}`,

  risks({ host, archive }, before) {
    const keys = hostFacts(before.facts, host).stores?.v2Keys ?? [];
    if (keys.length === 0 || !seriesOf(archive.version)?.refusesV2Keys) return [];
    const message = `etcd ${minorOf(archive.version)} drops the v2 store, which no snapshot holds: ${someOf(keys)}`;
    return [risk('data-loss', null, message, 'Copy what you need of it first, through the v2 API.')];
  },

  simulate({ host, archive, path }, facts) {
    const machine = hostFacts(facts, host);
    simulateOwed(machine, ETCD, []);
    machine.programs[path] = archive.version;
  },

  prove: ({ host, archive }, live) => proveDataFits(live, host, archive.version),

  async run({ host, archive, path }, { before, fleet, journal }) {
    if ((await fileDigest(archive.path)) !== archive.sha256)
      throw new QuorateError(`${archive.path} has changed since the plan was made`, 'Plan again.');
    const { execa } = await import('execa');
    const shell = await fleet.shell(host);
    const targets = PROGRAMS.flatMap((program) => {
      const entry = archive.entries[program];
      return entry ? [{ entry, to: programPath(path, program) }] : [];
    });
    for (const { entry, to } of targets) {
      const tar = execa('tar', ['-xOf', archive.path, '--', entry], { buffer: false, encoding: 'buffer' });
      await writeStream(shell, `${to}.quorate-new`, tar.readable(), { mode: '755', backup: false });
    }
    // The program in place stays until its successor has been seen to run on this host.
    const { stdout, stderr } = await shell.run(sh`env -i ${path}.quorate-new --version`);
    if (!String(stdout).split(/\s/).includes(archive.version)) {
      await shell.run(sh`rm -f ${targets.map(({ to }) => `${to}.quorate-new`)}`);
      const said = `${stdout}${stderr}`.split('\n')[0];
      throw new QuorateError(
        `${host}: the etcd in the archive does not run there as ${archive.version}: ${said}`,
        'Give etcd_archive the release for these hosts.',
      );
    }
    const machine = hostFacts(before.facts, host);
    if (machine.etcd?.running) await journal.owe(host, ETCD, []);
    const swaps = targets.map(({ to }) => sh`mv -f ${to}.quorate-new ${to}`);
    const script = ['set -e', ...keepPrograms(machine.programs[path], archive, path), ...swaps];
    await must(shell, 'install the release', [...script, flush(quote(posix.dirname(path)))].join('\n'));
  },
};

/** Keeps the programs in place under the version of their etcd, where a rollback looks for them. */
function keepPrograms(old: string | null | undefined, archive: ReleaseArchive, binary: string): string[] {
  if (old === archive.version) return [];
  const label = old ?? stamp(new Date()).slice(0, -1);
  const goesBack = typeof old === 'string' && minorsAhead(archive.version, old) < 0;
  return PROGRAMS.flatMap((program) => {
    const path = programPath(binary, program);
    const kept = keptPath(path, label);
    // A run that was killed among the swaps has kept the old tools already, and some in place are new.
    const keep = `${sh`if [ -e ${path} ] && [ ! -e ${kept} ]; then `}${duplicate(path, kept)}; fi`;
    // A newer etcdutl would restore a snapshot in a form that this etcd cannot start on.
    return goesBack && program === 'etcdutl' && !archive.entries[program] ? [keep, sh`rm -f ${path}`] : [keep];
  });
}
