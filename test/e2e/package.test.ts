import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { installBinaries, installCluster, labTest } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';
import { script } from '../lab/process.js';

const QUIET =
  'export npm_config_prefer_offline=true npm_config_audit=false npm_config_fund=false npm_config_loglevel=error';
// A copy is packed, as packing runs the build, which would rewrite dist/ under the other tests.
const COPY = `cd "$1"; git ls-files -z -co --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -xC "$2"
  cd "$2"; git init -q; git add .; git -c user.name=lab -c user.email=lab@example.org commit -qm copy
  ln -s "$1/node_modules" .`;
const PACK = `${QUIET}; cd "$1"; npm pack "$2" >&2; gunzip < quorate-*.tgz | sha256sum`;
const INSTALL = `${QUIET}; cd "$1"; npm install --global --ignore-scripts --prefix . ./quorate-*.tgz`;

describe('the package', () => {
  labTest('is the same from a checkout and from a git URL, and scales a cluster up once installed', async (lab) => {
    const [source, packed, cloned] = ['source', 'packed', 'cloned'].map((name) => join(lab.dir, name));
    for (const dir of [source, packed, cloned]) mkdirSync(dir);
    await script(COPY, PROJECT, source);
    const digests = await Promise.all([script(PACK, packed, source), script(PACK, cloned, `git+file://${source}`)]);
    expect(digests[1]).to.equal(digests[0]);
    await script('rm -r "$1"', source);

    const hosts = await lab.addHosts('etcd-1', 'etcd-2');
    const [first, joiner] = hosts;
    const [cluster] = await Promise.all([
      installCluster(lab, { hosts: [first] }),
      installBinaries(joiner),
      script(INSTALL, cloned),
    ]);
    const writer = await cluster.startWriter();

    const inventory = lab.inventory({ etcd: [first], new_etcd: [joiner] });
    const { code, stdout, stderr } = await lab.exec(`${cloned}/bin/quorate`, [
      'apply',
      'scaleup',
      '-i',
      inventory,
      '--yes',
    ]);

    expect(code, stdout + stderr).to.equal(0);
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ failed: 0, lost: 0 });
  });
});
