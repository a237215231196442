import { expect } from 'chai';
import { adviceAfterFailedStart } from '../../src/steps/support/await-member.js';

describe('the advice after a failed start', () => {
  it('is to replace the member only if its disk is behind what the leader remembers', () => {
    const panic = 'panic: tocommit(369) is out of range [lastIndex(9)].';
    expect(adviceAfterFailedStart('etcd-3', panic)).to.include('quorate apply replace -e member=etcd-3');
    expect(adviceAfterFailedStart('etcd-3', 'bind: address already in use')).to.not.include('replace');
  });
});
