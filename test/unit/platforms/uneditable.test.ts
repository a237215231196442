import { expect } from 'chai';
import { detectMember } from '../../../src/discovery/member.js';
import { blankHost } from '../../../src/model/facts/facts.js';
import type { Survey } from '../../../src/platforms/survey.js';
import { type Said, surveyOf, unit } from '../../support/survey.js';

async function detected(survey: Survey, vars = {}) {
  const machine = { ...blankHost('box'), addresses: [{ ip: '172.18.0.1', prefix: 16 }] };
  await detectMember(survey, { name: 'box', wanted: true, vars } as never, machine);
  return machine;
}

const process = (...args: string[]): Said => ({
  process: { 7: '\n/usr/local/bin/etcd\nroot\n7 (etcd) S' },
  cmdline: { 7: ['etcd', ...args, ''].join('\0') },
});

describe("a k3s server's data directory, while it is stopped", () => {
  const PLACES = {
    '/etc/systemd/system/k3s.service': [
      "[Service]\nExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'--data-dir' \\\n\t'/mnt/k3s' \\\n",
      '[Service]\nExecStart=/usr/local/bin/k3s server -d /mnt/k3s/',
      '[Service]\nEnvironment=K3S_DATA_DIR=/mnt/k3s',
    ],
    '/etc/rancher/k3s/config.yaml': [
      '# data-dir: /old\r\ndata-dir: "/mnt/k3s"\r\n',
      '\uFEFFdata-dir: /mnt/k3s # big disk',
    ],
  };
  for (const [path, texts] of Object.entries(PLACES)) {
    for (const text of texts) {
      it(`is found in ${JSON.stringify(text)}`, async () => {
        const survey = surveyOf({ [path]: text }, unit('k3s.service'));
        // It has no data there, as with SQLite.
        expect((await detected(survey)).etcd).to.equal(undefined);
        const looked = survey.scripts.flatMap((script) => /say k3s-data (.*)/.exec(script)?.[1] ?? []);
        expect(looked).to.deep.equal(['/mnt/k3s', '/var/lib/rancher/k3s']);
      });
    }
  }

  it('has the peer URL that it listens on, which its config stops naming after the first start', async () => {
    const config =
      'force-new-cluster: true\ndata-dir: /d/server/db/etcd\nlisten-peer-urls: https://127.0.0.1:2380,https://10.0.0.1:2380\n';
    const { etcd } = await detected(surveyOf({ '/d/server/db/etcd/config': config }, { 'k3s-server': { '': '/d\n' } }));
    expect(etcd).to.include({ platform: 'k3s', running: true });
    expect(etcd?.settings).to.include({ 'initial-advertise-peer-urls': 'https://10.0.0.1:2380' });
    expect(etcd?.settings).not.to.have.property('force-new-cluster');
  });
});

describe("RKE2's pod", () => {
  it('is known by its config file, whatever the unit is called', async () => {
    const { etcd } = await detected(surveyOf({}, process('--config-file=/var/lib/rancher/rke2/server/db/etcd/config')));
    expect(etcd).to.include({ platform: 'RKE2', running: true });
  });
});

describe('an etcd process that no platform knows', () => {
  const contained: Said = { 'own-files': { 7: '' } };

  it("has its container's paths under its process, those in a config file too", async () => {
    const config = 'data-dir: /data\nclient-transport-security:\n  cert-file: /tls/a.crt\n';
    const survey = surveyOf(
      { '/proc/7/root/etcd.yml': config },
      { ...process('--config-file', '/etcd.yml'), ...contained },
    );
    const { etcd, unrecognised } = await detected(survey);
    expect(etcd?.settings).to.deep.equal({ 'data-dir': '/proc/7/root/data', 'cert-file': '/proc/7/root/tls/a.crt' });
    expect(unrecognised).to.equal(undefined);
  });

  it('stays unknown where its config file is gone', async () => {
    const { etcd, unrecognised } = await detected(surveyOf({}, process('--config-file', '/etcd.yml')));
    expect([etcd, unrecognised]).to.deep.equal([
      undefined,
      'runs /usr/local/bin/etcd as process 7, outside any unit, in a way that quorate does not know',
    ]);
  });

  const URLS = [
    ['http://0.0.0.0:2379', '172.18.0.5', 'http://172.18.0.5:2379'],
    ['http://127.0.0.1:2379', '172.18.0.5', 'http://box:22379'],
    ['http://0.0.0.0:2379', '10.0.2.100', 'http://box:22379'],
  ];
  for (const [listens, address, reached] of URLS) {
    it(`is reached at ${reached} if it listens on ${listens} and has ${address}`, async () => {
      const flags = [`--listen-client-urls=${listens}`, '--advertise-client-urls=http://box:22379'];
      const network = { 'own-network': { 7: `|-- 127.0.0.1\n/32 host LOCAL\n|-- ${address}\n/32 host LOCAL\n` } };
      const { etcd } = await detected(surveyOf({}, { ...process(...flags), ...network }));
      expect(etcd?.settings['listen-client-urls']).to.equal(reached);
    });
  }
});

describe('a stopped Compose service', () => {
  const service = (name, Image, Mounts: object[] = []) => ({
    ...{ Id: name, Args: ['--name', name, '--data-dir', '/var/etcd/data'], Mounts },
    Config: { Image, Labels: { 'com.docker.compose.service': name } },
  });
  const host = (...containers) => surveyOf({}, { dockerd: { '': '' }, containers: { '': JSON.stringify(containers) } });
  const volume = (Source) => [{ Source, Destination: '/var/etcd' }];

  it('is chosen by etcd_member_name, and has its data on its volume', async () => {
    const survey = host(service('a', 'quay.io/coreos/etcd:v3.5.9', volume('/a')), service('b', 'etcd', volume('/b')));
    expect((await detected(survey, { etcd_member_name: 'b' })).etcd?.settings['data-dir']).to.equal('/b/data');
  });

  it('is unknown, and never wiped, where its data is in the container', async () => {
    expect((await detected(host(service('a', 'etcd:3')))).unrecognised).to.include('whose data is on no volume');
  });

  it('is passed over if its image is another', async () => {
    const { etcd, unrecognised } = await detected(host(service('a', 'example/etcdkeeper', volume('/a'))));
    expect([etcd, unrecognised]).to.deep.equal([undefined, undefined]);
  });
});
