// The fixtures were written by real etcd in the lab, and the IDs are as etcdctl gave them.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { expect } from 'chai';
import { execa } from 'execa';
import fc from 'fast-check';
import { contentOf } from '../../../src/discovery/database.js';
import { diskSurvey, disksIn } from '../../../src/discovery/disks.js';
import { walIdentity } from '../../../src/discovery/wal.js';
import { Survey } from '../../../src/platforms/survey.js';
import { db, readerOfFile } from './support.js';

const databaseContent = (file: Buffer) => contentOf(readerOfFile(file));
const WAL_34 = Buffer.from(
  'BAAAAAAAAIQIBBAAAAAAACAAAAAAAAAACAEQu4HH/AUaFgjN0pGL0riBz44BELKY6vGUg4b8zQEOAAAAAAAAgggF',
  'base64',
);
const WAL_35 = Buffer.from(
  'BAAAAAAAAIQIBBAAAAAAAB8AAAAAAACBCAEQvafIigsaFQiZq+SGgO6S/6UBEOfVuPq5k87aCwAOAAAAAAAAgggF',
  'base64',
);
const PACKAGE_IDS = { memberId: '8e9e05c52164694d', clusterId: 'cdf818194e3a8c32' };

describe('the head of a WAL', () => {
  it('gives all 64 bits of both IDs, unpadded', () => {
    expect(walIdentity(WAL_34)).to.deep.equal(PACKAGE_IDS);
    expect(walIdentity(WAL_35)).to.deep.equal({ memberId: 'a5fe4b7000d91599', clusterId: 'bb5389b9f4e2ae7' });
  });

  it('gives the right IDs or none when cut short', () => {
    for (let length = 0; length < WAL_34.length; length++) {
      expect(walIdentity(WAL_34.subarray(0, length)) ?? PACKAGE_IDS, `${length} bytes`).to.deep.equal(PACKAGE_IDS);
    }
  });

  it('gives none for zeros or noise', () => {
    expect(walIdentity(Buffer.alloc(128))).to.equal(undefined);
    const record = (noise: Uint8Array) => Buffer.concat([Buffer.from([noise.length, 0, 0, 0, 0, 0, 0, 0]), noise]);
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 120, size: 'max' }), (noise) => !walIdentity(record(noise))),
      { seed: 1 },
    );
  });
});

describe('the head of a database', () => {
  it("tells keys from a package's empty cluster and from a failed start", () => {
    expect(['keys', 'package', 'failed-start'].map(db).map(databaseContent)).to.deep.equal([
      undefined,
      'empty',
      'blank',
    ]);
  });

  it('never takes one with keys for empty, wherever it is cut', () => {
    const keys = db('keys');
    for (let length = 0; length < keys.length; length += 61)
      expect(databaseContent(keys.subarray(0, length))).to.equal(undefined);
  });
});

describe('the survey of a data directory', () => {
  const answers = (sections: Record<string, string>) => ({
    text: (tag: string) => sections[tag] ?? '',
    all: (tag: string) => (tag === 'free' ? [{ key: '/var/lib/etcd', text: '10 4096' }] : []),
  });

  it('finds a mount that is missing above it, and no other', () => {
    const missing = (fstab: string) => disksIn(answers({ fstab, mounts: '/\n/var\n' }))['/var/lib/etcd'].missingMount;
    expect(missing('UUID=1 /var xfs defaults\r\n  /dev/sdb\t/var/lib/etcd/\text4 nofail\r\n')).to.equal(
      '/var/lib/etcd',
    );
    expect(
      missing('#/dev/sdb /var/lib/etcd ext4\n/dev/sdc /var/lib/etc ext4\n/dev/sdd /var/lib/etcd2 ext4\n'),
    ).to.equal(undefined);
  });

  describe('on a real file system', () => {
    let root: string;
    before(function () {
      if (process.platform !== 'linux') this.skip();
    });
    beforeEach(() => {
      root = realpathSync(mkdtempSync(`${tmpdir()}/disks-`));
    });
    afterEach(() => rmSync(root, { recursive: true }));

    const put = (path: string, data: Buffer) => {
      mkdirSync(dirname(`${root}/${path}`), { recursive: true });
      writeFileSync(`${root}/${path}`, data);
    };
    const look = async (settings: Record<string, string>, more = '') => {
      const run = async (script: string) => ({
        code: 0,
        stdout: Buffer.from((await execa('sh', ['-c', script])).stdout),
      });
      const survey = new Survey({ run });
      await survey.ask(more, diskSurvey(settings, false));
      return disksIn(survey)[settings['data-dir']];
    };

    it('follows a link to a disk that is not mounted', async () => {
      symlinkSync(`${root}/mnt/etcd`, `${root}/link`);
      const disk = await look({ 'data-dir': `${root}/link/data` }, `say mount-units; echo Where=${root}/mnt`);
      expect(disk).to.include({ used: false, brokenLink: `${root}/link`, missingMount: `${root}/mnt` });
    });

    it('finds a WAL whose data directory is gone, unless a restore is yet to put that in place', async () => {
      put('wal/0-0.wal', WAL_34);
      const settings = { 'data-dir': `${root}/data`, 'wal-dir': `${root}/wal/` };
      expect(await look(settings)).to.include({ ...PACKAGE_IDS, used: true, walDir: `${root}/wal` });
      put('data/quorate-restore/member/snap/db', db('keys'));
      const disk = await look(settings);
      expect([disk.used, disk.unpacked, disk.memberId, disk.dataBeside]).to.deep.equal([
        false,
        true,
        undefined,
        undefined,
      ]);
    });

    it('notices data under another name, or one level down', async () => {
      put('old.etcd/member/snap/db', db('keys'));
      for (const dir of [`${root}/new.etcd`, root])
        expect(await look({ 'data-dir': dir })).to.include({ used: false, dataBeside: `${root}/old.etcd` });
    });
  });

  it('sees that a database is empty although its file has grown to 16 MB', async function () {
    if (process.platform !== 'linux') this.skip();
    const dir = mkdtempSync(`${tmpdir()}/it's a $dir `);
    try {
      for (const part of ['wal', 'snap']) mkdirSync(`${dir}/member/${part}`, { recursive: true });
      writeFileSync(`${dir}/member/wal/0-0.wal`, WAL_34);
      writeFileSync(`${dir}/member/snap/db`, db('package'));
      truncateSync(`${dir}/member/snap/db`, 16_801_792);
      const run = async (script: string) => ({
        code: 0,
        stdout: Buffer.from((await execa('sh', ['-c', script])).stdout),
      });
      const survey = new Survey({ run });
      await survey.ask(diskSurvey({ 'data-dir': dir }, false));
      expect(disksIn(survey)[dir]).to.include({ ...PACKAGE_IDS, used: true, dbBytes: 16_801_792, content: 'empty' });
    } finally {
      rmSync(dir, { recursive: true });
    }
  });
});
