import { expect } from 'chai';
import { readYaml } from '../../../src/inventory/yaml.js';
import { failure, list, listText, within } from './support.js';

const varsOf = async (files, options = {}) => (await list(files, options))._meta.hostvars.a;

describe('inventory: INI', () => {
  const typed = [
    ['42', 42],
    ['3.10', 3.1],
    ['0644', '0644'],
    ['0x1F', 31],
    ['True', true],
    ['true', 'true'],
    ['None', null],
    ['2020-01-01', '2020-01-01'],
    ['[1-2]', '[1-2]'],
    ['[010]', '[010]'],
    ['1,2', [1, 2]],
    ["{'k': [None, -1]}", { k: [null, -1] }],
    ['{"k": true}', '{"k": true}'],
    ['{{ 1 }}', '{{ 1 }}'],
    ['"42"', '42'],
    ["'x' # note", 'x'],
    ['x # note', 'x # note'],
    ['5; 6', '5; 6'],
  ];
  for (const [text, value] of typed) {
    it(`types ${text} under :vars`, async () => {
      expect(await varsOf(`[g]\na\n[g:vars]\nv = ${text}`)).to.deep.equal({ v: value });
    });
  }

  it('splits a host line like a shell line before typing it', async () => {
    const vars = await varsOf(`a n="42" s='two words' d=$'x' l=['p','q'] c=x#y z=1`);
    expect(vars).to.deep.equal({ n: 42, s: 'two words', d: '$x', l: '[p,q]', c: 'x' });
  });

  it('keeps every digit of a big integer', async () => {
    expect(await listText('a id=18091059109996920133')).to.contain('"id": 18091059109996920133');
  });

  it('expands ranges, and tells ports from IPv6', async () => {
    const { g, _meta } = await list('[g]\nn[08:10:2][a:b]\n2001:db8::1\n[2001:db8::2]:2222\nh:2200');
    expect(g.hosts).to.deep.equal(['n08a', 'n08b', 'n10a', 'n10b', '2001:db8::1', '2001:db8::2', 'h']);
    expect(_meta.hostvars).to.deep.equal({ '2001:db8::2': { ansible_port: 2222 }, h: { ansible_port: 2200 } });
  });

  it('reads a BOM, CRLF and tabs as it reads a clean file', async () => {
    expect(await list('\ufeff[g]\r\n\r\n\ta\tx=1 \r\n')).to.deep.equal(await list('[g]\na x=1'));
  });

  it('keeps names that JavaScript objects have as plain names', async () => {
    const text = await listText('[constructor]\n__proto__ __proto__=1');
    expect(text.replace(/\s/g, '')).to.contain('"hostvars":{"__proto__":{"__proto__":1}}');
  });
});

describe('inventory: YAML', () => {
  it('types scalars as PyYAML does', async () => {
    const vars = await varsOf(
      'g:\n  hosts:\n    a: {b: yes, n: y, o: 0644, e: 1e3, t: 22:22, s: !!str 1, u: !unsafe x}',
    );
    expect(vars).to.deep.equal({ b: true, n: 'y', o: 420, e: '1e3', t: 1342, s: '1', u: { __ansible_unsafe: 'x' } });
  });

  it('lets explicit keys beat merged ones, and the earlier source the later', async () => {
    const text = 'g:\n  hosts:\n    p: &p {x: 1, y: 1}\n    q: &q {y: 2, z: 2}\n    a: {x: 0, <<: [*p, *q]}';
    expect(await varsOf(text)).to.deep.equal({ x: 0, y: 1, z: 2 });
  });

  it('gives the line of a path, or of as much of it as exists', async () => {
    const file = await within({ p: '\ufeffname: x\r\nroles:\r\n  - one\r\n  - role: two\r\n    vars: {}\r\n' }, () =>
      readYaml('p'),
    );
    expect(file.data).to.deep.equal({ name: 'x', roles: ['one', { role: 'two', vars: {} }] });
    expect([[], ['roles', 0], ['roles', '1', 'vars', 'absent']].map(file.lineOf)).to.deep.equal([1, 3, 5]);
  });
});

describe('inventory: precedence', () => {
  it('orders groups by depth, then priority, then name', async () => {
    const text = `[p]\n[p:children]\ndeep\n[deep]\na\n[y]\na\n[z]\na\n[deep:vars]\nd=deep
      [y:vars]\nansible_group_priority=5\nd=y\np=y\n[z:vars]\np=z\nn=z\n[p:vars]\nn=p`;
    expect(await varsOf(text)).to.deep.equal({ d: 'deep', p: 'y', n: 'z' });
  });

  it('ranks inline group variables, group_vars, the host line, host_vars and -e', async () => {
    const files = {
      hosts: '[g]\na v4=line v5=line\n[g:vars]\nv1=inline\nv2=inline',
      'group_vars/all.yml': 'v2: all\nv3: all',
      'group_vars/g/10.yml': 'v3: ten',
      'group_vars/g/9.yml': 'v3: nine\nv4: nine',
      'group_vars/g/x.txt': 'v3: skipped',
      'host_vars/a': 'v5: file\nv6: file',
      'host_vars/a.yml': 'v5: second match',
    };
    const vars = await varsOf(files, { extraVars: ['v6=1'] });
    expect(vars).to.deep.equal({ v1: 'inline', v2: 'all', v3: 'nine', v4: 'line', v5: 'file', v6: '1' });
  });

  it('takes -e as pairs, JSON or a file', async () => {
    const extraVars = ['p=1 q="x y" t={{ a | d("b") }}', '{"p": 2}', '@more.yml'];
    const vars = await varsOf({ hosts: 'a', 'more.yml': 'f: [1]' }, { extraVars });
    expect(vars).to.deep.equal({ p: 2, q: 'x y', t: '{{ a | d("b") }}', f: [1] });
  });
});

describe('inventory: sources', () => {
  it('merges directories and repeated -i in order', async () => {
    const files = {
      'd/1.ini': '[g]\na x=1 y=1',
      'd/2.yml': 'g:\n  hosts:\n    a: {x: 2}',
      'd/3.bak': 'a x=3',
      'd/group_vars/g': 'z: 1',
      last: '[g:vars]\nw=4',
    };
    expect(await varsOf(files, { inventory: ['d', 'last'] })).to.deep.equal({ x: 2, y: 1, z: 1, w: 4 });
  });

  it('runs a script, with or without _meta', async () => {
    const meta = `#!/bin/sh\necho '{"g": {"hosts": ["a"], "vars": {"x": 1}}, "_meta": {"hostvars": {"a": {"y": 2}}}}'`;
    const asked = `#!/bin/sh\n[ "$1" = --list ] && echo '{"g": ["a"]}' || echo "{\\"me\\": \\"$2\\"}"`;
    expect(await varsOf(meta)).to.deep.equal({ x: 1, y: 2 });
    expect(await varsOf(asked)).to.deep.equal({ me: 'a' });
  });

  it('reads its own listing back from a script', async () => {
    const first = await listText('[p:children]\ng\n[g]\na x=1e60 y=b"\'u\'"\n[empty]');
    expect(await listText({ hosts: '#!/bin/sh\ncat out', out: first })).to.equal(first);
  });
});

describe('inventory: refusals', () => {
  const laughs = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n');
  const chain = Array.from({ length: 70 }, (_, n) => `[g${n}:children]\ng${n + 1}`).join('\n');
  const stacked = Array.from({ length: 70 }, (_, n) => `k${n + 1}: &a${n + 1} [*a${n}]`).join('\n');
  const cases = {
    'an undeclared child': ['[p:children]\nq', /^hosts:2: .*never declared/],
    ':vars of an undeclared group': ['a\n[q:vars]', /^hosts:2: .*never declared/],
    'a loop of groups': ['[p:children]\nq\n[q:children]\np', /^hosts:\d: .*own descendant/],
    'an unknown section': ['[g:var]', /^hosts:1: .*not known/],
    'an open header': ['[etcd\na', /^hosts:1: .*closing/],
    'a stray word': ['\na pw=two words', /^hosts:2: word 3 (?!.*words)/],
    'an open quote': ['a x="1', /^hosts:1: a quote/],
    'a reversed range': ['n[3:1]', /^hosts:1: .*backwards/],
    'uneven padding': ['n[01:100]', /^hosts:1: .*widths/],
    'a repeated YAML key': ['g:\n  hosts:\n    a:\ng:', /^hosts:4: .*line 1/],
    'an unknown YAML key': ['g:\n  host:\n    a:', /^hosts:2: .*unknown key/],
    'hosts as a list': ['g:\n  hosts:\n    - a', /^hosts:2: .*mapping/],
    'tab indentation': ['g:\n\thosts:', /^hosts:2: .*\nIndent with spaces/],
    'an unquoted template': ['g:\n  vars:\n    x: {{ y }}', /^hosts:3: .*\nQuote/],
    'a second document': ['g:\n---\nh:', /^hosts:2: a second/],
    'a no-break space': ['g:\n  vars:\n    x:\u00a01\n    y: 2', /^hosts:3: .*no-break space/],
    'name=value under vars': ['g:\n  vars:\n    x=1', /^hosts:2: .*mapping/],
    'a no-break space after the only key': ['g:\n  vars:\n    x:\u00a01', /^hosts:3: .*no-break space/],
    'a code fence': ['\n```yaml\ng:\n```', /^hosts:2: .*fence/],
    'a plugin': ['plugin: aws_ec2', /^hosts:1: .*plugin/],
    'name=value in group_vars': [{ hosts: 'a', 'group_vars/all': 'x=1' }, /^group_vars\/all:1: /],
    'UTF-16': [{ hosts: Buffer.from('\ufeff[g]\na', 'utf16le') }, /not UTF-8/],
    'a missing file': [{}, /^hosts: no such inventory/],
    'a failing script': ['#!/bin/sh\nexit 4', /exit code 4/],
    'a script without JSON': ['#!/bin/sh\necho hello', /not a JSON object/],
    'a huge file': ['#'.repeat(9 * 2 ** 20), /limit of 8 MiB/],
    'a huge range': ['n[1:99999][1:99999]', /^hosts:1: .*limit/],
    'too many hosts': ['n[1:100000]\nm', /^hosts:2: .*100000 hosts/],
    'aliases that multiply': [`k: &a0 x\n${laughs}`, /^hosts:\d+: aliases/],
    'aliases that nest': [`k: &a0 x\n${stacked}`, /^hosts:\d+: .*nested/],
    'an alias of itself': ['g: &g {children: {h: *g}}', /^hosts:1: an alias/],
    'deep YAML': [`g: ${'['.repeat(1e6)}`, /^hosts:1: .*nested/],
    'a deep literal': [`a x=${'['.repeat(1e4)}`, /^hosts:1: .*nested/],
    'deep groups': [`${chain}\n[g70]`, /^hosts:\d+: groups are nested/],
  };
  for (const [name, [files, pattern]] of Object.entries(cases)) {
    it(`refuses ${name}`, async () => {
      expect(await failure(list(files))).to.match(pattern);
    }).timeout(20_000);
  }
});
