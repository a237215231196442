import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect } from 'chai';
import { ROLES } from '../../roles/index.js';
import { readYaml } from '../../src/inventory/yaml.js';
import { builtInPlaybooks } from '../../src/planner/playbook.js';
import { PLAYBOOK_SCHEMA } from '../../src/planner/playbook-schema.js';
import { schemaProblem } from '../../src/planner/validate.js';

const filesIn = (dir, ending) =>
  readdirSync(dir, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(dir, name));

/** From the top. Each may import only itself and the lines below it, and not its neighbours on its own line. */
const LAYERS = [
  ['cli'],
  ['index'],
  ['executor'],
  ['planner'],
  ['roles'],
  ['discovery'],
  ['doctor'],
  ['owners'],
  ['procedures'],
  ['steps'],
  ['platforms'],
  ['database'],
  ['inventory', 'remote', 'pki'],
  ['model'],
];
const partOf = (path) => (path.startsWith('src/') ? path.split(/[/.]/)[1] : path.split('/')[0]);
const layerOf = (path) => LAYERS.findIndex((layer) => layer.includes(partOf(path)));

describe('the source tree', () => {
  const imports = [...filesIn('src', '.ts'), ...filesIn('roles', '.ts')].flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/(?:^(?:im|ex)port (type )?[^;]*?from |\bimport\()'([^']+)'/gms)].map(
      ([, type, to]) => ({
        file,
        type: Boolean(type),
        to: to.startsWith('.') ? relative('.', join(dirname(file), to)) : to,
      }),
    ),
  );

  it('imports in one direction', () => {
    expect(imports.length).to.be.above(500);
    expect(imports.filter(({ file }) => layerOf(file) < 0)).to.deep.equal([]);
    const across = imports.filter(({ file, to }) => layerOf(to) >= 0 && partOf(to) !== partOf(file));
    expect(across.filter(({ file, to }) => layerOf(to) <= layerOf(file))).to.deep.equal([]);
  });

  it('keeps each role, and each owner, apart from the others', () => {
    const folderOf = (path) => /^(roles|src\/owners)\/[^/]+\//.exec(path)?.[0];
    const sideways = imports.filter(({ file, to }) => folderOf(file) && folderOf(to) && partOf(file) === partOf(to));
    expect(sideways.filter(({ file, to }) => folderOf(file) !== folderOf(to))).to.deep.equal([]);
  });

  it('gives the command line no way to the hosts but the library', () => {
    const fromCli = imports.filter(({ file, type }) => partOf(file) === 'cli' && !type).map(({ to }) => to);
    expect(
      fromCli.filter((to) => /^src\/(steps|procedures|owners|remote\/fleet|executor\/(session|lock|gates))/.test(to)),
    ).to.deep.equal([]);
  });

  it('keeps I/O out of the model, the roles and the procedures', () => {
    const pure = imports.filter(({ file, type }) => !type && ['model', 'roles', 'procedures'].includes(partOf(file)));
    expect(pure.filter(({ to }) => /^(src\/remote|node:(fs|child_process|http|dns)|execa)/.test(to))).to.deep.equal([]);
  });
});

describe('playbooks', () => {
  for (const name of builtInPlaybooks()) {
    it(`${name} fits the schema`, () => {
      expect(schemaProblem(PLAYBOOK_SCHEMA, readYaml(`playbooks/${name}.yml`).data)).to.equal(undefined);
    });
  }

  it('ship with their schema', () => {
    const path = 'playbooks/playbook.schema.json';
    if (process.env.UPDATE === '1') writeFileSync(path, `${JSON.stringify(PLAYBOOK_SCHEMA, null, 2)}\n`);
    expect(JSON.parse(readFileSync(path, 'utf8'))).to.deep.equal(PLAYBOOK_SCHEMA);
  });
});

describe('the manual', () => {
  it('names every playbook and role', () => {
    const page = readFileSync('docs/playbooks.md', 'utf8');
    const names = [...builtInPlaybooks(), ...ROLES.map((role) => role.name)];
    expect(names.filter((name) => !page.includes(`\`${name}`))).to.deep.equal([]);
  });

  it('links only to pages that exist', () => {
    const links = ['README.md', ...filesIn('docs', '.md')].flatMap((page) =>
      [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, to]) => join(dirname(page), to)),
    );
    expect(links).not.to.be.empty;
    expect(links.filter((path) => !existsSync(path))).to.deep.equal([]);
  });
});
