import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { expect } from 'chai';
import fc from 'fast-check';
import { must } from '../../src/remote/commands.js';
import { readFile, readStream, writeFiles, writeStream } from '../../src/remote/files.js';
import { verifiedSnapshot } from '../../src/remote/grpc/snapshot.js';
import { sh } from '../../src/remote/quote.js';

/** This machine's sh in place of a host's. `damage` stands for what a dropped connection does to the input. */
function localShell(damage = (input) => input) {
  const start = async (script) => {
    const child = spawn('sh', ['-c', script], { env: { ...process.env, LC_ALL: 'C' } });
    child.stdin.on('error', () => {});
    const exit = new Promise((resolve) => child.once('exit', resolve));
    const done = Promise.all([exit, text(child.stderr)]).then(([code, stderr]) => ({ code, stderr }));
    return { stdin: child.stdin, stdout: child.stdout, done };
  };
  const run = async (script, options) => {
    const { stdin, stdout, done } = await start(script);
    stdin.end(damage(options?.stdin ?? ''));
    return { stdout: await buffer(stdout), ...(await done) };
  };
  return { host: 'h1', start, run };
}

const shell = localShell();
const failure = (promise) =>
  promise.then(
    () => expect.fail('it succeeded'),
    (error) => error,
  );
const mode = (path) => (fs.statSync(path).mode & 0o7777).toString(8);
const read = (path) => fs.readFileSync(path, 'utf8');
async function* chunks(...parts) {
  for (const part of parts) {
    if (part instanceof Error) throw part;
    yield Buffer.from(part);
  }
}

describe('quoting', () => {
  it('gives sh back exactly the words', async () => {
    const word = fc.string({ unit: fc.constantFrom(...`a=~#'"\\$\`(){}*?!;&|<> \n\t-é`) });
    const words = fc.sample(word, { numRuns: 500, seed: 1 });
    const output = await must(shell, 'print', sh`printf '%s\\0' ${words} ${7} ${[]}`);
    expect(output.split('\0').slice(0, -1)).to.deep.equal([...words, '7']);
  });
});

describe('must', () => {
  it('names the host, the job and the cause, with a fix that fits', async () => {
    const error = await failure(must(shell, 'save it', '/bin/echo x >/dev/full || exit 3; exit 4'));
    expect(error.message).to.match(/^h1: could not save it \(exit \d\): .*No space left/);
    expect(error.fix).to.include('Free some disk space on h1');
  });
});

describe('remote files', () => {
  let dir = '';
  beforeEach(() => {
    dir = fs.mkdtempSync(join(tmpdir(), 'quorate-test-'));
  });
  afterEach(() => fs.rmSync(dir, { recursive: true }));

  it('writes binary and empty files under any name, and creates their parents', async () => {
    const files = [
      { path: join(dir, `new dir/$(x) 'a'\n"b"`), data: Buffer.from([0, 255, 10, 13, 0]), mode: '0600' },
      { path: join(dir, 'empty'), data: '' },
      { path: join(dir, '-text'), data: 'é\n\n' },
    ];
    expect(await writeFiles(shell, files)).to.deep.equal(files.map(({ path }) => ({ path })));
    for (const { path, data } of files) expect(await readFile(shell, path)).to.deep.equal(Buffer.from(data));
    expect([files[0].path, files[1].path, join(dir, 'new dir')].map(mode)).to.deep.equal(['600', '644', '755']);
  });

  it('tells a missing file from one that cannot be read', async () => {
    expect(await readFile(shell, join(dir, 'none'))).to.equal(undefined);
    expect((await failure(readFile(shell, dir))).message).to.include('Is a directory');
    expect((await failure(buffer(readStream(shell, join(dir, 'none'))))).message).to.include('No such file');
  });

  it('keeps the mode, the link and a dated copy of each version', async () => {
    const [real, path] = [join(dir, 'real'), join(dir, 'link')];
    fs.writeFileSync(real, 'one', { mode: 0o640 });
    fs.symlinkSync('real', path);
    const [first] = await writeFiles(shell, [{ path, data: 'two' }]);
    const [second] = await writeFiles(shell, [{ path, data: 'three' }]);
    expect(basename(first.backup)).to.match(/^real\.quorate-\d{8}T\d{6}$/);
    expect([first.backup, second.backup, real].map(read)).to.deep.equal(['one', 'two', 'three']);
    expect([first.backup, real].map(mode)).to.deep.equal(['640', '640']);
    expect(fs.readlinkSync(path)).to.equal('real');
  });

  it('leaves identical content alone, but for a mode that is asked for', async () => {
    const path = join(dir, 'same');
    fs.writeFileSync(path, 'x');
    const { ino, mtimeMs } = fs.statSync(path);
    expect(await writeFiles(shell, [{ path, data: 'x', mode: '600' }])).to.deep.equal([{ path }]);
    expect(fs.statSync(path)).to.include({ ino, mtimeMs });
    expect(mode(path)).to.equal('600');
    await writeFiles(shell, [{ path, data: 'y' }], { backup: false });
    expect(fs.readdirSync(dir)).to.deep.equal(['same']);
  });

  for (const pods of ['manifests', 'node/pods']) {
    it(`hides the copy from the kubelet under ${pods}`, async () => {
      const path = join(dir, pods, 'etcd.yaml');
      await writeFiles(shell, [{ path, data: 'one' }]);
      const [{ backup }] = await writeFiles(shell, [{ path, data: 'two' }]);
      expect(read(backup)).to.equal('one');
      expect(fs.readdirSync(join(dir, pods)).filter((name) => !name.startsWith('.'))).to.deep.equal(['etcd.yaml']);
    });
  }

  it('changes no file unless all of them can be written', async () => {
    const files = ['key', 'cert'].map((name) => ({ path: join(dir, name), data: 'new text' }));
    for (const { path } of files) fs.writeFileSync(path, 'old');
    const cut = localShell((input) => input.subarray(0, -1));
    expect((await failure(writeFiles(cut, files))).message).to.include('did not arrive whole');
    const unowned = await failure(writeFiles(shell, [files[0], { ...files[1], owner: 'no-such-user:root' }]));
    expect(unowned.fix).to.include('Create that user');
    expect((await failure(writeFiles(shell, [files[0], { path: dir, data: '' }]))).message).to.include('not a regular');
    expect(files.map(({ path }) => read(path))).to.deep.equal(['old', 'old']);
    expect(fs.readdirSync(dir)).to.have.members(['key', 'cert']);
  });

  it('streams a file there and back', async () => {
    const path = join(dir, 'big');
    const data = Buffer.alloc(3_000_001, 'abc\0');
    const sha256 = createHash('sha256').update(data).digest('hex');
    const written = await writeStream(shell, path, chunks(data.subarray(0, 5), data.subarray(5)), { mode: '755' });
    expect(written).to.deep.equal({ bytes: data.length, sha256 });
    expect((await buffer(readStream(shell, path))).equals(data)).to.equal(true);
    expect(mode(path)).to.equal('755');
  });

  it('keeps the old file when the source of a stream fails', async () => {
    const path = join(dir, 'db');
    fs.writeFileSync(path, 'old');
    const error = await failure(writeStream(shell, path, chunks('x'.repeat(999), new Error('source broke'))));
    expect(error.message).to.equal('source broke');
    expect(read(path)).to.equal('old');
    expect(fs.readdirSync(dir)).to.deep.equal(['db']);
  });
});

describe('a snapshot', () => {
  const body = Buffer.alloc(100, 'db');
  const whole = Buffer.concat([body, createHash('sha256').update(body).digest()]);
  const receive = (...blobs) =>
    buffer(
      verifiedSnapshot(
        'h1',
        blobs.map((blob) => ({ blob })),
      ),
    );

  it('passes whole, wherever it is split', async () => {
    for (let at = 0; at <= whole.length; at++) {
      expect(await receive(whole.subarray(0, at), whole.subarray(at))).to.deep.equal(whole);
    }
  });

  it('is refused when cut short or empty', async () => {
    expect((await failure(receive(whole.subarray(0, -1)))).message).to.include('SHA-256');
    expect((await failure(receive())).message).to.include('SHA-256');
  });
});
