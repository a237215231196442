// Real etcd wrote each NAME.db.gz in the lab, and was then killed. NAME.txt has what etcdctl said just before: the
// member list, the IDs that it had removed, and the raft index. Member b joined as a learner where there are learners.
import { mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { expect } from 'chai';
import { execa } from 'execa';
import fc from 'fast-check';
import { META, PAGE } from '../../../src/database/bolt.js';
import { appliedIndexOf, contentOf, storedMembersOf } from '../../../src/discovery/database.js';
import { diskSurvey } from '../../../src/discovery/disks.js';
import { readResources } from '../../../src/discovery/host.js';
import { readStoredState } from '../../../src/discovery/stored.js';
import { blankHost } from '../../../src/model/facts/facts.js';
import { Survey } from '../../../src/platforms/survey.js';
import { db, fixture, readerOfFile } from './support.js';

const WAL = Buffer.from(
  'BAAAAAAAAIQIBBAAAAAAAB8AAAAAAACBCAEQvafIigsaFQiZq+SGgO6S/6UBEOfVuPq5k87aCwAOAAAAAAAAgggF',
  'base64',
);
const PAGE_BYTES = 4096;
/** etcd has grown some of the files to 16 MB, of which they use less than this. */
const USED_BYTES = 64 * PAGE_BYTES;
/** Before 3.5, etcd records its index only with a change to a key. */
const LAST_PUT = { 'grown-3.2': 7, 'promoted-3.4': 9 };

function etcdctlSaid(name: string) {
  const lines = fixture(`${name}.txt`).toString().trim().split('\n');
  const after = (word: string) => lines.filter((line) => line.startsWith(word)).map((line) => line.slice(word.length));
  const urls = (list: string) => list.split(',').filter(Boolean);
  const members = lines
    .filter((line) => line.includes('started'))
    .sort()
    .map((line) => line.split(', '))
    .map(([id, , name, peers, clients, learner]) => ({
      id,
      name,
      peerUrls: urls(peers),
      clientUrls: urls(clients),
      learner: learner === 'true',
    }));
  return { stored: { members, removed: after('removed ').sort() }, index: Number(after('index ')[0]) };
}

/** etcd 3.5.16 keeps each member as it was added: b has no name yet and its first peer URL, and none has client URLs. */
function expectedIn(name: string) {
  const { stored, index } = etcdctlSaid(name);
  if (name in LAST_PUT) return { stored, index: LAST_PUT[name] };
  const members = stored.members.map((member) =>
    member.name === 'b'
      ? { ...member, name: '', peerUrls: member.peerUrls.slice(0, 1), clientUrls: [] }
      : { ...member, clientUrls: [] },
  );
  // The last entry of the log is the change of b's peer URLs, which it did not record.
  return { stored: { ...stored, members }, index: index - 1 };
}

/** The pages that a whole read takes. */
function pagesRead(file: Buffer): number[] {
  const ids = new Set<number>();
  storedMembersOf(readerOfFile(file, PAGE_BYTES, (id) => ids.add(id)));
  return [...ids];
}

describe('the database of a member that does not answer', () => {
  let dir: string;
  const path = () => `${dir}/member/snap/db`;
  beforeEach(function () {
    dir = mkdtempSync(`${tmpdir()}/it's a $dir `);
    if (process.platform !== 'linux') this.skip();
    for (const part of ['wal', 'snap']) mkdirSync(`${dir}/member/${part}`, { recursive: true });
    writeFileSync(`${dir}/member/wal/0-0.wal`, WAL);
  });
  afterEach(() => rmSync(dir, { recursive: true }));

  /** Looks at the directory as discovery does. `trips` counts the round trips after the first. */
  async function look({ running = false, answers = [], afterTrip = (_trips: number) => {} } = {}) {
    const cost = { trips: -1, bytes: 0 };
    const run = async (script: string) => {
      const { stdout } = await execa('sh', ['-c', script]);
      cost.bytes += stdout.length;
      afterTrip(++cost.trips);
      return { code: 0, stdout: Buffer.from(stdout) };
    };
    const survey = new Survey({ run });
    const settings = { 'data-dir': dir };
    const machine = { ...blankHost('a'), etcd: { settings, running } };
    await survey.ask(diskSurvey(settings, running));
    readResources(survey, machine);
    await readStoredState(survey, { answers }, machine);
    readResources(survey, machine);
    return { ...cost, ...machine.disks[dir], appliedIndex: machine.appliedIndex };
  }

  // Before 3.5, one more goes to the log, which tells the members from those of a restored snapshot.
  const TRIPS = { 'grown-3.2': 1, 'promoted-3.4': 1, 'promoted-3.5': 0, '64k-pages': 0, 'many-pages': 2 };
  for (const [name, trips] of Object.entries(TRIPS)) {
    it(`gives the members of ${name} grown to 8 GiB`, async () => {
      writeFileSync(path(), db(name));
      truncateSync(path(), 8 * 2 ** 30);
      const { stored, index } = expectedIn(name);
      for (const running of [false, true]) {
        const found = await look({ running });
        expect(found.stored).to.deep.equal(stored);
        expect(found.appliedIndex).to.equal(index);
        expect(found.trips).to.equal(trips + Number(running));
        expect(found.bytes).to.be.below(200_000);
      }
    });
  }

  it('leaves out the members that a restored snapshot brought along, which the log does not name', async () => {
    writeFileSync(path(), db('promoted-3.4'));
    const [published, added] = expectedIn('promoted-3.4').stored.members;
    const log = `\0/0/members/${published.id}/attributes\0{"id":${BigInt(`0x${added.id}`)},"peerURLs":[]}`;
    writeFileSync(`${dir}/member/wal/1-9.wal`, log);
    expect((await look()).stored.members).to.deep.equal([published, added]);
    writeFileSync(`${dir}/member/wal/1-9.wal`, log.split('{')[0]);
    expect((await look()).stored.members).to.deep.equal([published]);
  });

  it('has a promoted member that only the raft configuration shows to be a voter', () => {
    const { id } = etcdctlSaid('promoted-3.5').stored.members.find((member) => member.name === 'b');
    expect(readerOfFile(db('promoted-3.5')).entries('members').get(id).toString()).to.include('"isLearner":true');
  });

  it('has branch and overflow pages among its fixtures', () => {
    const file = db('many-pages');
    const headers = pagesRead(file).map((id) => file.subarray(id * PAGE_BYTES));
    expect(headers.map((page) => page.readUInt16LE(PAGE.flags))).to.include(1);
    expect(headers.some((page) => page.readUInt32LE(PAGE.overflow) > 0)).to.equal(true);
    expect(db('64k-pages').readUInt32LE(META.pageSize)).to.equal(65_536);
  });

  it('follows a page that lies beyond 4 GiB', async () => {
    const file = db('many-pages');
    const branch = pagesRead(file).findLast((id) => file.readUInt16LE(id * PAGE_BYTES + PAGE.flags) === 1);
    const pointer = branch * PAGE_BYTES + PAGE.elements + 8;
    const child = file.subarray(Number(file.readBigUInt64LE(pointer)) * PAGE_BYTES);
    const far = 1_500_000;
    for (const [buffer, at] of [
      [file, pointer],
      [child, PAGE.id],
    ])
      buffer.writeBigUInt64LE(BigInt(far), at);
    const handle = await open(path(), 'w');
    await handle.write(file);
    await handle.write(child, 0, child.length, far * PAGE_BYTES);
    await handle.close();
    expect((await look()).stored).to.deep.equal(expectedIn('many-pages').stored);
  });

  it('is not read where etcd answers', async () => {
    writeFileSync(path(), db('promoted-3.5'));
    const found = await look({ running: true, answers: [{ host: 'a' }] });
    expect(found).to.include({ trips: 0, stored: undefined, appliedIndex: undefined });
  });

  it('is read again when a running etcd has written over a page', async () => {
    const file = db('promoted-3.5');
    writeFileSync(path(), Buffer.from(file).fill(0, 2 * PAGE_BYTES));
    const found = await look({ running: true, afterTrip: (trips) => trips === 1 && writeFileSync(path(), file) });
    expect(found.stored).to.deep.equal(expectedIn('promoted-3.5').stored);
  });

  it('is unknown when it is cut short, or its numbers are out of all range', async () => {
    const file = db('many-pages');
    const ones = (from: number, to: number) => Buffer.from(file).fill(0xff, from, to);
    const cut = [1, 30, PAGE_BYTES + 40, 2 * PAGE_BYTES].map((length) => file.subarray(0, length));
    for (const damaged of [...cut, ones(0, 80), ones(META.root, META.root + 8), ones(2 * PAGE_BYTES, file.length)]) {
      writeFileSync(path(), damaged);
      const unknown = { stored: undefined, appliedIndex: undefined, content: undefined, unpacked: false };
      expect(await look()).to.include(unknown);
    }
  });

  it('tells whether a snapshot is unpacked beside it', async () => {
    mkdirSync(`${dir}/quorate-restore`);
    expect((await look()).unpacked).to.equal(false);
    mkdirSync(`${dir}/quorate-restore/member`);
    expect((await look({ running: true })).unpacked).to.equal(true);
  });
});

describe('a damaged database', () => {
  it('is unknown when a branch points to itself', () => {
    const file = db('many-pages');
    for (const id of pagesRead(file).filter((id) => file.readUInt16LE(id * PAGE_BYTES + PAGE.flags) === 1))
      file.writeBigUInt64LE(BigInt(id), id * PAGE_BYTES + PAGE.elements + 8);
    expect(storedMembersOf(readerOfFile(file))).to.equal(undefined);
  });

  it('has only voters where the raft configuration cannot be read', () => {
    const text = db('promoted-3.5').toString('latin1').replaceAll('{"voters":', '?"voters":');
    const { members } = storedMembersOf(readerOfFile(Buffer.from(text, 'latin1')));
    expect(members.map((member) => member.learner)).to.deep.equal([false, false, false]);
  });

  for (const name of ['promoted-3.5', 'promoted-3.4', 'many-pages']) {
    it(`gives every member of ${name} or none, and never throws`, () => {
      const file = db(name).subarray(0, USED_BYTES);
      const ids = etcdctlSaid(name).stored.members.map((member) => member.id);
      const offset = fc.oneof(fc.nat(96), fc.nat(PAGE_BYTES - 1));
      const blow = fc.tuple(fc.constantFrom(0, 1, ...pagesRead(file)), offset, fc.nat(255));
      const outcomes = new Set<boolean>();
      const property = fc.property(fc.array(blow, { minLength: 1, maxLength: 4 }), (blows) => {
        const damaged = Buffer.from(file);
        for (const [page, at, byte] of blows) damaged[page * PAGE_BYTES + at] = byte;
        const reader = readerOfFile(damaged);
        const found = storedMembersOf(reader)?.members.map((member) => member.id);
        outcomes.add(found === undefined);
        expect(found ?? ids).to.deep.equal(ids);
        expect(appliedIndexOf(reader) ?? 0).to.be.at.least(0);
        expect(contentOf(reader)).to.equal(undefined);
      });
      fc.assert(property, { seed: 1, numRuns: 1500 });
      expect(outcomes.size).to.equal(2);
    });
  }
});
