import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import protobuf from 'protobufjs';
import { Survey } from '../../../src/platforms/survey.js';
import { v2StoreIn, v2Survey } from '../../../src/platforms/v2-store.js';

const shell = { host: 'here', run: async (script) => ({ code: 0, stdout: execFileSync('sh', ['-c', script]) }) };
const hex = (number) => number.toString(16).padStart(16, '0');

/** A raft entry with a v2 request. Its ID holds the bytes of a newline and of a quotation mark. */
function entry(index, method, path) {
  const request = protobuf.Writer.create()
    .uint32(0x08)
    .uint64(0x22 * 2 ** 28 + 0x0a);
  request.uint32(0x12).string(method).uint32(0x1a).string(path).uint32(0x22).string('value').uint32(0x28).bool(false);
  const writer = protobuf.Writer.create().uint32(0x08).uint32(0).uint32(0x10).uint64(2).uint32(0x18).uint64(index);
  return writer.uint32(0x22).bytes(request.finish()).finish();
}

async function storesOf({ log = [], snapshot = undefined, paths = [] }) {
  const dir = mkdtempSync(join(tmpdir(), "quorate v2's-"));
  try {
    for (const part of ['snap', 'wal']) mkdirSync(join(dir, 'member', part), { recursive: true });
    const wal = Buffer.concat([...log.map((each) => entry(...each)), Buffer.alloc(4096)]);
    writeFileSync(join(dir, 'member/wal', `${hex(0)}-${hex(0)}.wal`), wal);
    const tree = JSON.stringify(paths.map((Path) => ({ Path, Value: '{"Path":"/1/inside-a-value"}' })));
    if (snapshot) writeFileSync(join(dir, 'member/snap', `${hex(2)}-${hex(snapshot)}.snap`), tree);
    const survey = new Survey(shell);
    await survey.ask(v2Survey({ 'data-dir': dir }));
    return v2StoreIn(survey);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

describe("a member's v2 store", () => {
  const published = [5, 'PUT', '/0/members/8e9e05c52164694d/attributes'];

  it('is clean where there is no data', async () => {
    expect(await storesOf({})).to.deep.equal({ v2Keys: [], v2Requests: undefined });
  });

  it("tells etcd's own requests from those of clients and health checks", async () => {
    expect((await storesOf({ log: [published, [6, 'PUT', '/0/version']] })).v2Requests).to.equal('own');
    expect(await storesOf({ log: [[4, 'QGET', ''], published] })).to.deep.equal({ v2Keys: [], v2Requests: 'clients' });
  });

  it('leaves out the requests that a raft snapshot covers, whatever the bytes of their index', async () => {
    for (const index of [10, 24, 34, 128, 1290, 100_001]) {
      const log = [[index, 'QGET', '']];
      expect((await storesOf({ log, snapshot: index })).v2Requests, `${index}`).to.equal(undefined);
      expect((await storesOf({ log, snapshot: index - 1 })).v2Requests, `${index}`).to.equal('clients');
    }
  });

  it('plays the log over the keys of the snapshot', async () => {
    const paths = [
      '/0/members',
      '/1',
      '/1/old',
      '/1/old/a',
      '/1/kept',
      '/1/kept/a',
      '/1/_hidden',
      '/2/users',
      '/2/users/ann',
    ];
    const log = [
      [11, 'DELETE', '/1/old'],
      [12, 'DELETE', '/1/kept/a'],
      [13, 'PUT', '/1/né/b'],
      [14, 'POST', `/1/queue/${'x'.repeat(200)}`],
      // The length of this path is the byte of a newline, and that of the next the byte of a quotation mark.
      [15, 'PUT', '/1/ten/bcd'],
      [16, 'PUT', `/1/quoted/${'x'.repeat(24)}`],
    ];
    expect((await storesOf({ log, paths, snapshot: 10 })).v2Keys).to.deep.equal([
      '/kept',
      '/né',
      '/queue',
      '/quoted',
      '/ten',
      'the user ann',
    ]);
  });
});
