import { expect } from 'chai';
import { parse } from 'yaml';
import { declaredSettings } from '../../src/model/settings/declared.js';
import { whyReserved } from '../../src/model/settings/reserved.js';
import { KNOWN_SETTINGS, ruleFor } from '../../src/model/settings/values.js';
import { isAllowedSetting } from '../../src/platforms/config/allowed.js';
import { setInConfigFile } from '../../src/platforms/config/config-file.js';
import { failure, load } from './inventory/support.js';

const settingsOf = async (files, options?) =>
  (await load(files, options)).desired.hosts.map(({ vars }) => vars.etcd_settings);

describe('etcd_settings in an inventory', () => {
  it('is merged by name, from the groups down to -e', async () => {
    const files = {
      hosts: '[etcd]\na\nb\n',
      'group_vars/all.yml': 'etcd_settings:\r\n  snapshot-count: 5\r\n  enable-v2: no\r\n  cipher-suites: [A, B]\r\n',
      'host_vars/b.yml': 'etcd_settings: { snapshot-count: ~, log-outputs: "/var/log/{{ inventory_hostname }}" }',
    };
    const shared = { 'cipher-suites': 'A,B', 'enable-v2': 'true' };
    expect(await settingsOf(files, { extraVars: ['{"etcd_settings": {"enable-v2": true}}'] })).to.deep.equal([
      { ...shared, 'snapshot-count': '5' },
      { ...shared, 'snapshot-count': null, 'log-outputs': '/var/log/b' },
    ]);
  });

  it('is read from INI as Python or as JSON', async () => {
    const hosts = `[etcd]\na etcd_settings='{"pre-vote": null}'\nb\n[etcd:vars]\netcd_settings={'pre-vote': True, 'max-wals': 3}\n`;
    expect(await settingsOf(hosts)).to.deep.equal([
      { 'max-wals': '3', 'pre-vote': null },
      { 'max-wals': '3', 'pre-vote': 'true' },
    ]);
  });

  for (const [value, message] of [
    ['max-wals=3', 'is not a mapping'],
    ['[1]', 'is not a mapping'],
    ['{"a": *b}', 'is not a mapping'],
    ['{"a b": 1}', 'not the name of a setting'],
    ['{"a": {"b": 1}}', 'is not a plain value'],
    ['{"a": "x\\ny"}', 'is not a plain value'],
  ])
    it(`is refused as ${value}, with its line`, async () => {
      const text = await failure(load(`[etcd]\na\n[etcd:vars]\netcd_settings=${value}\n`));
      expect(text).to.include('hosts:4').and.include(message);
    });
});

describe('a variable that is nearly ours', () => {
  const misses = async (line) => (await load(`[etcd]\na ${line}\n`)).desired.nearMisses?.map(({ meant }) => meant);

  it('is noticed', async () => {
    expect(await misses('etcd_setings=1 etcd_datadir=/x etcd_member_nmae=x')).to.deep.equal([
      'etcd_settings',
      'etcd_data_dir',
      'etcd_member_name',
    ]);
  });

  it("is not one of the installers' own", async () => {
    const theirs = `init data port peer_url cert_dir ca_dir version hosts group uid url name cluster learner ca_cert
      config_dir cert_group data_dir_mode client_url events_port conf_dir`.split(/\s+/);
    expect(await misses(theirs.map((name) => `etcd_${name}=1`).join(' '))).to.equal(undefined);
  });
});

describe('the values of settings', () => {
  it('are never masked, and no setting is both open and reserved', () => {
    expect(KNOWN_SETTINGS.filter((name) => !isAllowedSetting(name) || whyReserved(name))).to.deep.equal([]);
  });

  it('may be sizes', () => {
    const sizes = ['8GiB', '8 GiB', '8Gi', '1.5MiB', '500MB', '2kB', '17', '1.5', '8G', '-1', 'GiB', '9'.repeat(20)];
    expect(sizes.map((text) => ruleFor('quota-backend-bytes').spell(text) ?? null)).to.deep.equal([
      ...['8589934592', '8589934592', '8589934592', '1572864', '500000000', '2000', '17'],
      ...[null, null, null, null, null],
    ]);
  });

  it('are nanoseconds in a config file, where they are times', () => {
    const host = { vars: { etcd_settings: { 'grpc-keepalive-interval': '1m30s' } } };
    expect(declaredSettings(host)).to.deep.equal({ 'grpc-keepalive-interval': '1m30s' });
    expect(declaredSettings(host, { files: [{ syntax: 'yaml' }] })).to.deep.equal({
      'grpc-keepalive-interval': '90000000000',
    });
  });
});

describe('a setting in a config file', () => {
  const TEXT = "# tuning\nmax-wals: 5 # few\npre-vote:\nlog-outputs:\n  - stderr\n  - /a.log\nname: 'one'\n";

  for (const [name, value, parsed] of [
    ['max-wals', '7', 7],
    ['snapshot-count', '7', 7],
    ['pre-vote', 'false', false],
    ['auto-compaction-retention', '1', '1'],
    ['cipher-suites', 'A,B', ['A', 'B']],
    ['log-outputs', '/a.log,stderr', ['/a.log', 'stderr']],
    ['log-outputs', '', undefined],
    ['max-wals', '', undefined],
    ['pre-vote', '', undefined],
  ])
    for (const end of ['\n', '\r\n'])
      it(`${name}=${value} gets its type, and all else stays, with ${JSON.stringify(end)}`, () => {
        const edited = setInConfigFile(TEXT.replaceAll('\n', end), name, value);
        const { [name]: _, ...rest } = parse(TEXT);
        expect(parse(edited)).to.deep.equal(value ? { ...rest, [name]: parsed } : rest);
        expect(edited).to.include(`# tuning${end}`).and.include(`name: 'one'${end}`);
        expect(edited.replaceAll(end, '')).not.to.match(/[\r\n]/);
      });

  it('a section goes with its last key', () => {
    const names = ['peer-cert-file', 'peer-key-file'];
    const added = names.reduce((text, name) => setInConfigFile(text, name, '/a.pem'), 'name: one\n');
    expect(parse(added)['peer-transport-security']).to.have.keys('cert-file', 'key-file');
    expect(names.reduce((text, name) => setInConfigFile(text, name, ''), `${added}debug: false\n`)).to.equal(
      'name: one\ndebug: false\n',
    );
  });
});
