import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { parse } from 'yaml';
import { listInventory } from '../../../src/inventory/index.js';
import { failure } from './support.js';

// Inventories with what ansible-inventory made of them. They are kept outside the repository.
const root = fileURLToPath(new URL('../../../../shared/inventories', import.meta.url));

// Ansible only warns about these, while it loses hosts.
const STRICTER = ['inventory-directory-forward-ref', 'range-numeric', 'yaml-duplicate-keys', 'yaml-unknown-key'];
// Ansible trips over a BOM in INI.
const WITH_BOM = ['bom-ini', 'bom-ini-comment'];

// JSON.parse would round big integers on both sides alike.
const exact = (text) =>
  parse(
    text,
    (_, value) => (typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value),
    {
      intAsBigInt: true,
      uniqueKeys: false,
    },
  );

describe('inventories that Ansible has listed', () => {
  for (const name of existsSync(root) ? readdirSync(root) : []) {
    const path = (file) => join(root, name, file);
    const options = { inventory: ['hosts', 'hosts.yml', 'hosts.d'].map(path).filter(existsSync), extraVars: [] };
    const agrees = async (file, more = {}) => {
      const expected = exact(readFileSync(path(file), 'utf8'));
      delete expected._meta.profile;
      expect(exact(await listInventory({ ...options, ...more }))).to.deep.equal(expected);
    };

    it(name, async () => {
      if (WITH_BOM.includes(name)) {
        expect(JSON.parse(await listInventory(options))).to.have.all.keys('_meta', 'all', 'etcd');
      } else if (STRICTER.includes(name) || existsSync(path('expected-error.txt'))) {
        expect(await failure(listInventory(options))).to.match(new RegExp(`/${name}/\\S+:\\d+: `));
      } else await agrees('expected.json');
      if (existsSync(path('expected-with-password.json'))) {
        await agrees('expected-with-password.json', { vaultPasswordFile: path('vault-password.txt') });
      }
    }).timeout(20_000);
  }
});
