// From one host's name to a tried backup, on the layouts of several installers.
import { expect } from 'chai';
import { apply, expectNothingToDo, quorate } from '../e2e/support.js';
import { discovered, expectSnapshotOf, filesIn, groupsIn, leftByTrials, putWith } from '../e2e/tools-support.js';
import { artifactOnHost, type Host, labTest } from '../lab/index.js';
import { SETUPS } from '../matrix/setups.js';
import { Subject } from '../matrix/subject.js';

interface Case {
  /** Flags for every command. */
  flags?: string[];
  /** Why `quorate cert` is refused. */
  noCertificate?: RegExp;
  /** What the docs ask of the operator first. */
  prepare?(host: Host): Promise<unknown>;
}

const NO_KEY = /key of a valid CA/;
const withTools = (version: string) => async (host: Host) =>
  host.sh(`cp ${await artifactOnHost(`etcd-${version}`)}/usr/bin/etcd* /usr/local/bin`);

const CASES: Record<string, Case> = {
  openshift: {},
  rhel: {},
  debian: { noCertificate: /plain HTTP/ },
  kubespray: {},
  kubeasz: {},
  pigsty: { flags: ['-e', '@password.yml'], noCertificate: NO_KEY },
  'auto-tls': { noCertificate: /auto-tls/ },
  'dns-names': {},
  compose: { noCertificate: NO_KEY, prepare: withTools('3.7') },
  k3s: { prepare: withTools('3.6') },
  kubeadm: { prepare: withTools('3.5') },
};

describe('the tools, on the layout', () => {
  for (const [name, { flags = [], noCertificate, prepare }] of Object.entries(CASES)) {
    labTest(name, async (lab) => {
      const { hosts, cluster } = await Subject.install(lab, SETUPS[name], 3);
      await Promise.all(hosts.map((host) => prepare?.(host)));
      lab.file('password.yml', `etcd_password: ${cluster.password}\n`);
      const writer = await cluster.startWriter();

      const { inventory, text, stderr } = await discovered(lab, hosts[1].name, ...flags);
      expect(await groupsIn(lab, inventory), text).to.deep.equal({ etcd: hosts.map((host) => host.name) });
      expect(stderr).to.equal('');
      if (cluster.password) expect(text).not.to.include(cluster.password);
      if (flags.length === 0) await expectNothingToDo(lab, inventory);
      else await quorate(lab, 0, ['plan', '-i', inventory, ...flags, '--detailed-exitcode']);

      await quorate(lab, 0, ['etcdctl', '-i', inventory, ...flags, '--', 'put', '/layout', name]);
      expect(await cluster.etcdctl(['get', '/layout', '--print-value-only'])).to.equal(`${name}\n`);

      await apply(lab, inventory, 'backup', '-e', 'dest=backups/', ...flags);
      const backup = `backups/${filesIn(lab, 'backups')}`;
      await expectSnapshotOf(lab, cluster, backup);
      await apply(lab, inventory, 'verify-backup', '-e', `snapshot=${backup}`, ...flags);
      expect(await leftByTrials(hosts)).to.equal('');

      const issued = await quorate(lab, noCertificate ? 3 : 0, [
        'cert',
        'app',
        '-i',
        inventory,
        ...flags,
        '--out',
        'app',
      ]);
      if (noCertificate) expect(issued.stderr).to.match(noCertificate);
      else expect(await putWith(lab, issued.stdout, '/app')).to.include({ code: 0, stdout: 'OK\n' });

      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    });
  }
});
