import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { installBinaries, installCluster, labTest } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';
import { script } from '../lab/process.js';

// A copy is packed, as packing runs the build, which would rewrite dist/ under the other tests.
const COPY = `cd "$1"; git ls-files -z -co --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -xC "$2"
  cd "$2"; git init -q; git add .; git -c user.name=lab -c user.email=lab@example.org commit -qm copy
  ln -s "$1/node_modules" .`;
const INSTALL = `cd "$1"; export npm_config_prefer_offline=true npm_config_audit=false npm_config_fund=false
  npm pack --silent "$2"; npm install --silent --global --ignore-scripts --prefix "$1" ./quorate-*.tgz`;

describe('the package', () => {
  labTest(
    'scales a cluster up once installed, from a checkout and from a git URL',
    async (lab) => {
      const [source, packed, cloned] = ['source', 'packed', 'cloned'].map((name) => join(lab.dir, name));
      for (const dir of [source, packed, cloned]) mkdirSync(dir);
      await script(COPY, PROJECT, source);
      const [hosts] = await Promise.all([
        lab.addHosts('etcd-1', 'etcd-2', 'etcd-3'),
        script(INSTALL, packed, source),
        script(INSTALL, cloned, `git+file://${source}`),
      ]);
      await script('rm -r "$1"', source);
      const [first, ...joiners] = hosts;
      const [cluster] = await Promise.all([
        installCluster(lab, { hosts: [first] }),
        ...joiners.map((host) => installBinaries(host, '3.5')),
      ]);
      const writer = await cluster.startWriter();

      for (const [i, prefix] of [packed, cloned].entries()) {
        const inventory = lab.inventory({ etcd: [first], new_etcd: joiners.slice(0, i + 1) });
        const { code, stdout, stderr } = await lab.exec(`${prefix}/bin/quorate`, [
          'apply',
          'scaleup',
          '-i',
          inventory,
          '--yes',
        ]);
        expect(code, stdout + stderr).to.equal(0);
        await cluster.assertHealthy(hosts.slice(0, i + 2));
      }
      expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
    },
    { timeoutMs: 480_000 },
  );
});
