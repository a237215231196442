import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { loadInventory } from '../../src/inventory/index.js';
import { backupName } from '../../src/model/facts/backup-name.js';
import { pruneBackups } from '../../src/steps/support/backup-directory.js';

describe('a directory of backups', () => {
  let dir = '';
  beforeEach(() => {
    dir = mkdtempSync(join(tmpdir(), 'quorate-backups-'));
  });
  afterEach(() => rmSync(dir, { recursive: true }));

  const of = (year: number, id = 'abc') => backupName(new Date(`${year}-01-05T02:30:00Z`), id);
  const make = (...names: string[]) => {
    for (const name of names) writeFileSync(join(dir, name), '');
  };

  it("loses only this cluster's oldest files", async () => {
    const others = [of(2001, 'def'), `${of(2001)}.gz`, `kept-${of(2001)}`, 'etcd.db'];
    make(...others, of(2010), of(2011), of(2012), of(2013));
    mkdirSync(join(dir, of(2002)));
    symlinkSync('etcd.db', join(dir, of(2003)));
    expect(await pruneBackups(dir, of(2013), 2)).to.have.members([of(2010), of(2011)]);
    expect(readdirSync(dir)).to.have.members([...others, of(2002), of(2003), of(2012), of(2013)]);
  });

  it('keeps the new file when the clock has gone back', async () => {
    make(of(2010), of(2011), of(2001));
    await pruneBackups(dir, of(2001), 1);
    expect(readdirSync(dir)).to.deep.equal([of(2001)]);
  });

  it('loses a part that was abandoned, and keeps one that is being written', async () => {
    const [abandoned, growing] = [`${of(2010)}.7.part`, `${of(2011)}.8.part`];
    make(abandoned, growing, of(2009), of(2012));
    utimesSync(join(dir, abandoned), 0, 0);
    expect(await pruneBackups(dir, of(2012), 2)).to.deep.equal([abandoned]);
  });

  it('loses nothing to a cluster whose ID is not known', async () => {
    const [older, newer] = [1, 2].map((ms) => backupName(new Date(ms), undefined));
    make(older, newer, 'notes');
    expect(await pruneBackups(dir, newer, 1)).to.deep.equal([]);
  });

  it('is what dest names if it ends in a slash, or is one', async () => {
    const read = (...extraVars: string[]) => loadInventory({ inventory: ['etcd-1,'], extraVars });
    const destOf = async (dest: string) => (await read(`dest=${dest}`)).desired.vars.dest;
    make('etcd.db');
    expect(await destOf(dir)).to.equal(`${dir}/`);
    expect(await destOf(`${dir}/new/`)).to.equal(`${dir}/new/`);
    expect(await destOf(`${dir}/new`)).to.equal(`${dir}/new`);
    expect(await destOf(`${dir}/etcd.db`)).to.equal(`${dir}/etcd.db`);
    expect(await destOf('-')).to.equal('-');
    expect(await read('keep=0').catch(String)).to.include('is not valid');
  });
});
