import { expect } from 'chai';
import { calicoEndpointsIn } from '../../../src/discovery/calico.js';

const read = (text: string) => calicoEndpointsIn({ text: () => text });

describe("Calico's files", () => {
  it('give the endpoints from a CNI config, on one line or many, and from calicoctl.cfg', () => {
    const urls = ['https://192.0.2.1:2379', 'https://[2001:db8::2]:2379'];
    expect(read(`    "etcd_endpoints": "${urls}",\r\n`)).to.deep.equal(urls);
    expect(read(`{"type":"calico","etcd_endpoints":"${urls}","etcd_key":"secret"}\n`)).to.deep.equal(urls);
    expect(read(`  etcdEndpoints: ${urls.join(', ')} \n  etcdEndpoints: '${urls[0]}'\n`)).to.deep.equal(urls);
  });

  it('give none from a comment, a template or a URL with a password', () => {
    const lines = [
      '# etcdEndpoints: https://a:2379',
      '"etcd_endpoints": "__ETCD_ENDPOINTS__"',
      'etcdEndpoints: https://u:p@a',
    ];
    expect(read(lines.join('\n'))).to.equal(undefined);
  });
});
