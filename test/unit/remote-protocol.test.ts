import { status } from '@grpc/grpc-js';
import { expect } from 'chai';
import { ForwardError } from '../../src/remote/errors.js';
import { etcdFailure } from '../../src/remote/grpc/failure.js';
import { codecOf } from '../../src/remote/grpc/protocol.js';

describe("etcd's protocol", () => {
  it("encodes a request that is spelt as etcd3's types spell it", () => {
    const add = codecOf('Cluster', 'memberAdd');
    expect(add.path).to.equal('/etcdserverpb.Cluster/MemberAdd');
    // Field 1 is the text "u", and field 2 is true.
    expect(add.encode({ peerURLs: ['u'], isLearner: true }).toString('hex')).to.equal('0a01751001');
    // Field 9 is true.
    expect(codecOf('KV', 'range').encode({ count_only: true }).toString('hex')).to.equal('4801');
  });

  it('keeps every digit of a 64-bit ID, and fills in the fields that a reply lacks', () => {
    const ID = '18446744073709551615';
    const member = codecOf('Cluster', 'memberRemove').encode({ ID });
    const reply = Buffer.concat([Buffer.from([0x12, member.length]), member]);
    expect(codecOf('Cluster', 'memberList').decode(reply).members).to.deep.equal([
      { ID, name: '', peerURLs: [], clientURLs: [], isLearner: false },
    ]);
  });

  it('keeps the cause of a failure', () => {
    const reset = Object.assign(new Error('reset'), { code: status.UNAVAILABLE });
    const refused = new ForwardError('refused', 'connection refused', 'Start etcd.');
    expect(etcdFailure('a', 'http://a:2379', reset).cause).to.equal(reset);
    expect(etcdFailure('a', 'http://a:2379', reset, refused).cause).to.equal(refused);
  });
});
