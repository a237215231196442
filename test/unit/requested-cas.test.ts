import { once } from 'node:events';
import { connect } from 'node:net';
import { createServer } from 'node:tls';
import { expect } from 'chai';
import { describeCertificate } from '../../src/pki/inspect.js';
import { createAuthority } from '../../src/pki/issue.js';
import { requestedCas } from '../../src/remote/requested-cas.js';

const shell = { forward: async (address: string, port: number) => connect(port, address) };

async function askedOf(options: object) {
  const own = await createAuthority({ commonName: 'server', days: 1 });
  const server = createServer({ ...own, ...options }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    return await requestedCas(shell as never, `https://127.0.0.1:${(server.address() as { port: number }).port}`);
  } finally {
    server.close();
  }
}

describe('the CAs that a server asks for', () => {
  it('are read, also from a list that spans several records', async () => {
    const names = Array.from({ length: 20 }, (_, i) => `${i}`.padEnd(1000, 'x'));
    const ca = (await Promise.all(names.map((commonName) => createAuthority({ commonName, days: 1 })))).map(
      ({ cert }) => cert,
    );
    for (const some of [ca.slice(0, 1), ca])
      expect(await askedOf({ ca: some, requestCert: true })).to.have.members(
        some.map((pem) => describeCertificate(pem).subjectDer),
      );
  });

  it('are unknown where it asks for no certificate, or takes no TLS 1.2', async () => {
    expect(await askedOf({})).to.equal(undefined);
    expect(await askedOf({ requestCert: true, minVersion: 'TLSv1.3' })).to.equal(undefined);
  });
});
