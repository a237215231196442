import { expect } from 'chai';
import { recordOf } from '../../../src/owners/k0s/objects.js';
import { csrsOf } from '../../../src/owners/openshift/csr.js';
import { INTENT, intentIn } from '../../../src/owners/openshift/override.js';
import { kubeletCsr } from '../../support/csr.js';

describe("a kubelet's CSR", () => {
  const node = (name, ...more) => ({
    metadata: { name },
    status: { addresses: more.map((address) => ({ type: 'InternalIP', address })) },
  });
  const nodes = [node('vm-1', '192.0.2.1', '2001:db8::1', '192.0.2.50'), node('vm-10', '192.0.2.10', '192.0.2.50')];
  const judged = (spec, status = {}) => csrsOf(nodes[0], nodes, [{ metadata: { name: 'csr' }, spec, status }]);
  const good = (...more) => kubeletCsr('vm-1', ['vm-1', '192.0.2.1', ...more]);

  it("is approved if it is the node's own", () => {
    expect(judged(good('2001:DB8:0::1'))).to.deep.equal([{ name: 'csr', node: 'vm-1', objection: undefined }]);
  });

  it("is passed over if it is another node's, or is decided", () => {
    expect(judged(kubeletCsr('vm-10', ['vm-10', '192.0.2.10']))).to.deep.equal([]);
    expect(judged(good(), { conditions: [{ type: 'Denied' }] })).to.deep.equal([]);
  });

  const OBJECTIONS = {
    'its signer is': () => ({ ...good(), signerName: 'kubernetes.io/kube-apiserver-client-kubelet' }),
    'its requestor is system:node:vm-10': () => ({ ...good(), username: 'system:node:vm-10' }),
    'its requestor is system:node:vm-1': () => ({ ...good(), groups: [] }),
    'its subject is not': () => kubeletCsr('vm-1', ['vm-1'], '/O=system:nodes/CN=system:node:vm-10'),
    'its subject is': () => kubeletCsr('vm-1', ['vm-1'], '/O=system:masters/O=system:nodes/CN=system:node:vm-1'),
    'its subject': () => ({ ...good(), request: btoa('not a request') }),
    'its usages are': () => ({ ...good(), usages: ['server auth', 'client auth'] }),
    'it names no address': () => kubeletCsr('vm-1', []),
    'it names vm-10': () => good('vm-10'),
    'it names 192.0.2.10': () => good('192.0.2.10'),
    'it names 192.0.2.50': () => good('192.0.2.50'),
    'it names vm-1,': () => good('URI:vm-1'),
  };
  for (const [objection, spec] of Object.entries(OBJECTIONS)) {
    it(`is left pending: ${objection}`, () => expect(judged(spec())[0].objection).to.include(objection));
  }
});

describe("a controller's objects", () => {
  it('gives IDs and addresses as etcd does', () => {
    const status = {
      memberID: '0AbC',
      peerAddress: '2001:DB8:0::1',
      conditions: [{ type: 'Joined', status: 'False' }],
    };
    expect(recordOf({ metadata: { name: 'a' }, status })).to.include({ id: 'abc', address: '2001:db8::1', left: true });
    expect(recordOf({ metadata: { name: 'a' }, status: { memberID: '' } }).id).to.equal(undefined);
  });

  it('does not act on an intent that it cannot read', () => {
    const read = (text) => intentIn({ metadata: { resourceVersion: '1', annotations: { [INTENT]: text } } });
    for (const text of ['{', 'null', '{"formatVersion":2,"kind":"override"}'])
      expect(read(text)).to.equal('unreadable');
    expect(read('{"formatVersion":1,"kind":"override","earlier":false}')).to.include({ earlier: false });
  });
});
