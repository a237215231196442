import { expect } from 'chai';
import { apiserverClient, editApiserver } from '../../../src/platforms/clients/kube-apiserver.js';
import { editMemberConfig } from '../../../src/platforms/config/edit.js';
import { maskInstallation } from '../../../src/platforms/config/mask-files.js';
import { memberPlatform } from '../../../src/platforms/index.js';
import { logTail } from '../../../src/platforms/mask.js';

const SECRET = 'hunter2';
const PEER = 'https://10.0.0.1:2380';

function installation(texts: Record<string, string>) {
  const files = Object.entries(texts).map(([syntax, text]) => ({ path: `/${syntax}`, syntax, text }));
  const etcd = { platform: texts.manifest ? 'static-pod' : 'systemd', service: 'etcd.service', files };
  return { ...etcd, settings: memberPlatform(etcd).settingsOf(files, etcd, 'host') };
}

const LAYOUTS: Record<string, Record<string, string>> = {
  'an env file': {
    unit: '[Service]\nEnvironmentFile=/env\nExecStart=/usr/bin/etcd\n',
    env: `#[Member]
ETCD_NAME=a
ETCD_LISTEN_PEER_URLS="${PEER}"
DB_PWD=hunter2
export SIGNING_KEY='a hunter2'
ETCD_BACKUP_KEY="first
hunter2"
ETCD_DISCOVERY=https://discovery.example/hunter2
LONG=a\\
hunter2
NO_PROXY=hunter2,10.0.0.1
# it was hunter2
#OLD=hunter2
hunter2
hunter2==
`,
  },
  'a unit with flags': {
    unit: `# hunter2
[Service]
Environment="A=b hunter2" ETCD_DATA_DIR=/data B='hunter2' \\
  "C=\\"hunter2"
SetCredential=key:hunter2
ExecStartPre=/bin/fetch --name a --auth-token hunter2 \\
  hunter2
ExecStart=/usr/bin/etcd --name a \\
  --discovery-password hunter2 --listen-peer-urls=${PEER} \\
# hunter2
  --other=hunter2
`,
  },
  'a shell that expands variables': {
    unit: `[Service]
ExecStartPre=/bin/fetch \${EARLY}
ExecStart=/bin/bash -c "KEY=hunter2 GOMAXPROCS=$(nproc) /usr/bin/etcd --data-dir=\\"\${STORE}\\" --other \${OTHER} $OPTIONS"
`,
    env: `ETCD_NAME=a\nSTORE=/store\nEARLY=hunter2\nOTHER=hunter2\nOPTIONS="--listen-peer-urls ${PEER} --discovery-token=hunter2"\n`,
  },
  'a container': {
    unit: `[Service]
ExecStart=/usr/bin/docker run -e DB_PWD=hunter2 -phunter2 --env-file=/env quay.io/coreos/etcd:v3.5 --name=a
`,
    env: `ETCD_LISTEN_PEER_URLS=${PEER}\nX=hunter2\n`,
  },
  'a config file': {
    unit: '[Service]\nExecStart=/usr/bin/etcd --config-file /yaml\n',
    yaml: `name: a # hunter2
other: |
  hunter2
listen-peer-urls: '${PEER}'
nested: {name: hunter2, list: ["a
  hunter2"]}
peer-transport-security:
  key-file: /pki/peer.key
  pin: hunter2
`,
  },
  'a static pod': {
    manifest: `metadata:
  annotations: {note: hunter2}
spec:
  containers:
  - command:
    - etcd
    - --name=a
    - --advertise-client-urls=https://10.0.0.1:2379
    - "--other=a hunter2"
    - --listen-peer-urls=${PEER} # hunter2
    env:
    - {value: hunter2, name: DB_PWD}
    - name: ETCD_DATA_DIR
      value: /data
    livenessProbe:
      exec: {command: [check, hunter2]}
      httpGet: {host: 10.0.0.1, httpHeaders: [{name: A, value: hunter2}]}
  - {name: backup, args: [-k, hunter2]}
`,
  },
  'a static pod with a script': {
    manifest: `spec:
  containers:
  - command: ["/bin/sh", "-c"]
    args:
    - |
      #!/bin/sh
      export KEY=hunter2; source /env
      exec etcd --name a
`,
    env: `ETCD_LISTEN_PEER_URLS=${PEER}\nX=hunter2\n`,
  },
};

describe("a member's files in the facts", () => {
  const edit = { renames: { '10.0.0.1': '10.0.0.2' }, changes: { name: 'b', 'initial-cluster-state': 'existing' } };
  const edited = (etcd) => editMemberConfig(etcd.files, etcd, 'host', edit);
  const changedLines = (etcd) =>
    edited(etcd).map(({ text }, i) => {
      const before = etcd.files[i].text.split('\n');
      return text.split('\n').flatMap((line, number) => (before.includes(line) ? [] : [number]));
    });
  const needed = (etcd, files) => {
    const { name, 'listen-peer-urls': peer, 'data-dir': dir } = memberPlatform(etcd).settingsOf(files, etcd, 'host');
    return { name, peer, dir };
  };

  for (const [title, texts] of Object.entries(LAYOUTS)) {
    for (const ending of ['\n', '\r\n']) {
      it(`hold no secret of ${title}, and take the same edit (${JSON.stringify(ending)})`, () => {
        const real = installation(
          Object.fromEntries(Object.entries(texts).map(([syntax, text]) => [syntax, text.replaceAll('\n', ending)])),
        );
        const masked = maskInstallation({ ...real, liveSettings: { 'backup-key': SECRET } });
        const lineCounts = (etcd) => etcd.files.map(({ text }) => text.split(ending).length);
        expect(JSON.stringify(masked)).not.to.include(SECRET);
        expect(lineCounts(masked)).to.deep.equal(lineCounts(real));
        expect(needed(masked, masked.files)).to.include({ name: 'a', peer: PEER });
        expect(needed(masked, masked.files)).to.deep.equal(needed(real, real.files));
        expect(changedLines(masked)).to.deep.equal(changedLines(real));
        expect(needed(masked, edited(masked))).to.deep.equal(needed(real, edited(real)));
      });
    }
  }

  it('are whole where they hold only what is allowed', () => {
    const etcd = installation({
      unit: '[Unit]\nDescription=etcd\n\n[Service]\nUser=etcd\nEnvironment=ETCD_NAME=%H\nExecStart=/usr/bin/etcd $DAEMON_ARGS \\\n  --pre-vote\n',
      env: 'ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd\n#ETCD_WAL_DIR=""\nETCD_PEER_KEY_FILE="/run/secrets/a.key"\nETCDCTL_KEY=/a\n',
    });
    expect(maskInstallation(etcd).files).to.deep.equal(etcd.files);
  });

  it('show where an address is replaced inside a masked value', () => {
    const [, env] = edited(maskInstallation(installation(LAYOUTS['an env file'])));
    expect(env.text).to.include('\nNO_PROXY=<masked>10.0.0.2\n').and.include('\nDB_PWD=<masked>\n');
  });
});

describe("kube-apiserver's excerpt", () => {
  for (const text of [
    'ExecStart=/bin/kube-apiserver --oidc-key hunter2 --etcd-servers=https://a:2379 --x=hunter2\n',
    'KUBE_ARGS="--etcd-servers https://a:2379 --x=hunter2"\n',
    '    - --etcd-servers=https://a:2379 # hunter2\n',
    '    command: ["kube-apiserver", "--x=hunter2", "--etcd-servers=https://a:2379"]\n',
  ]) {
    it(`has only etcd's flags of ${JSON.stringify(text)}`, () => {
      const client = apiserverClient({ path: '/a', text, digest: '' }, {});
      expect(client.excerpt).not.to.include(SECRET);
      expect(editApiserver(client.excerpt, client, { endpoints: ['https://b:2379'] })).to.match(
        /servers.https:\/\/b:2379/,
      );
    });
  }
});

describe('a log', () => {
  it("keeps the values of etcd's own variables only", () => {
    const log = `{"msg":"unrecognized environment variable","environment-variable":"ETCD_BACKUP_KEY=a hunter2"}
+ ETCD_NAME=a SIGNING_KEY=hunter2
recognized and used environment variable ETCD_DATA_DIR=/data`;
    expect(logTail(log)).to.include('ETCD_NAME=a').and.include('ETCD_DATA_DIR=/data').and.not.include(SECRET);
  });
});
