import { expect } from 'chai';
import { firewallIn } from '../../../src/platforms/firewalls/index.js';

const INTERFACES = '2: eth0    inet 10.0.0.1/24 scope global eth0\n3: eth1    inet 10.1.0.1/24 scope global eth1\n';

function read(said: Record<string, string>, files: Record<string, string> = {}) {
  const all = { interfaces: INTERFACES, ...said };
  return firewallIn({
    all: (tag) => (tag in all ? [{}] : []),
    text: (tag) => all[tag] ?? '',
    file: (path) => files[path] && { text: files[path] },
  });
}

describe('a firewall', () => {
  it('is absent where none is active', () => {
    expect(read({})).to.equal(undefined);
  });

  it("is read from firewalld's zones, services and rich rules", () => {
    const firewalld = `internal (active)
  target: default
  interfaces: eth1
  sources: 
  services: etcd-server
  ports: 2379/udp
  rich rules: 
\trule family="ipv4" source address="10.9.0.0/16" port port="2379" protocol="tcp" accept
\trule family="ipv4" source NOT address="10.8.0.1" port port="2379" protocol="tcp" accept
\trule family="ipv4" source address="10.7.0.1" port port="2379" protocol="tcp" reject

public (default)
  target: default
  interfaces: 
  ports: 2379-2381/tcp

trusted (active)
  target: ACCEPT
  interfaces: 
  sources: ipset:peers

work
  ports: 9/tcp
`;
    const service = { '/usr/lib/firewalld/services/etcd-server.xml': '<port port="2380" protocol="tcp"/>' };
    expect(read({ firewalld }, service)).to.deep.equal({
      kind: 'firewalld',
      defaultZone: 'public',
      zones: { '10.1.0.1': 'internal' },
      allows: [
        { ports: [2380, 2380], zone: 'internal' },
        { ports: [2379, 2379], source: '10.9.0.0/16', zone: 'internal' },
        { ports: [2379, 2381], zone: 'public' },
        { ports: [1, 65535], source: 'ipset:peers' },
      ],
    });
  });

  it("is read from ufw's own record of its rules", () => {
    const ufw = `DEFAULT_INPUT_POLICY="DROP"
### tuple ### allow tcp 2379:2380,2381 0.0.0.0/0 any 10.0.0.0/8 in_eth1 comment=6574
### tuple ### allow tcp 22 ::/0 any ::/0 OpenSSH - in
### tuple ### deny tcp 2379 0.0.0.0/0 any 0.0.0.0/0 in
### tuple ### allow udp 2379 0.0.0.0/0 any 0.0.0.0/0 in
### tuple ### allow tcp 2379 0.0.0.0/0 any 0.0.0.0/0 out
`;
    expect(read({ ufw }).allows).to.deep.equal([
      { ports: [2379, 2380], source: '10.0.0.0/8', zone: 'eth1' },
      { ports: [2381, 2381], source: '10.0.0.0/8', zone: 'eth1' },
      { ports: [22, 22], source: undefined, zone: undefined },
    ]);
  });
});
