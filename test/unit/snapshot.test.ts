import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import fc from 'fast-check';
import { DamagedSnapshot, readSnapshot } from '../../src/database/snapshot.js';
import { prefixOf } from '../../src/model/key-prefix.js';
import { metaPage, sealed, writeSnapshot } from '../support/snapshot-writer.js';
import { cli, dir, file } from './cli/support.js';
import { db } from './discovery/support.js';

const PATH = join(dir, 'snapshot.db');
const PAGE = 4096;
const put = (key, bytes = 10) => ({ key, value: Buffer.alloc(bytes, 'v') });
const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const keysBy = ({ prefixes }) => Object.fromEntries(prefixes.map(({ prefix, keys }) => [prefix, keys]));

async function summaryOf(changes, { compactedAt, keysAtOnce } = {}) {
  await writeSnapshot(PATH, changes, compactedAt);
  return readSnapshot(PATH, keysAtOnce);
}

/** Why the bytes are refused, or undefined if they are not. Any other error fails the test. */
async function problemWith(bytes) {
  writeFileSync(PATH, bytes);
  try {
    await readSnapshot(PATH);
    return undefined;
  } catch (error) {
    if (!(error instanceof DamagedSnapshot)) throw error;
    return error.problem;
  }
}

describe('the prefix of a key', () => {
  const cases = { '/registry/pods/a/b': '/registry/pods/', '/fill/1': '/fill/', '/a': '/', a: '', 'a/b/c/d': 'a/b/' };
  for (const [key, prefix] of Object.entries(cases)) it(`of ${key}`, () => expect(prefixOf(key)).to.equal(prefix));
});

describe('reading a snapshot', () => {
  it('counts the keys that are left, in however many shares', async () => {
    const key = fc.tuple(fc.constantFrom('/a/x/', '/a/y/', '/é/', ''), fc.nat(15)).map((parts) => parts.join(''));
    const change = fc.oneof(
      key.map((key) => ({ key })),
      ...[1, 300, 9000].map((bytes) => key.map((key) => put(key, bytes))),
    );
    await fc.assert(
      fc.asyncProperty(
        fc.array(change, { maxLength: 300, size: 'max' }),
        fc.integer({ min: 20, max: 400 }),
        async (changes, keysAtOnce) => {
          const left = [...new Map(changes.map(({ key, value }) => [key, value]))].filter(([, value]) => value);
          const summary = await summaryOf(changes, { keysAtOnce });
          expect(summary).to.include({ keys: left.length, revision: changes.length + 1 });
          for (const { prefix, keys, bytes } of summary.prefixes) {
            const own = left.filter(([key]) => key.replace(/\d+$/, '') === prefix);
            const values = own.reduce((sum, [, value]) => sum + value.length, 0);
            expect(keys).to.equal(own.length);
            expect(bytes).to.be.within(values, values + 40 * keys);
          }
          expect(summary).to.deep.equal(await readSnapshot(PATH));
        },
      ),
      { seed: 1, numRuns: 25 },
    );
  });

  it('tells history from what is there now', async () => {
    const { prefixes } = await summaryOf([put('/a/1', 100), put('/a/1', 10), put('/b/1', 10), { key: '/b/1' }]);
    // A put of such a key takes 29 bytes besides its value, and a deletion 24.
    expect(prefixes).to.deep.equal([
      { prefix: '/a/', keys: 1, bytes: 39, historyBytes: 129 },
      { prefix: '/b/', keys: 0, bytes: 0, historyBytes: 63 },
    ]);
  });

  it('takes the revision of a compaction that dropped the last change', async () => {
    expect(await summaryOf([put('a')], { compactedAt: 9 })).to.include({ revision: 9, keys: 1 });
  });

  it('merges prefixes that are made of IDs, and leaves the others', async () => {
    const sessions = times(12_000, (i) => put(`/sessions/${i}/token`));
    const summary = await summaryOf([...sessions, { key: '/sessions/0/token' }, put('/registry/pods/a')]);
    expect(keysBy(summary)).to.deep.equal({ '/sessions/': 11_999, '/registry/pods/': 1 });
    expect(keysBy(await summaryOf(times(6000, (i) => put(`/${i}/a`))))).to.deep.equal({ '': 6000 });
  });

  for (const name of ['keys', '64k-pages', 'many-pages', 'grown-3.2', 'promoted-3.5', 'package'])
    it(`accepts the database ${name}, which etcd wrote`, async () =>
      expect(await problemWith(sealed(db(name)))).to.equal(undefined));
});

describe('a damaged snapshot', () => {
  let sound: Buffer;
  before(async () => {
    await writeSnapshot(
      PATH,
      times(150, (i) => put(`/a/${i % 90}`, i % 50 ? 200 : 9000)),
      20,
    );
    sound = readFileSync(PATH).subarray(0, -32);
  });
  const resealed = (change) => {
    const copy = Buffer.from(sound);
    change(copy);
    return sealed(copy);
  };
  const branch = () => times(sound.length / PAGE, (i) => i * PAGE).find((at) => sound.readUInt16LE(at + 8) === 1);

  it('is refused wherever it is cut or changed', async () => {
    const whole = sealed(sound);
    await fc.assert(
      fc.asyncProperty(fc.nat(whole.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
        expect(await problemWith(whole.subarray(0, at))).to.include('checksum');
        expect(await problemWith(whole.map((byte, i) => (i === at ? byte ^ bits : byte)))).to.include('checksum');
      }),
      { seed: 2, numRuns: 40 },
    );
  });

  it('is refused or read, and never crashes the reader, where the damage came before the checksum', async () => {
    const word = fc.oneof(fc.nat(40), fc.nat(2 ** 32 - 1), fc.constantFrom(0xffff, 0xffff0002, 0xffffffff));
    const offset = fc.oneof(
      fc.nat(12).map((n) => 4 * n),
      fc.nat(PAGE - 4),
    );
    const problems = new Set();
    for (const original of [sound, db('keys')]) {
      const edits = fc.array(fc.tuple(fc.nat(original.length / PAGE - 1), offset, word), {
        minLength: 1,
        maxLength: 4,
      });
      await fc.assert(
        fc.asyncProperty(edits, async (words) => {
          const copy = Buffer.from(original);
          for (const [page, at, value] of words) copy.writeUInt32LE(value, page * PAGE + at);
          problems.add((await problemWith(sealed(copy)))?.replace(/\d+/g, 'N'));
        }),
        { seed: Number(process.env.FUZZ_SEED ?? 3), numRuns: Number(process.env.FUZZ_RUNS ?? 300) },
      );
    }
    expect(problems.size, [...problems].join('\n')).to.be.above(7);
  });

  const cases = {
    'used twice': (copy) => copy.writeUInt32LE(branch() / PAGE, branch() + 24),
    'cannot be in one': (copy) => copy.writeUInt32LE(1e9, branch() + 24),
    'runs past the end': (copy) => copy.writeUInt32LE(0xffffffff, 2 * PAGE + 12),
    'bears another number': (copy) => copy.fill(0, 2 * PAGE, 3 * PAGE),
    'shorter than its first page says': (copy) => metaPage(0, 5, 0xffffffff).copy(copy),
    'meta page is not whole': (copy) => copy.writeUInt32LE(3, 32),
    'does not begin as a database does': (copy) => copy.fill('text'),
  };
  for (const [problem, change] of Object.entries(cases))
    it(`says: ${problem}`, async () => expect(await problemWith(resealed(change))).to.include(problem));

  it('makes the command exit 1, with the cause and no stack', async () => {
    const inputs = [
      file(''),
      file(gzipSync(sealed(sound))),
      file(sound),
      file(resealed(cases['used twice'])),
      dir,
      'absent',
    ];
    for (const { code, stdout, stderr } of await Promise.all(inputs.map((path) => cli('snapshot', path, '--json')))) {
      expect({ code, stdout }).to.deep.equal({ code: 1, stdout: '' });
      expect(stderr)
        .to.match(/^Error: \S+ (is no sound snapshot|is not a file|cannot be read)/)
        .and.not.match(/fault in quorate/);
    }
  });
});

describe('quorate snapshot', () => {
  it('prints the largest prefixes, with nothing that a terminal would act on', async () => {
    await writeSnapshot(PATH, [put('/\x1b[2J/a', 50_000), ...times(25, (i) => put(`/p${i}/a`))]);
    const { code, stdout } = await cli('snapshot', PATH);
    expect(code).to.equal(0);
    expect(stdout)
      .to.include('revision 27 · 26 keys')
      .and.match(/\/\\u001b\[2J\/ +1 +50 kB/)
      .and.match(/\(6 more\) +6 /);
    expect(JSON.parse((await cli('snapshot', PATH, '--json')).stdout)).to.have.keys(
      'revision',
      'keys',
      'bytes',
      'prefixes',
    );
  });
});
