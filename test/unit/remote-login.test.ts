import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect } from 'chai';
import ssh2 from 'ssh2';
import { connect } from '../../src/remote/connect.js';

describe('a login', () => {
  it('that the host cuts short is reported as a closed connection, and not as a timeout', async () => {
    const hostKeys = [ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 }).private];
    const server = createServer((socket) => {
      const sshd = new ssh2.Server({ hostKeys }, (client) => {
        client.on('error', () => {}).on('authentication', () => socket.end());
      });
      sshd.injectSocket(socket);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const options = ['StrictHostKeyChecking=no', 'UserKnownHostsFile=none', 'IdentityAgent=none', 'IdentityFile=none'];
    const sshArgs = ['-F', 'none', ...options.flatMap((option) => ['-o', option])];
    const host = { name: 'a', address: '127.0.0.1', port: server.address().port, password: 'word', sshArgs };

    const failure = await connect(host).catch((error) => error);
    server.close();

    expect(failure.kind).to.equal('network');
    expect(failure.message).to.match(/: the connection was closed$/);
    expect(failure.cause).to.be.instanceOf(Error);
  });
});
