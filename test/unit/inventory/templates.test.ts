import { expect } from 'chai';
import { failure, load } from './support.js';

const doubling = Array.from({ length: 30 }, (_, n) => `x${n + 1}: "{{ x${n} }}{{ x${n} }}"`).join('\n');

async function render(template) {
  const files = {
    hosts: '[etcd]\na.example.com ip=192.0.2.1\nb.example.com ip="{{ net }}.2"\n[web]\nw port=80',
    'group_vars/all': `net: 192.0.2\nmap: {k: [1, 2]}\nnothing:\nfact: "{{ ansible_fqdn }}"\nself: "{{ self }}"
raw: !unsafe "{{ x }}"\nbroken: "{{ ("\nx0: x\n${doubling}`,
    'host_vars/a.example.com': `master_install_command: ${JSON.stringify(template)}`,
  };
  return (await load(files, {}, { QUORATE_TEST: 'set' })).desired.hosts[0].vars.master_install_command;
}

describe('inventory: templates', function () {
  this.timeout(20_000);

  const rendered = {
    '{{ inventory_hostname_short }} of {{ inventory_hostname }}': 'a of a.example.com',
    "{{ hostvars[groups['etcd'][-1]]['ip'] }}:{{ hostvars.w.port + 1 }}": '192.0.2.2:81',
    "{{ groups.etcd | map('extract', hostvars, 'ip') | join(',') }}": '192.0.2.1,192.0.2.2',
    "etcd{{ groups['etcd'].index(inventory_hostname) + 1 }}": 'etcd1',
    "{% for h in groups.etcd %}{{ hostvars[h].ip }}{{ '' if loop.last else ';' }}{% endfor %}": '192.0.2.1;192.0.2.2',
    "{{ lookup('env', 'QUORATE_TEST') }} {{ lookup('env', 'QUORATE_UNSET') | default('no', true) }}": 'set no',
    '{{ access_ip | default(ip | default(ansible_default_ipv4.address)) }}': '192.0.2.1',
    '{{ map.absent.deeper | d(fact) | d(map.k.1) }}': '2',
    '{{ nope if nope is defined else net }}': '192.0.2',
    "{{ 'yes' if nope is not defined and nothing is none and 'etcd' in group_names else 'no' }}": 'yes',
    "{{ ip.split('.')[-1] | int + 10 }}-{{ net[:3] }}": '11-192',
    "{{ inventory_hostname | regex_replace('^(\\w+)\\..*$', '\\1-etcd') }}": 'a-etcd',
    "{{ ('yes' | bool) | ternary(net, nope) }}": '192.0.2',
    "{{ '%s-%02d' | format('n', 7) }}": 'n-07',
    "{{ {'a': {'b': net}}['a'].b }}": '192.0.2',
    "{{ groups.all | difference(groups.etcd) | select('match', 'w') | first }}": 'w',
    "{{ raw }} {{ '}}' }} {# note #}{% raw %}{{ y }}{% endraw %}": '{{ x }} }} {{ y }}',
    'a  {{- net -}}  b': 'a192.0.2b',
    '{{ nothing }}': undefined,
  };
  for (const [template, expected] of Object.entries(rendered)) {
    it(`renders ${template}`, async () => {
      expect(await render(template)).to.equal(expected);
    });
  }

  const refused = {
    '{{ nope }}': /nope is undefined/,
    "{{ 'a' ~ nope }}": /nope is undefined/,
    '{{ nope | default(other) | length }}': /other is undefined/,
    '{{ map.absent }}': /map.absent is undefined/,
    '{{ (map).absent }}': /undefined/,
    '{{ fact }}': /ansible_fqdn is undefined\n.*facts/,
    '{{ self }}': /refers to itself/,
    '{{ broken }}': /syntax error/,
    '{{ net': /syntax error/,
    '{{ net | ipaddr }}': /ipaddr/,
    "{{ lookup('pipe', 'id') }}": /only env and file/,
    '{{ x30 }}': /longer than/,
    '{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}': /fuel/,
    [`{{ ${'map['.repeat(5000)}1${']'.repeat(5000)} }}`]: /nested/,
  };
  for (const [template, pattern] of Object.entries(refused)) {
    it(`refuses ${template.slice(0, 60)}`, async () => {
      expect(await failure(render(template)))
        .to.match(/^host_vars\/a.example.com:1: master_install_command of a.example.com cannot be evaluated/)
        .and.to.match(pattern);
    });
  }
});
