import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { loadPlaybook } from '../../src/planner/playbook.js';
import { typed } from '../../src/planner/role-variables.js';

function varsOf(role: string, vars: string) {
  const dir = mkdtempSync(join(tmpdir(), 'playbook-'));
  try {
    writeFileSync(join(dir, 'own.yml'), `roles:\n  - role: ${role}\n    vars:\n      ${vars}\n`);
    return loadPlaybook(join(dir, 'own.yml')).roles[0].vars;
  } finally {
    rmSync(dir, { recursive: true });
  }
}

describe("a role's variables in a playbook", () => {
  it('take a quoted number as a number, and leave text as it is', () => {
    expect(varsOf('command', '{run: " 600 ", timeout: "600"}')).to.include({ run: ' 600 ', timeout: 600 });
  });

  it('take the booleans of an inventory', () => {
    const read = (text: string) => varsOf('etcd_join', `skip_unreachable: ${text}`).skip_unreachable;
    for (const text of ['"true"', '"Yes"', 'on', '1']) expect(read(text), text).to.equal(true);
    for (const text of ['"False"', '"no"', '"off"', '"0"']) expect(read(text), text).to.equal(false);
  });

  it('are still refused, by line, where they are not of their type or range', () => {
    for (const text of ['"10m"', '"1.5"', '""', '"0"', 'true', '[600]', 'null'])
      expect(() => varsOf('command', `{run: a, timeout: ${text}}`), text).to.throw(/own\.yml:4: .*timeout must be/);
    expect(() => varsOf('etcd_join', 'skip_unreachable: maybe')).to.throw('must be boolean');
    expect(() => varsOf('etcd_join', 'constructor: "1"')).to.throw('unknown key');
  });

  it('are typed inside lists and mappings', () => {
    const shape = { items: { properties: { port: { type: 'integer' } } } };
    const written = [{ port: '2', name: '2' }, { port: '1' }];
    expect(typed(written, shape, 'own.yml')).to.deep.equal([{ port: 2, name: '2' }, { port: 1 }]);
  });
});
