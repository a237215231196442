import { posix } from 'node:path';
import { managedRows } from '../model/cluster/cluster.js';
import { QuorateError } from '../model/errors.js';
import { hostFacts, type ReleaseArchive } from '../model/facts/facts.js';
import { simulateOwed } from '../model/simulate/owed.js';
import { ETCD } from '../model/tls/daemons.js';
import { listed, stamp } from '../model/words.js';
import { must } from '../remote/commands.js';
import { writeStream } from '../remote/files.js';
import { flush } from '../remote/flush.js';
import { fileDigest } from '../remote/local-files.js';
import { quote, sh } from '../remote/quote.js';
import type { StepKind } from './step.js';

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

  simulate({ host, archive, path }, facts) {
    const machine = hostFacts(facts, host);
    simulateOwed(machine, ETCD, []);
    machine.programs[path] = archive.version;
  },

  async run({ host, archive, path }, { before, fleet, journal }) {
    if ((await fileDigest(archive.path)) !== archive.sha256)
      throw new QuorateError(`${archive.path} has changed since the plan was made`, 'Plan again.');
    const { execa } = await import('execa');
    const shell = await fleet.shell(host);
    const targets = Object.entries(archive.entries).map(([tool, entry]) => ({
      entry,
      to: tool === ETCD ? path : `${posix.dirname(path)}/${tool}`,
    }));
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
    const running = hostFacts(before.facts, host).etcd?.running;
    if (running) await journal.owe(host, ETCD, []);
    const dated = `.quorate-${stamp(new Date()).slice(0, -1)}`;
    const swaps = targets.map(
      ({ to }) =>
        sh`[ ! -e ${to} ] || cp -a -l ${to} ${to + dated} || cp -a ${to} ${to + dated}; mv -f ${to}.quorate-new ${to}`,
    );
    await must(shell, 'install the release', ['set -e', ...swaps, flush(quote(posix.dirname(path)))].join('\n'));
    if (running) journal.replaced(host, ETCD, path, path + dated);
  },
};
