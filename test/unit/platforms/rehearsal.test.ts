import { spawnSync } from 'node:child_process';
import { expect } from 'chai';
import { damageIn } from '../../../src/platforms/config/damage.js';
import { rehearsalOf } from '../../../src/platforms/rehearsal/index.js';
import { discardScript, rehearsalScript } from '../../../src/platforms/rehearsal/script.js';
import { problemIn } from '../../../src/steps/support/rehearse.js';

const ENV = `ETCD_NAME=a
ETCD_DATA_DIR=/var/lib/etcd
ETCD_LISTEN_PEER_URLS=https://10.0.0.1:2380
ETCD_LISTEN_CLIENT_URLS=https://10.0.0.1:2379,unix:///run/etcd.sock
ETCD_ADVERTISE_CLIENT_URLS=https://10.0.0.1:2379
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://10.0.0.1:2380
ETCD_INITIAL_CLUSTER=a=https://10.0.0.1:2380,b=https://10.0.0.2:2380
`;
const UNIT = '/run/systemd/system/quorate-rehearsal.service';
const ENV_COPY = '/etc/etcd/etcd.env.quorate-rehearsal';

const file = (path, syntax, text) => ({ path, syntax, text, digest: '', owner: 'root:root', mode: '644' });
const unit = (...lines) => file('/etc/systemd/system/etcd.service', 'unit', `[Service]\n${lines.join('\n')}\n`);
const env = (more = '') => file('/etc/etcd/etcd.env', 'env', ENV + more);
const PLAIN = ['EnvironmentFile=/etc/etcd/etcd.env', 'ExecStart=/usr/bin/etcd'];

function rehearsal(files, casting = {}, installation = {}) {
  const etcd = { platform: 'systemd', service: 'etcd.service', binary: '/usr/bin/etcd', needs: [], ...installation };
  const usual = { hostname: 'a', peers: [['https://10.0.0.2:2380']], members: 2, hasData: false, running: false };
  const made = rehearsalOf({ ...etcd, files }, files, { ...usual, ...casting });
  return { ...made, texts: Object.fromEntries(made.files.map(({ path, text }) => [path, text])) };
}

describe('the copy that a rehearsal starts', () => {
  it('has data of its own, and a member list that no cluster can have', () => {
    for (const members of [1, 2, 3, 4, 5]) {
      const { texts } = rehearsal([unit(...PLAIN), env('ETCD_WAL_DIR=/wal/etcd\nETCD_DISCOVERY_SRV=x.example\n')], {
        members,
      });
      const entries = /^ETCD_INITIAL_CLUSTER=(.*)$/m.exec(texts[ENV_COPY])[1].split(',');
      expect(entries).to.include('quorate-rehearsal=https://10.0.0.1:0').and.not.have.length(members);
      expect(texts[ENV_COPY]).to.include('ETCD_DATA_DIR=/var/lib/etcd/quorate-rehearsal\n');
      expect(texts[ENV_COPY]).to.include('ETCD_WAL_DIR=/var/lib/etcd/quorate-rehearsal/wal\n');
      expect(texts[ENV_COPY])
        .to.include('ETCD_INITIAL_CLUSTER_STATE=existing\n')
        .and.not.match(/^ETCD_DISCOVERY_SRV=x/m);
      expect(texts[UNIT])
        .to.include(`EnvironmentFile=${ENV_COPY}\n`)
        .and.match(/^ExecStartPre=.*' sh "\/wal"$/m);
    }
  });

  it("keeps out of a running member's way", () => {
    const harmful = ['ExecStartPre=/bin/rm -f /run/etcd.sock', 'ExecStartPre=/opt/free.sh', 'ExecStopPost=/opt/leave'];
    const lines = [...harmful, 'RuntimeDirectory=etcd', 'Restart=always', 'FailureAction=reboot'];
    const kept = ['ExecStartPre=/bin/mkdir -p /var/log/etcd', 'User=etcd'];
    const files = [
      unit(...PLAIN, ...lines, ...kept, 'StandardOutput=truncate:/var/log/%p.log'),
      env(),
      file('/opt/free.sh', 'script', '#!/bin/sh\npkill etcd\n'),
    ];
    const { texts, litter } = rehearsal(files, { running: true, taken: [2379, 2380, 22379] });
    expect(texts[UNIT].split('\n')).to.include.members([
      ...kept,
      'StandardOutput=truncate:/var/log/etcd.log.quorate-rehearsal',
    ]);
    expect(texts[UNIT]).not.to.match(/rm -f|free\.sh|leave|RuntimeDirectory|Restart|reboot/);
    expect(texts[ENV_COPY]).to.include('LISTEN_PEER_URLS=https://10.0.0.1:22380\n');
    expect(texts[ENV_COPY]).to.include(
      'LISTEN_CLIENT_URLS=https://10.0.0.1:22381,unix:///run/etcd.sock.quorate-rehearsal\n',
    );
    expect(litter).to.include.members(['/run/etcd.sock.quorate-rehearsal', '/var/log/etcd.log.quorate-rehearsal']);
  });

  it('is read through a specifier, a pattern, or a path that a wrapper works out', () => {
    for (const named of ['-/etc/%p/%p.env', '/etc/etcd/*.env'])
      expect(rehearsal([unit(`EnvironmentFile=${named}`, 'ExecStart=/usr/bin/etcd'), env()]).texts[UNIT]).to.include(
        `${ENV_COPY}\n`,
      );
    const wrapper = file(
      '/opt/run',
      'script',
      '#!/bin/sh\ndir=/etc/etcd\nset -a\n. "$dir/etcd.env"\nexec /usr/bin/etcd\n',
    );
    const { texts } = rehearsal([unit('ExecStart=/opt/run'), wrapper, { ...env(), syntax: 'script' }]);
    expect(texts[UNIT]).to.include('ExecStart=/opt/run.quorate-rehearsal\n');
    expect(texts['/opt/run.quorate-rehearsal']).to.include('. "$dir/etcd.env.quorate-rehearsal"');
  });

  it('is not made of a wrapper that would join by itself, nor where it would read the real config', () => {
    const joins = file('/opt/run', 'script', '#!/bin/sh\netcdctl member add a\nexec /usr/bin/etcd\n');
    expect(() => rehearsal([unit(PLAIN[0], 'ExecStart=/opt/run'), env(), joins])).to.throw(
      'may change the member list',
    );
    expect(() => rehearsal([unit(PLAIN[1]), env()])).to.throw('none of the others names /etc/etcd/etcd.env');
  });

  it("runs in another container than the member's", () => {
    const run =
      '/usr/bin/docker run --rm -v /var/lib/etcd:/var/lib/etcd \\\n  --env-file=/etc/etcd/etcd.env --name etcd1 -p 2379:2379 quay.example/etcd:v3 etcd --name a';
    const files = [
      unit('ExecStartPre=-/usr/bin/docker rm -f etcd1', `ExecStart=${run}`, 'ExecStop=/usr/bin/docker stop etcd1'),
      env(),
    ];
    const { texts } = rehearsal(files, {}, { binary: undefined });
    expect(texts[UNIT]).to.match(
      /docker run --name quorate-rehearsal --rm .*etcd.env.quorate-rehearsal quay.example\/etcd:v3 etcd --name a$/m,
    );
    expect(texts[UNIT]).not.to.match(/etcd1|2379:2379/);
  });

  it("is a pod that nothing takes for a member's", () => {
    const manifest = `kind: Pod
metadata: {name: etcd, namespace: kube-system, labels: {component: etcd}}
spec:
  containers:
  - name: etcd
    ports: [{containerPort: 2381}]
    command:
    - etcd
    - --name=a
    - --data-dir=/var/lib/etcd
    - --initial-advertise-peer-urls=https://10.0.0.1:2380
`;
    const service = '/etc/kubernetes/manifests/etcd.yaml';
    const { texts } = rehearsal([file(service, 'manifest', manifest)], {}, { platform: 'static-pod', service });
    const { metadata, spec } = JSON.parse(texts['/etc/kubernetes/manifests/quorate-rehearsal.yaml']);
    expect(metadata).to.have.keys('name', 'namespace');
    expect([spec.restartPolicy, spec.containers[0].ports]).to.deep.equal(['Never', undefined]);
    expect(spec.containers[0].command).to.include('--data-dir=/var/lib/etcd/quorate-rehearsal');
  });
});

describe('the script of a rehearsal', () => {
  it('is sound, and has no setting on its command line', () => {
    const made = rehearsal([unit(...PLAIN), env('DB_PWD=hunter2\n')]);
    const { script } = rehearsalScript(made, { host: "it's", seconds: 1, checks: [], earlier: [] });
    expect(spawnSync('sh', ['-n'], { input: script }).status).to.equal(0);
    expect(script).not.to.include('hunter2');
  });

  it("deletes nothing but a rehearsal's own, whatever a note says", () => {
    const script = discardScript(['/var/lib/etcd', '/x/quorate-rehearsal/..', 'quorate-rehearsal', ENV_COPY]);
    expect(script).to.include(`rm -rf -- ${ENV_COPY}\n`);
  });
});

describe('the end of a rehearsal', () => {
  const fatal = (error) => `ended\nopened\n{"level":"fatal","error":"${error}"}`;
  const NO_PEER = fatal('cannot fetch cluster info from peer urls');

  it('passes at the difference in the member lists, or short of it where no peer is asked', () => {
    expect(problemIn(fatal('error validating peerURLs {}: member count is unequal'), true, 1000)).to.equal(undefined);
    expect(problemIn(NO_PEER, false, 1000)).to.equal(undefined);
    expect(problemIn(NO_PEER, true, 1000)).to.include('from any peer');
  });

  it("fails at any other end, with etcd's own words", () => {
    expect(problemIn(fatal('no space left on device'), true, 1000)).to.include('no space left on device');
    expect(problemIn('ended\n\n', true, 1000)).to.equal('it exits, and logged nothing');
    expect(problemIn('  late\nopened\n', true, 1000)).to.include('etcd_start_timeout');
  });
});

describe("a running member's env file", () => {
  const live = { name: 'a', 'listen-peer-urls': 'https://10.0.0.12:2380', 'snapshot-count': '5' };
  const damage = (text, written) => damageIn([file('/e', 'env', text)], written, live, []);

  it('is damaged if it has lost a vital setting, or ends within a line', () => {
    expect(damage('', {})).to.include('name and listen-peer-urls');
    expect(damage('U="https://10.0.0.1', { ...live, 'listen-peer-urls': '"https://10.0.0.1' })).to.include(
      'ends in the middle',
    );
    expect(damage('ETCD_SNAP', { ...live, 'snapshot-count': undefined })).to.include('snapshot-count');
  });

  it('may be given another address, or lose its tuning', () => {
    expect(damage('U=x', { ...live, 'listen-peer-urls': 'https://10.0.0.13:2380' })).to.equal(undefined);
    expect(damage('U=x\n', { ...live, 'snapshot-count': undefined })).to.equal(undefined);
  });
});
