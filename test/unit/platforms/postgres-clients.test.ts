import { expect } from 'chai';
import { clientsIn, expectFollows, failure, surveyOf } from './support.js';

function detect(unit: string, service: string, files: Record<string, string>, host = { client: true }) {
  const units = `Id=${unit}.service\nLoadState=loaded\nActiveState=active\nFragmentPath=/u`;
  return clientsIn(surveyOf({ '/u': `[Service]\n${service}\n`, ...files }, { units }), host);
}

describe('vip-manager', () => {
  const START = 'ExecStart=/usr/bin/vip-manager --config=/etc/vip.yml';
  const CONFIG = `dcs-type: etcd # or consul
dcs-endpoints:
  - https://10.0.0.1:2379
  - https://10.0.0.2:2379
# Or one alone.
etcd-password: hunter2
etcd-ca-file: "/pg/cert/ca.crt"
etcd-cert-file: /pg/cert/server.crt
etcd-key-file: /pg/cert/server.key
`;
  const vip = (text: string, service = START) => detect('vip-manager', service, { '/etc/vip.yml': text });

  for (const text of [CONFIG, CONFIG.replaceAll('\n', '\r\n')]) {
    it(`follows in a file with ${text.includes('\r') ? 'CRLF' : 'LF'}`, async () => {
      const [client] = await vip(text);
      expect(client).to.include({ name: 'vip-manager', caFile: '/pg/cert/ca.crt', keyFile: '/pg/cert/server.key' });
      expectFollows(client, text);
    });
  }

  it('is no client while it asks Patroni or Consul, nor on a host that is not listed for clients', async () => {
    expect(await vip(CONFIG.replace('etcd #', 'patroni #'))).to.deep.equal([]);
    expect(await vip(CONFIG, `Environment=VIP_DCS_TYPE=consul\n${START}`)).to.deep.equal([]);
    expect(await detect('vip-manager', START, { '/etc/vip.yml': CONFIG }, { client: false })).to.deep.equal([]);
  });

  it('is not recognised where its endpoints come from elsewhere', async () => {
    expect(await failure(vip(CONFIG, `Environment=VIP_DCS_ENDPOINTS=http://a\n${START}`))).to.include(
      'overrides dcs-endpoints',
    );
    expect(await failure(vip(CONFIG, 'ExecStart=/usr/bin/vip-manager'))).to.include('one config file');
  });
});

describe('confd', () => {
  const CONFIG = `backend = "etcdv3"
nodes = [
    "https://10.0.0.1:2379",
    "https://10.0.0.2:2379",
  ]
#client_cert = "/old.crt"
client_cakeys = "/etc/confd/tls/etcd/ca.crt"
client_cert = "/etc/confd/tls/etcd/server.crt"
client_key = "/etc/confd/tls/etcd/server.key"
password = "hunter2"
`;
  const confd = (text: string, flags = '') =>
    detect('confd', `ExecStart=/usr/local/bin/confd ${flags}`, { '/etc/confd/confd.toml': text });

  it('follows in its default file', async () => {
    const [client] = await confd(CONFIG);
    expect(client).to.include({ name: 'confd', certFile: '/etc/confd/tls/etcd/server.crt' });
    expectFollows(client, CONFIG);
  });

  it('is no client of etcd with another backend', async () => {
    expect(await confd(CONFIG.replace('etcdv3', 'consul'))).to.deep.equal([]);
    expect(await confd(CONFIG, '-backend env')).to.deep.equal([]);
  });

  it('is not recognised with nodes on its command line', async () => {
    expect(await failure(confd(CONFIG, '-node https://10.0.0.9:2379'))).to.include('sets node outside');
  });
});
