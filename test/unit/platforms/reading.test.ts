import { expect } from 'chai';
import { editMemberConfig } from '../../../src/platforms/config/edit.js';
import { maskInstallation } from '../../../src/platforms/config/mask-files.js';
import { readUnit } from '../../../src/platforms/config/read-unit.js';
import { commandOf } from '../../../src/platforms/config/unit.js';
import { overridingFile } from '../../../src/platforms/members/leftover-files.js';
import { systemd } from '../../../src/platforms/members/systemd.js';
import { Damaged, Unrecognised } from '../../../src/platforms/platform.js';
import { Survey } from '../../../src/platforms/survey.js';

const UNIT = '/etc/systemd/system/etcd.service';
const DROP_INS = `${UNIT}.d`;
const SECRET = 'hunter2';

/** What is found on one.example, whose etcd is stopped unless `said` gives a process. */
async function detect(texts: Record<string, string>, said: Record<string, string> = {}, id = 'etcd.service') {
  const all = Object.entries(texts).map(([path, text]) => ({
    path,
    text,
    digest: '',
    owner: 'root:root',
    mode: '644',
  }));
  const sections = {
    hostname: 'one.example',
    'machine-id': 'abc123',
    homes: 'root:/root\netcd:/home/etcd',
    'etcd-on-path': '/opt/bin/etcd',
    'other-units': id,
    units: `Id=${id}\nLoadState=loaded\nActiveState=inactive\nUser=etcd\nFragmentPath=${all[0].path}`,
    ...said,
  };
  const survey = Object.assign(new Survey(undefined as never), {
    ask: async () => {},
    file: (path) => all.find((file) => file.path === path),
    allFiles: () => all,
    all: (tag) => (tag in sections ? [{ key: '7', text: sections[tag] }] : []),
    text: (tag) => sections[tag] ?? '',
  });
  const found = await systemd.detect(survey, { vars: {} } as never);
  return found && { real: found, masked: maskInstallation(found) };
}

const unit = (...lines: string[]) => ({ [UNIT]: `[Unit]\nDescription=etcd\n\n[Service]\n${lines.join('\n')}\n` });
const script = (text: string, ...lines: string[]) => ({
  ...unit('ExecStart=/opt/start', ...lines),
  '/opt/start': `#!/bin/bash\n${text}\n`,
});
const running = (args: string[], more = {}) => ({
  process: 'etcd.service\n/usr/bin/etcd\netcd\n',
  cmdline: `${['etcd', ...args].join('\0')}\0`,
  cwd: '/\n',
  ...more,
});
const failure = (work: Promise<unknown>) =>
  work.then(
    () => new Error('no error'),
    (error) => error,
  );

const LAYOUTS: Record<string, [files: Record<string, string>, settings: Record<string, string>]> = {
  'no settings at all': [unit('ExecStart=/usr/bin/etcd'), { 'data-dir': '/default.etcd' }],
  'no data-dir': [
    unit('WorkingDirectory=-/var/lib/etcd/', 'ExecStart=/usr/bin/etcd --name a'),
    { name: 'a', 'data-dir': '/var/lib/etcd/a.etcd' },
  ],
  'relative paths': [
    unit(
      'WorkingDirectory=/srv/etcd',
      'ExecStart=/usr/bin/etcd --data-dir ./data --wal-dir=../wal --cert-file pki/a.crt --log-outputs stderr,etcd.log \\',
      '  --auth-token jwt,pub-key=jwt.pub,sign-method=RS256',
    ),
    {
      'data-dir': '/srv/etcd/data',
      'wal-dir': '/srv/wal',
      'cert-file': '/srv/etcd/pki/a.crt',
      'log-outputs': 'stderr,/srv/etcd/etcd.log',
      'auth-token': 'jwt,pub-key=/srv/etcd/jwt.pub,sign-method=RS256',
    },
  ],
  "the user's home": [
    unit('User=etcd', 'WorkingDirectory=~', 'ExecStart=/usr/bin/etcd --data-dir=data'),
    { 'data-dir': '/home/etcd/data' },
  ],
  'empty values': [
    unit(
      'Environment=ETCD_NAME= ETCD_CERT_FILE=""',
      'ExecStart=/usr/bin/etcd --wal-dir= --data-dir "" --key-file=${NONE}',
    ),
    { 'data-dir': '/default.etcd' },
  ],
  specifiers: [
    unit(
      'Environment=ETCD_NAME=%m ETCD_INITIAL_CLUSTER_TOKEN=%p',
      'ExecStart=/usr/bin/etcd --data-dir=%S/%N/%l --wal-dir=/%H',
    ),
    { name: 'abc123', 'initial-cluster-token': 'etcd', 'data-dir': '/var/lib/etcd/one', 'wal-dir': '/one.example' },
  ],
  'a state directory': [
    unit('StateDirectory=etcd', 'ExecStart=/usr/bin/etcd --data-dir ${STATE_DIRECTORY}'),
    { 'data-dir': '/var/lib/etcd' },
  ],
  'drop-ins': [
    {
      ...unit('Environment=ETCD_WAL_DIR=/gone', 'WorkingDirectory=/gone', 'ExecStart=/usr/bin/etcd --name old'),
      [`${DROP_INS}/20-b.conf`]: '[Service]\nExecStart=\nExecStart=/usr/bin/etcd --name a\nWorkingDirectory=/w\n',
      [`${DROP_INS}/10-a.conf`]:
        '[Service]\nEnvironment=\nWorkingDirectory=/x\n[X-Other]\nEnvironment=ETCD_WAL_DIR=/x\n',
    },
    { name: 'a', 'data-dir': '/w/a.etcd' },
  ],
  'several environment files': [
    {
      ...unit(
        ...['EnvironmentFile=/dropped', 'EnvironmentFile=', 'EnvironmentFile=/etc/%H.env', 'EnvironmentFile=-/none'],
        ...['EnvironmentFile=-/etc/etcd.d/*.conf', 'Environment=ETCD_NAME=unit', 'ExecStart=/usr/bin/etcd'],
      ),
      '/dropped': 'ETCD_WAL_DIR=/dropped\n',
      '/etc/etcd.d/2.conf': 'ETCD_DATA_DIR=/two\nexport ETCD_WAL_DIR=/ignored\n',
      '/etc/etcd.d/1.conf': `ETCD_DATA_DIR=/one\nDB_PWD=${SECRET}\n`,
      '/etc/one.example.env': 'ETCD_NAME=a\nETCD_DATA_DIR=/zero\n',
    },
    { name: 'a', 'data-dir': '/two' },
  ],
  'variables in the command': [
    {
      ...unit('EnvironmentFile=/env', 'ExecStart=/usr/bin/etcd --name ${NODE} --data-dir=/data/${NODE} $OPTIONS'),
      '/env': `NODE=a\nOPTIONS="--max-wals 3 --initial-cluster-state new"\nBACKUP="--name ${SECRET}"\n`,
    },
    { name: 'a', 'data-dir': '/data/a', 'max-wals': '3', 'initial-cluster-state': 'new' },
  ],
  'nice, ionice and env': [
    unit(
      `ExecStartPre=/bin/true -C ${SECRET}`,
      'ExecStart=-/usr/bin/nice -n -10 ionice -c2 -n0 /usr/bin/env -C /w ETCD_NAME=a etcd --max-wals 3',
    ),
    { name: 'a', 'max-wals': '3', 'data-dir': '/w/a.etcd' },
  ],
  'env alone': [unit('ExecStart=/usr/bin/env -C /w etcd --name a'), { name: 'a', 'data-dir': '/w/a.etcd' }],
  'sh -c': [
    unit(
      `ExecStart=/bin/sh -ec 'cd /w && NODE=$(hostname -s); exec /usr/bin/etcd --name $$NODE --pre-vote >>/var/log/e.log 2>&1'`,
    ),
    { name: 'one', 'pre-vote': 'true', 'data-dir': '/w/one.etcd' },
  ],
  'a script with the flags': [
    script(`set -euo pipefail
# the password was ${SECRET}
TOKEN=$(vault read --token ${SECRET})
BASE=/srv; HOST=a
DATA="\${DATA_DIR:-$BASE/etcd}"
mkdir -p "$DATA" && notify --name ${SECRET}
/usr/bin/etcd --version
exec /usr/bin/etcd --name "$HOST" \\
  --data-dir "\${DATA}" \\
  --discovery-srv example.com \\
  --max-wals=3`),
    { name: 'a', 'data-dir': '/srv/etcd', 'discovery-srv': 'example.com', 'max-wals': '3' },
  ],
  'a script that passes its arguments on': [
    {
      ...script('export ETCD_MAX_WALS=3\nexec etcd "$@"'),
      ...unit('ExecStart=/bin/bash /opt/start --name a --data-dir /d'),
    },
    { name: 'a', 'data-dir': '/d', 'max-wals': '3' },
  ],
  'a script that sources a file': [
    {
      ...script('ETCD_WAL_DIR=/not-exported\nset -a\n[ -f /none ] && . /none\nsource /etc/etcd.sh\nset +a\netcd'),
      '/etc/etcd.sh': `NODE=a\nETCD_NAME=$NODE\nexport ETCD_DATA_DIR="/data/$NODE" KEY=${SECRET}\n`,
    },
    { name: 'a', 'data-dir': '/data/a' },
  ],
  'a script that chooses the state': [
    script(`if [ -d /d/member ]; then
  STATE=existing
else
  STATE=new
fi
exec etcd --name a --data-dir /d --initial-cluster-state $STATE`),
    { name: 'a', 'data-dir': '/d' },
  ],
  'a config file with relative paths': [
    {
      ...unit('WorkingDirectory=/w', 'Environment=ETCD_CONFIG_FILE=etcd.yml', 'ExecStart=/usr/bin/etcd --name ignored'),
      '/w/etcd.yml': "name: a\ndata-dir:\nwal-dir: ''\ndiscovery-srv: example.com\nlog-outputs: [etcd.log]\n",
    },
    { name: 'a', 'data-dir': '/w/a.etcd', 'discovery-srv': 'example.com', 'log-outputs': '/w/etcd.log' },
  ],
  'a container': [
    unit(
      'ExecStart=/usr/bin/docker run --name etcd -v /d:/d -e ETCD_DATA_DIR=/d quay.io/coreos/etcd:v3.5 etcd --name a',
    ),
    { name: 'a', 'data-dir': '/d' },
  ],
};

describe('reading a unit as systemd and etcd do', () => {
  for (const [title, [texts, settings]] of Object.entries(LAYOUTS)) {
    // A script with CRLF does not run.
    const crlf = ([path, text]) => [path, /^\/opt|\.sh$/.test(path) ? text : text.replaceAll('\n', '\r\n')];

    it(`reads ${title}`, async () => {
      for (const files of [texts, Object.fromEntries(Object.entries(texts).map(crlf))]) {
        const { masked } = await detect(files);
        expect(masked.settings).to.deep.equal(settings);
        expect(masked.editObstacle).to.equal(undefined);
        expect(JSON.stringify(masked)).not.to.include(SECRET);
      }
    });

    it(`gives a joiner ${title}, with only the changes made`, async () => {
      const { real, masked } = await detect(texts);
      const changes = { name: 'b', 'initial-cluster': 'b=http://b:1', 'initial-cluster-state': 'existing' };
      const edit = { from: 'one', renames: {}, changes: { ...changes, 'discovery-srv': '' } };
      const { 'discovery-srv': _, ...kept } = settings;
      for (const etcd of [real, masked]) {
        const files = editMemberConfig(etcd.files, etcd, 'two.example', edit);
        const reading = readUnit(files, 'etcd.service', { hostname: 'two.example' });
        expect(reading.settings).to.deep.equal({ ...kept, ...changes });
        expect(files.map(({ text }) => text).join()).not.to.include('discovery');
      }
    });
  }

  it('passes over a comment inside a command, with CRLF too', () => {
    const text = '[Service]\r\nExecStart=/bin/app -a \\\r\n# note\r\n  -b\r\n';
    expect(commandOf([{ syntax: 'unit', text }] as never, 'app.service', 'one').args).to.deep.equal([
      '/bin/app',
      '-a',
      '-b',
    ]);
  });

  it('finds the program behind a wrapper, and the paths and programs that the unit needs', async () => {
    const { masked } = await detect({
      ...unit(
        ...['WorkingDirectory=/w/', 'ReadWritePaths=/data -/optional', 'StandardOutput=append:/var/log/etcd/out'],
        ...[
          'ExecStartPre=/bin/mkdir -p /x',
          'ExecStartPre=/opt/check',
          'ExecStartPre=/opt/tune',
          'ExecStop=-/opt/maybe',
        ],
        'ExecStart=/usr/bin/numactl -N 0 etcd',
      ),
      '/opt/check': `#!/bin/sh\ncheck ${SECRET}\n`,
      '/opt/tune': '#!/usr/bin/python3\n',
    });
    expect(masked).to.deep.include({ binary: '/opt/bin/etcd', needs: ['/usr/bin/numactl', '/opt/tune'] });
    expect(masked.paths).to.deep.equal(['/w', '/data', '/var/log/etcd/out']);
    expect(masked.files.map(({ path }) => path)).to.deep.equal([UNIT, '/opt/check']);
    expect(masked.files[1].text).not.to.include(SECRET);
  });

  it('finds a stopped instance of a template, but no proxy', async () => {
    const template = (command) => ({ '/t': `[Service]\nExecStart=/usr/bin/etcd ${command}\n` });
    const { masked } = await detect(template('--name %i --data-dir /d/%I'), {}, 'etcd@a-b.service');
    expect(masked.settings).to.deep.equal({ name: 'a-b', 'data-dir': '/d/a/b' });
    expect(await detect(template('grpc-proxy start'), {}, 'etcd-proxy.service')).to.equal(undefined);
  });

  it('passes over a backup job, but not a member whose unit it cannot follow', async () => {
    const other = (...lines) => detect(unit(...lines), {}, 'my-etcd.service');
    expect(await other('ExecStart=/opt/backup "never closed')).to.equal(undefined);
    expect(await other('ExecStart=/usr/bin/etcdctl snapshot save /a')).to.equal(undefined);
    const error = await failure(other('ExecStart=/usr/bin/sudo etcd --listen-peer-urls http://a:1'));
    expect(error.message).to.include('does not plainly start etcd');
  });

  it('takes from the process what only a start settles, and what the files have lost', async () => {
    const computed = await detect(script('exec etcd --data-dir $(cat /etc/where)'), running(['--data-dir', '/d']));
    expect(computed.masked.settings).to.deep.equal({ 'data-dir': '/d' });
    const emptied = await detect(
      unit('ExecStart=/usr/bin/etcd'),
      running([], { environ: 'ETCD_DATA_DIR=/d\nETCD_WAL_DIR=' }),
    );
    expect(emptied.masked.settings).to.deep.equal({ 'data-dir': '/d' });
  });

  it('sees no change in a process whose working directory is a link', async () => {
    const said = running(['--data-dir=d', '--wal-dir='], { cwd: '/mnt/w\n', 'real-path': '/mnt/w\n' });
    const { masked } = await detect(
      unit('WorkingDirectory=/w', 'ExecStart=/usr/bin/etcd --data-dir=d --wal-dir='),
      said,
    );
    expect(masked).to.deep.include({ settings: { 'data-dir': '/w/d' }, liveSettings: undefined });
  });

  for (const [texts, message] of [
    [script('exec etcd --data-dir $(cat /etc/where)'), 'only a start would settle its data-dir'],
    [script('cd "$(dirname "$0")"\nexec /usr/bin/etcd'), 'only a start would settle its data-dir'],
    [script('exec etcd --name `hostname -f`'), 'only a start would settle its data-dir'],
    [script('exec etcd $(cat /etc/flags)'), 'arguments that are worked out'],
    [script('export $(xargs </etc/env)\nexec etcd'), 'sets variables that a command names'],
    [script('if [ -d /d ]; then etcd --data-dir /d; else etcd; fi'), 'in a function, a loop or a condition'],
    [script('cat >/etc/etcd.yml <<E\nname: a\nE\netcd --config-file /etc/etcd.yml'), 'a here-document'],
    [script('ARGS=(--name a)\netcd "${ARGS[@]}"'), 'an array'],
    [script('. /none\nexec etcd'), 'sources /none, which cannot be read'],
    [script('. /opt/start\nexec etcd'), 'more than 8 scripts'],
    [script(`exec etcd "${'$(a) '.repeat(5000)}`), 'never closed'],
    [unit('ExecStart=/usr/bin/sudo -u etcd /usr/bin/etcd'), 'runs /usr/bin/sudo, which does not plainly start etcd'],
    [unit('ExecStart=/usr/bin/nice envdir /etc/env /usr/bin/etcd'), 'does not plainly start etcd'],
    [unit('ExecStart=/usr/bin/etcd --data-dir=/d/%b'), 'only a start would settle its data-dir'],
    [{ '/run/systemd/generator/etcd.service': '[Service]\nExecStart=/usr/bin/etcd\n' }, 'is generated'],
    [unit('RootDirectory=/jail', 'ExecStart=/usr/bin/etcd'), 'sets RootDirectory'],
    [unit('BindPaths=/mnt/d:/d', 'ExecStart=/usr/bin/etcd --data-dir /d'), 'mounts /mnt/d at another path'],
    [unit('ExecStart=/usr/bin/docker run -v /mnt/d:/d etcd:3 --data-dir=/d'), 'mounts /mnt/d at another path'],
    [unit('ExecStart=/usr/bin/podman run --mount type=volume,src=v,dst=/d etcd:3 --data-dir=/d'), 'mounts v at'],
    [unit('ExecStart=/usr/bin/docker run etcd:3 --data-dir=/d'), 'not a directory of the host'],
  ] as const) {
    it(`will not guess: ${Object.values(texts).at(-1).split('\n').at(-2).slice(0, 60)}: ${message}`, async () => {
      const error = await failure(detect(texts));
      expect(error).to.be.instanceOf(Unrecognised);
      expect(error.message).to.include(message);
    });
  }

  it('names a file that is missing', async () => {
    expect(await failure(detect(unit('ExecStart=/usr/bin/etcd --config-file /none')))).to.be.instanceOf(Damaged);
    const { masked } = await detect(unit('EnvironmentFile=/none', 'ExecStart=/usr/bin/etcd'));
    expect(masked.missingFile).to.equal('/none');
  });
});

describe('editing a unit', () => {
  const edited = async (texts, edit, hostname = 'one.example', said = {}) => {
    const { real } = await detect(texts, said);
    const files = editMemberConfig(real.files, real, hostname, { renames: {}, changes: {}, ...edit });
    return Object.fromEntries(files.map(({ path, text }) => [path, text]));
  };

  it("changes etcd's own flag, and no other command's", async () => {
    const texts = (name) =>
      unit(
        'ExecStartPre=/bin/echo --name a',
        `ExecStart=/usr/bin/podman run --name a -v /d:/d etcd:3 --name ${name} --data-dir /d`,
        'ExecStartPost=/bin/echo --name a',
      );
    expect(await edited(texts('a'), { changes: { name: 'b' } })).to.deep.equal(texts('b'));
  });

  it('changes the variable that a flag refers to', async () => {
    const texts = (name) =>
      unit(`Environment=NODE=${name}`, 'ExecStart=/usr/bin/etcd --name ${NODE} --data-dir /d/${NODE}');
    expect(await edited(texts('a'), { changes: { name: 'b', 'data-dir': '/d/b' } })).to.deep.equal(texts('b'));
  });

  it('gives a bare flag a value, and leaves the next flag alone', async () => {
    const texts = (value) => unit(`ExecStart=/usr/bin/etcd --force-new-cluster${value} \\`, '  --data-dir /d');
    expect(await edited(texts(''), { changes: { 'force-new-cluster': 'false' } })).to.deep.equal(texts('=false'));
  });

  it('keeps the name and the paths of a member that moves, though they hold its address', async () => {
    const texts = (ip) => ({
      ...unit('EnvironmentFile=/etc/10.0.0.1.env', 'ExecStart=/usr/bin/etcd'),
      '/etc/10.0.0.1.env': `ETCD_NAME=etcd-10.0.0.1\nETCD_KEY_FILE=/pki/10.0.0.1.key\nETCD_LISTEN_PEER_URLS=http://${ip}:1\n`,
    });
    expect(await edited(texts('10.0.0.1'), { renames: { '10.0.0.1': '10.0.0.9' } })).to.deep.equal(texts('10.0.0.9'));
  });

  it("puts a joiner's file where its own host name leads", async () => {
    const texts = (host, name) => ({
      ...unit('EnvironmentFile=/etc/%l.env', 'ExecStart=/usr/bin/etcd --data-dir /d'),
      [`/etc/${host}.env`]: `ETCD_NAME=${name}\n`,
    });
    expect(await edited(texts('one', 'a'), { from: 'one', changes: { name: 'b' } }, 'two')).to.deep.equal(
      texts('two', 'b'),
    );
  });

  it('refuses a joiner a value that only its own start would settle', async () => {
    const texts = script('exec etcd --data-dir /d --initial-cluster-token $(cat /etc/token)');
    expect((await failure(edited(texts, { from: 'one' }, 'two'))).message).to.include('initial-cluster-token');
  });

  it("finds a joiner's own drop-in that would undo the join, and lets its tuning be", async () => {
    const model = unit('Environment=ETCD_NAME=b', 'ExecStart=/usr/bin/etcd --data-dir /d');
    const withOwn = async (line) => {
      const { masked } = await detect({ ...model, [`${DROP_INS}/own.conf`]: `[Service]\nEnvironment=${line}\n` });
      return overridingFile(masked, (await detect(model)).masked);
    };
    expect(await withOwn('ETCD_NAME=old')).to.deep.equal({ path: `${DROP_INS}/own.conf`, setting: 'name' });
    expect(await withOwn('ETCD_MAX_WALS=3')).to.equal(undefined);
  });
});
