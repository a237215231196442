import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { addressesIn, connectedIn, listeningIn } from '../../../src/discovery/network.js';

// From a lab host on three networks, with a client connected over IPv4 to a dual-stack socket.
const sections = readFileSync(`${import.meta.dirname}/fixtures/proc-net.txt`, 'utf8').split(/^== /m);
const survey = (more: Record<string, string> = {}) => ({
  text: (tag: string) => sections.find((text) => text.startsWith(`${tag}\n`)).slice(tag.length + 1) + (more[tag] ?? ''),
});

describe('/proc/net', () => {
  it('gives each address with its prefix, without loopback and link-local ones', () => {
    expect(addressesIn(survey())).to.deep.equal([
      { ip: '192.0.2.11', prefix: 24 },
      { ip: '198.51.100.11', prefix: 24 },
      { ip: '2001:db8::11', prefix: 64 },
    ]);
  });

  it('takes no prefix from a default route or a gateway', () => {
    const routes =
      'eth0\t00000000\t00000000\t0001\t0\t0\t0\t00000000\t0\t0\t0\neth0\t0000000A\t010200C0\t0003\t0\t0\t0\t000000FF\t0\t0\t0\n';
    expect(addressesIn(survey({ routes, addresses4: '  |-- 10.1.2.3\n' }))).to.deep.include({
      ip: '10.1.2.3',
      prefix: 32,
    });
  });

  it('gives the listening sockets', () => {
    expect(listeningIn(survey())).to.deep.equal([
      { address: '0.0.0.0', port: 22 },
      { address: '::', port: 22 },
      { address: '::', port: 2379 },
      { address: '2001:db8::11', port: 2380 },
    ]);
  });

  it("gives a client's IPv4 address, and leaves out etcd's connection to itself", () => {
    expect(connectedIn(survey())).to.deep.equal(['192.0.2.1']);
  });
});
