import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { READY } from '../../src/remote/ssh/launcher.js';
import { Sessions } from '../../src/remote/ssh/sessions.js';

/** Stands in for sshd, which refuses sessions over its limit, and counts a closed one for a little longer. */
function sshd(maxSessions, lagMs = 0, says = READY) {
  const server = { open: 0, started: 0 };
  server.exec = async () => {
    await nextTurn();
    if (server.open >= maxSessions) throw new Error('(SSH) Channel open failure: open failed');
    server.open++;
    server.started++;
    const [stream, stderr] = [new PassThrough(), new PassThrough()];
    const exit = once(stream, 'close').then(() => void setTimeout(() => server.open--, lagMs));
    if (says === READY) stream.write(READY);
    else {
      stderr.write(says);
      setImmediate(() => stream.destroy());
    }
    return { stdin: stream, stdout: stream, stderr, exit, close: () => stream.destroy() };
  };
  return server;
}
const sessionsOf = (server) => new Sessions(server, { become: true, terminal: false });
const failure = (promise) => promise.catch((error) => error.message);

describe('the sessions of a connection', () => {
  it('serves every command while the lock holds one session, however sshd refuses', async () => {
    const cases = fc.record({
      maxSessions: fc.integer({ min: 2, max: 4 }),
      lagMs: fc.constantFrom(0, 5, 45),
      commands: fc.integer({ min: 1, max: 12 }),
    });
    const served = async ({ maxSessions, lagMs, commands }) => {
      const sessions = sessionsOf(sshd(maxSessions, lagMs));
      const given = new Set([await sessions.take()]);
      const command = async () => {
        const session = await sessions.take();
        given.add(session);
        session.channel.close();
      };
      await Promise.all(Array.from({ length: commands }, command));
      expect(given.size).to.equal(commands + 1);
    };
    await Promise.all(fc.sample(cases, { seed: 1, numRuns: 60 }).map(served));
  });

  it('starts one session to test sudo, and one ahead once a command has taken it', async () => {
    const server = sshd(10);
    const sessions = sessionsOf(server);
    const first = await sessions.peek();
    expect(await sessions.take()).to.equal(first);
    await sleep(20);
    expect(server.started).to.equal(2);
  });

  it('starts no session ahead of one that will be given back, and does not hand out one that has died', async () => {
    const server = sshd(10);
    const sessions = sessionsOf(server);
    await sessions.take();
    for (let i = 0; i < 5; i++) sessions.giveBack(await sessions.borrow());
    await sleep(20);
    expect(server.started).to.equal(2);

    const dead = await sessions.borrow();
    dead.channel.close();
    await dead.exit;
    sessions.giveBack(dead);
    expect((await sessions.borrow()).over).to.equal(false);
  });

  it('does not ask a sudo that said no again', async () => {
    const server = sshd(10, 0, 'sudo: a password is required');
    expect(await failure(sessionsOf(server).peek())).to.equal('sudo: a password is required');
    await sleep(20);
    expect(server.started).to.equal(1);
  });

  it('gives up on an sshd that allows no session', async () => {
    expect(await failure(sessionsOf(sshd(0)).peek())).to.include('Channel open failure');
  });
});
