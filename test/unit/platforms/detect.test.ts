import { expect } from 'chai';
import { staticPod } from '../../../src/platforms/members/static-pod.js';
import { systemd } from '../../../src/platforms/members/systemd.js';
import { clientsIn, expectFollows, failure, surveyOf } from './support.js';

describe('Patroni', () => {
  const patroni = (text: string, vars = {}, unit = '') => {
    const files = {
      '/u': `[Service]\n${unit}\nExecStart=/usr/bin/patroni /etc/patroni.yml\n`,
      '/etc/patroni.yml': text,
    };
    const units = 'Id=patroni.service\nLoadState=loaded\nActiveState=active\nFragmentPath=/u';
    return clientsIn(surveyOf(files, { units }), { client: true, vars });
  };
  const config = (lines: string) => `etcd3:\n${lines}\n  protocol: https\n  password: |\n    hunter2\nother: hunter2\n`;

  for (const text of [
    config('  hosts: 10.0.0.1:2379,10.0.0.2:2379 # hunter2'),
    config('  hosts: "10.0.0.1, 10.0.0.2:2379"').replaceAll('\n', '\r\n'),
    config('  hosts:\n  - 10.0.0.1:2379\n  # hunter2\n  - 10.0.0.2:2379'),
    config('  hosts: ["10.0.0.1:2379", "10.0.0.2:2379"]'),
    '{"x": "hunter2", "etcd": {"protocol": "https", "hosts": "10.0.0.1:2379,10.0.0.2:2379"}}',
  ]) {
    it(`edits ${JSON.stringify(text)}`, async () => expectFollows((await patroni(text))[0], text));
  }

  it('turns host into hosts', async () => {
    const text = config('  host: 10.0.0.1:2379');
    expectFollows((await patroni(text))[0], text, config('  hosts: 10.0.0.1:2379,10.0.0.3:2379'));
  });

  it('is no client where it uses another store', async () => {
    expect(await patroni('consul:\n  host: a\n')).to.deep.equal([]);
  });

  it('is refused where a variable overrides the file, unless it is declared', async () => {
    const [text, unit] = [config('  hosts: a:1'), 'Environment=PATRONI_ETCD3_HOSTS=b:1'];
    expect(await failure(patroni(text, {}, unit))).to.include('PATRONI_ETCD3_HOSTS');
    const etcd_client_configs = [{ name: 'patroni', file: '/etc/patroni.yml', key: 'etcd3.hosts', format: 'hostport' }];
    expect((await patroni(text, { etcd_client_configs }, unit)).map(({ platform }) => platform)).to.deep.equal([
      'declared',
    ]);
  });
});

describe('a declared client', () => {
  const [a, b] = ['https://10.0.0.1:2379', 'https://10.0.0.2:2379'];
  const declared = (text: string, entry: object) => {
    const own = {
      name: 'app',
      file: '/app',
      reload: 'reload hunter2',
      health: 'check hunter2',
      ca_file: '/ca',
      ...entry,
    };
    return clientsIn(surveyOf({ '/app': text }), { client: true, vars: { etcd_client_configs: [own] } });
  };

  for (const [text, entry] of [
    [`X=hunter2\nexport ENDPOINTS="${a},${b}" # hunter2\r\n`, { key: 'ENDPOINTS' }],
    [`#etcd.hosts=x:1\netcd.hosts = 10.0.0.1:2379, 10.0.0.2:2379\n`, { key: 'etcd.hosts', format: 'hostport' }],
    [`nodes = [\n  "${a}",\n  "${b}",\n]\nx = "hunter2"\n`, { key: 'nodes' }],
    [`nodes = ['${a}', '${b}']`, { key: 'nodes' }],
    [`dcs:\n  x: hunter2\n  endpoints:\n    - ${a}\n    - ${b}\n`, { key: 'dcs.endpoints' }],
    [`{"x": "hunter2", "etcd": {"endpoints": ["${a}", "${b}"]}}`, { key: 'etcd.endpoints' }],
    [`ExecStart=/bin/app -x hunter2 --etcd.endpoints ${a},${b} \\\n  -v\n`, { flag: '--etcd.endpoints' }],
    [`OPTIONS="-endpoints=${a},${b}"\n`, { flag: 'endpoints' }],
  ] as const) {
    it(`edits ${JSON.stringify(text)}`, async () => expectFollows((await declared(text, entry))[0], text));
  }

  for (const [text, entry, message] of [
    [`A=${a}`, { key: 'B' }, '/app gives B no list of endpoints'],
    [`A=${a}\nA=${b}`, { key: 'A' }, 'more than once'],
    ['A=10.0.0.1:2379', { key: 'A' }, 'must be hostport'],
    ['A=$OTHER', { key: 'A' }, 'not a plain list'],
    [`A=${a}`, { key: 'A', file: '/none' }, '/none, the file of app in etcd_client_configs, is missing'],
    [`A=${a}`, { key: 'A', name: 'etcd' }, 'already taken'],
  ] as const) {
    it(`is refused: ${message}`, async () => expect(await failure(declared(text, entry))).to.include(message));
  }
});

describe('a static pod', () => {
  const [live, parked] = ['/etc/kubernetes/manifests/etcd.yaml', '/etc/kubernetes/etcd.yaml.quorate-parked'];
  const manifest = (name = 'a', source = '/var/lib/etcd') => `spec:
  containers:
  - command: [etcd, --name=${name}, --data-dir=/var/lib/etcd]
    volumeMounts: [{name: data, mountPath: /var/lib/etcd}]
  volumes: [{name: data, hostPath: {path: ${source}}}]
`;
  const detect = (files, said?) => staticPod.detect(surveyOf(files, said), {} as never);

  it('is disabled while its manifest is parked', async () => {
    expect(await detect({ [parked]: manifest() })).to.include({ service: live, enabled: false, running: false });
  });

  it('would start from an edited copy, unless an installer has written the manifest since', async () => {
    const files = { [live]: manifest('live'), [parked]: manifest('edited') };
    expect((await detect(files)).settings.name).to.equal('edited');
    expect((await detect(files, { outdated: parked })).settings.name).to.equal('live');
  });

  it('is refused beside a copy that the kubelet also runs', async () => {
    expect(await failure(detect({ [live]: manifest(), [`${live}.bak`]: manifest() }))).to.include(
      `${live}.bak each run`,
    );
  });

  it('is refused where the host has its data at another path', async () => {
    expect(await failure(detect({ [live]: manifest('a', '/mnt/etcd') }))).to.include(
      'mounts /mnt/etcd at another path',
    );
  });
});

describe('kubeadm-config', () => {
  const text =
    'apiServer:\n  x: hunter2\netcd:\n  external:\n    endpoints:\n    - https://10.0.0.1:2379\n    - https://10.0.0.2:2379\n';
  const reply = (ClusterConfiguration) => ({
    'kubeadm-config': JSON.stringify({ metadata: { uid: 'u' }, data: { ClusterConfiguration } }),
  });

  it('is a client that is never restarted, and only for external etcd', async () => {
    const [client] = await clientsIn(surveyOf({}, reply(text)), { master: true });
    expect(client.active).to.equal(false);
    expectFollows(client, text);
    expect(await clientsIn(surveyOf({}, reply('etcd:\n  local: {}\n')), { master: true })).to.deep.equal([]);
  });
});

describe('a unit whose etcd runs elsewhere', () => {
  const detect = (service: string, files: Record<string, string>) => {
    const said = {
      units: 'Id=etcd.service\nLoadState=loaded\nActiveState=active\nFragmentPath=/u',
      process: 'docker.service\n/usr/local/bin/etcd\nroot\n',
      environ: 'ETCD_NAME=a\nETCD_DATA_DIR=/var/lib/etcd',
    };
    const survey = surveyOf({ '/u': `[Service]\n${service}\n`, ...files }, said);
    survey.text = (tag) => said[tag] ?? '';
    return systemd.detect(survey, { vars: {} } as never);
  };

  it("is read from docker's --env-file", async () => {
    const command = 'ExecStart=/usr/bin/docker run --name etcd_container --env-file=/e registry/etcd:3.2';
    const etcd = await detect(command, { '/e': 'ETCD_NAME=a\n' });
    expect(etcd).to.deep.include({ running: true, binary: undefined, needs: ['/usr/bin/docker'] });
    expect(etcd.settings.name).to.equal('a');
    expect(etcd.files.map(({ path }) => path)).to.deep.equal(['/u', '/e']);
  });

  it("is refused where a script hides the container, as kubespray's for docker does", async () => {
    const service = 'Environment=ETCD_DATA_DIR=/var/lib/etcd\nExecStart=/usr/local/bin/etcd';
    expect(await failure(detect(service, {}))).to.include('runs outside that unit');
  });

  it("is refused where no file holds the container's settings", async () => {
    expect(await failure(detect('ExecStart=/usr/bin/runc run etcd', {}))).to.include('in neither the unit nor');
  });
});
