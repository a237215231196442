import { expect } from 'chai';
import { parse } from 'yaml';
import { commandOf } from '../../../src/platforms/config/unit.js';
import { logTail, mask } from '../../../src/platforms/mask.js';

const SECRET = 'hunter2';

describe('mask', () => {
  const secrets = [
    'ETCDCTL_USER=root:hunter2',
    'export ETCDCTL_PASSWORD="a hunter2"',
    "ETCD_ROOT_PASSWORD='a hunter2'\r\nETCD_NAME=a",
    'DB_PASSWORD="first\nhunter2"',
    'ETCD_DISCOVERY_TOKEN = hunter2',
    'Environment="ETCDCTL_USER=root:a hunter2" "ETCD_NAME=a"',
    'Environment=AWS_SECRET_ACCESS_KEY=hunter2',
    'ExecStartPost=/usr/bin/etcdctl --user root:hunter2 endpoint health',
    'etcdctl --user=root:hunter2',
    'etcdctl --password "a hunter2"',
    'etcdctl --password \\\n  hunter2',
    'HTTPS_PROXY=http://me:hunter2@proxy:3128',
    '  password: hunter2 # rotated',
    "  password: 'it''s hunter2'",
    '  password: |\n    hunter2\n  username: a',
    '  password:\r\n    hunter2\r\n',
    'superuser: {username: postgres, password: hunter2}',
    '{"password":"a\\"hunter2"}',
    '- name: ETCD_ROOT_PASSWORD\n  value: hunter2',
    '- {name: ETCDCTL_USER, value: "root:hunter2"}',
    '-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----',
  ];
  for (const text of secrets) {
    it(`hides the secret in ${JSON.stringify(text)}`, () => {
      expect(mask(text)).to.not.include(SECRET);
      expect(mask(text).split('\n')).to.have.length(text.split('\n').length);
      expect(mask(mask(text))).to.equal(mask(text));
      expect(logTail(text)).to.not.include(SECRET);
    });
  }

  it('leaves what a plan must show', () => {
    const text = `ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd
ETCD_INITIAL_CLUSTER=compass-1=https://compass-1:2380,compass-2=https://10.0.0.2:2380
ETCD_KEY_FILE=/run/secrets/server.key
--auth-token=simple
hosts: compass-1:2379,compass-2:2379
`;
    expect(mask(text)).to.equal(text);
  });

  it('leaves a unit readable', () => {
    const text =
      '[Service]\nEnvironment="ETCDCTL_USER=root:hunter2" "ETCD_NAME=a"\nExecStart=/bin/run -e X_TOKEN=hunter2 \\\n  etcd\n';
    const { args, env } = commandOf([{ syntax: 'unit', text: mask(text) } as never], 'etcd.service', 'host');
    expect(env.ETCD_NAME).to.equal('a');
    expect(args.at(-1)).to.equal('etcd');
  });

  it('leaves a manifest readable', () => {
    const text = `spec:
  automountServiceAccountToken: false
  imagePullSecrets:
    - name: registry
  containers:
  - command: [etcd, --name=a]
    env:
    - {name: X_PASSWORD, value: hunter2}
    - name: Y_PASSWORD
      valueFrom:
        secretKeyRef: {name: a, key: b}
    - {name: ETCD_DATA_DIR, value: /data}
`;
    const [container] = parse(mask(text)).spec.containers;
    expect(container.command).to.deep.equal(['etcd', '--name=a']);
    expect(container.env.at(-1)).to.deep.equal({ name: 'ETCD_DATA_DIR', value: '/data' });
  });
});
