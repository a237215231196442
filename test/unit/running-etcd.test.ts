import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { copyProgram } from '../../src/steps/support/running-etcd.js';

describe("copying a member's running program", () => {
  const children = [];
  let dir = '';
  const copy = (member) =>
    spawnSync('sh', ['-c', copyProgram({ 'data-dir': join(dir, member) }, join(dir, 'out/etcd'))]);

  before(async function () {
    if (!existsSync('/proc/self/fd')) this.skip();
    dir = mkdtempSync(join(tmpdir(), "quorate 'two' "));
    // Two different programs, each called etcd, and each with a database open.
    for (const [member, program, args] of [
      ['events', '/bin/sleep', ['60']],
      ['main', '/bin/sh', ['-c', 'read line']],
    ]) {
      mkdirSync(join(dir, member, 'member/snap'), { recursive: true });
      copyFileSync(program, join(dir, member, 'etcd'));
      const db = openSync(join(dir, member, 'member/snap/db'), 'w');
      children.push(spawn(join(dir, member, 'etcd'), args, { stdio: ['pipe', db, 'ignore'], argv0: program }));
      await once(children.at(-1), 'spawn');
    }
  });
  after(() => {
    for (const child of children) child.kill();
    if (dir) rmSync(dir, { recursive: true });
  });

  it('takes the one that has its database open', () => {
    for (const member of ['main', 'events']) {
      expect(copy(member).status).to.equal(0);
      expect(readFileSync(join(dir, 'out/etcd')).equals(readFileSync(join(dir, member, 'etcd')))).to.equal(true);
    }
  });

  it("does not take another cluster's when the member is not running", () => {
    const { status, stderr } = copy('stopped');
    expect(status).to.equal(1);
    expect(String(stderr)).to.include('no etcd process has');
  });
});
