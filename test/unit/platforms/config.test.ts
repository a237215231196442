import { expect } from 'chai';
import fc from 'fast-check';
import { editMemberConfig } from '../../../src/platforms/config/edit.js';
import { parseEnv, setEnv } from '../../../src/platforms/config/env.js';
import { addFlag, findFlag, setFlag, settingsFromArgs } from '../../../src/platforms/config/flags.js';
import { setYamlList, setYamlScalar } from '../../../src/platforms/config/yaml.js';
import { memberPlatform } from '../../../src/platforms/index.js';
import { Unrecognised } from '../../../src/platforms/platform.js';

const file = (syntax, text) => ({
  path: `/etc/etcd.${syntax}`,
  syntax,
  text,
  digest: '',
  owner: 'root:root',
  mode: '644',
});
const installation = (files) =>
  ({ platform: files[0].syntax === 'manifest' ? 'static-pod' : 'systemd', service: 'etcd.service' }) as never;
const read = (files) => memberPlatform(installation(files)).settingsOf(files, installation(files), 'host');
const edit = (files, changes, renames = {}) =>
  editMemberConfig(files, installation(files), 'host', { renames, changes }).map(({ text }) => text);

const RHEL = `[Service]
EnvironmentFile=-/etc/etcd/etcd.conf
ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd --name=\\"\${ETCD_NAME}\\" --data-dir=\\"\${ETCD_DATA_DIR}\\""
`;
const HARD_WAY = `[Service]
# ExecStart=/usr/bin/etcd --name commented
ExecStart=/usr/local/bin/etcd \\
  --name one \\
  --client-cert-auth \\
  --initial-cluster one=https://10.0.0.1:2380 \\
  --data-dir=/var/lib/etcd
`;
const KUBEADM = `kind: Pod
metadata:
  annotations:
    kubeadm.kubernetes.io/etcd.advertise-client-urls: https://10.0.0.1:2379
  name: etcd
spec:
  containers:
  - command:
    - etcd
    - --advertise-client-urls=https://10.0.0.1:2379
    - "--initial-cluster=one=https://10.0.0.1:2380"
    # - --name=commented
    - --name=one
    name: etcd
`;
const SOURCING = `spec:
  containers:
  - command: ["/bin/sh", "-c"]
    args:
    - |
      set -o allexport
      source /etc/etcd/etcd.conf
      exec etcd
`;

describe('editing config files', () => {
  for (const [ends, end] of [
    ['LF', '\n'],
    ['CRLF', '\r\n'],
  ]) {
    const as = (text) => text.replaceAll('\n', end);

    describe(`with ${ends}`, () => {
      it("changes the variable and not RHEL's bash -c wrapper", () => {
        const env = as('#ETCD_NAME="commented"\nETCD_NAME="default"  \n\nETCD_DATA_DIR="/var/lib/etcd/default.etcd"\n');
        const files = [file('unit', as(RHEL)), file('env', env)];
        expect(read(files)).to.deep.equal({ name: 'default', 'data-dir': '/var/lib/etcd/default.etcd' });
        expect(edit(files, { name: 'two', 'initial-cluster-state': 'existing' })).to.deep.equal([
          as(RHEL),
          env.replace('"default"', '"two"') + as('ETCD_INITIAL_CLUSTER_STATE="existing"\n'),
        ]);
      });

      it('keeps the spelling of each flag in a unit', () => {
        const changes = { name: 'two', 'data-dir': '/data', 'initial-cluster-state': 'existing' };
        const expected = HARD_WAY.replace('--name one', '--name two')
          .replace('=/var/lib/etcd', '=/data')
          .replace(':2380 \\\n', ':2380 \\\n  --initial-cluster-state=existing \\\n');
        expect(edit([file('unit', as(HARD_WAY))], changes)).to.deep.equal([as(expected)]);
      });

      it("changes kubeadm's flags, and the annotation with them", () => {
        const url = 'https://two.example:2479';
        const changes = { name: 'two', 'advertise-client-urls': url, 'initial-cluster-state': 'existing' };
        const expected = KUBEADM.replace('--name=one', '--name=two')
          .replaceAll('https://10.0.0.1:2379', url)
          .replace(':2380"\n', ':2380"\n    - "--initial-cluster-state=existing"\n');
        expect(edit([file('manifest', as(KUBEADM))], changes)).to.deep.equal([as(expected)]);
      });

      it('changes the file that a pod sources', () => {
        const files = [file('manifest', as(SOURCING)), file('env', as('ETCD_NAME=one\n'))];
        expect(edit(files, { name: 'two' })).to.deep.equal([as(SOURCING), as('ETCD_NAME=two\n')]);
      });

      it("changes etcd's own YAML, nested settings too", () => {
        const yaml =
          "name: 'one' # first\ndata-dir: /d\nheartbeat-interval: 0100\npeer-transport-security:\n  cert-file: /a.crt\n";
        const files = [
          file('unit', '[Service]\nExecStart=/usr/bin/etcd --config-file /etc/etcd.yaml\n'),
          file('yaml', as(yaml)),
        ];
        expect(edit(files, { name: 'two', 'peer-cert-file': '/b.crt' })[1]).to.equal(
          as(yaml.replace('one', 'two').replace('/a.crt', '/b.crt')),
        );
      });

      it('keeps the lines of list items that stay', () => {
        const text = as('urls:\n  - "a" # local\n  # spare\n  - "b"\nnext: 1.10\n');
        expect(setYamlList(text, ['urls'], ['a', 'c'])).to.equal(text.replace('"b"', '"c"'));
      });
    });
  }

  it('reads the three spellings of a flag', () => {
    expect(settingsFromArgs(['etcd', '--name', 'a', '-data-dir=/d', '--client-cert-auth', '--x=a=b'])).to.deep.equal({
      name: 'a',
      'data-dir': '/d',
      'client-cert-auth': 'true',
      x: 'a=b',
    });
  });

  it('leaves a flag alone whose name only begins or ends the same', () => {
    const text = '--peer-cert-file=/p --cert-file "/s" --cert-file-x=/x';
    expect(setFlag(text, 'cert-file', '/n')).to.equal(text.replace('/s', '/n'));
    expect(addFlag('etcd --a=1 --b=2', findFlag('etcd --a=1', 'a')[0], 'c', '3')).to.equal('etcd --a=1 --c=3 --b=2');
  });

  it('renames whole addresses only', () => {
    const files = [
      file('unit', RHEL),
      file('env', 'ETCD_A=https://10.0.0.1:1,https://10.0.0.10:1,https://110.0.0.1:1'),
    ];
    expect(edit(files, {}, { '10.0.0.1': '10.0.0.2' })[1]).to.equal(files[1].text.replace('10.0.0.1:', '10.0.0.2:'));
  });

  it('quotes a scalar where YAML would read it otherwise', () => {
    expect(setYamlScalar('a: {b: x, c: y}\n', ['a', 'b'], 'p,q')).to.equal("a: {b: 'p,q', c: y}\n");
    expect(setYamlScalar('a: x\n', ['a'], '1.10')).to.equal("a: '1.10'\n");
    expect(setYamlScalar('a: >-\n  x\nb: y\n', ['a'], 'z')).to.equal('a: z\nb: y\n');
  });

  it('refuses a value that would need quoting', () => {
    for (const name of ['a b', '$(id)', 'a"', 'a\nb', '%H', '-a'])
      expect(() => edit([file('unit', HARD_WAY)], { name }), name).to.throw(Unrecognised, 'plain text');
  });

  it("refuses to add a flag that a pod's env also sets", () => {
    const manifest = `${KUBEADM}    env:\n    - {name: ETCD_INITIAL_CLUSTER_STATE, value: new}\n`;
    expect(() => edit([file('manifest', manifest)], { 'initial-cluster-state': 'existing' })).to.throw(Unrecognised);
  });

  it('changes nothing in an environment file but the value', () => {
    const noise = fc.array(fc.constantFrom('', '# ETCD_NAME=x', '; é\xff', 'ETCD_NAME_X=1', 'X_ETCD_NAME="a b"', '\t'));
    const word = fc.stringMatching(/^[a-z][\w.:/=,-]{0,20}$/);
    const style = fc.tuple(
      fc.constantFrom('', 'export ', '  '),
      fc.constantFrom('', '"', "'"),
      fc.constantFrom('\n', '\r\n', ' \n'),
    );
    const property = fc.property(noise, noise, word, word, style, (above, below, old, next, [lead, quote, end]) => {
      const text = (value) => [...above, `${lead}ETCD_NAME=${quote}${value}${quote}`, ...below].join(end);
      expect(setEnv(text(old), 'ETCD_NAME', next)).to.equal(text(next));
      expect(parseEnv(text(next)).ETCD_NAME).to.equal(next);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
