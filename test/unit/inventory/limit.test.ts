import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { Inventory } from '../../../src/inventory/inventory.js';
import { hostsWithin } from '../../../src/inventory/limit.js';

describe('--limit', () => {
  let dir: string;
  const within = (pattern) => {
    const { graph } = new Inventory({ inventory: [join(dir, 'hosts')], extraVars: [] });
    return hostsWithin(pattern.replace('DIR', dir), graph).join(' ');
  };
  before(() => {
    dir = mkdtempSync(join(tmpdir(), 'quorate-limit-'));
    writeFileSync(join(dir, 'hosts'), '[etcd]\ne[1:3]\n[rack]\ne2\nm.1\n2001:db8::1\n');
    writeFileSync(join(dir, 'retry'), '\ufeffe3\r\n\r\n e1 \r\n');
  });
  after(() => rmSync(dir, { recursive: true }));

  for (const [pattern, hosts] of Object.entries({
    e2: 'e2',
    'e1, e3': 'e1 e3',
    'e1:e3': 'e1 e3',
    'etcd:!e2': 'e1 e3',
    '!e2,etcd': 'e1 e3',
    '!rack': 'e1 e3',
    'etcd:&rack': 'e2',
    'e?': 'e1 e2 e3',
    'm.*': 'm.1',
    '~e[12]$': 'e1 e2',
    'etcd[0]': 'e1',
    'etcd[-1]': 'e3',
    'etcd[0:1]': 'e1 e2',
    'etcd[1:]:m.1': 'e2 e3 m.1',
    '2001:db8::1,e1': '2001:db8::1 e1',
    '@DIR/retry': 'e3 e1',
  })) {
    it(`${pattern} picks ${hosts}`, () => expect(within(pattern)).to.equal(hosts));
  }

  for (const [pattern, error] of Object.entries({
    '': /names no host/,
    'e1,e9': /e9.* matches no host/,
    'etcd,!e22': /!e22.* matches no host/,
    'etcd[7]': /matches no host/,
    '~(': /is not a pattern/,
    '@DIR/none': /none/,
  })) {
    it(`refuses "${pattern}"`, () => expect(() => within(pattern)).to.throw(error));
  }
});
