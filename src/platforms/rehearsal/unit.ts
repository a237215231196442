import type { ConfigFile, Installation } from '../../model/facts/facts.js';
import { REHEARSAL } from '../../model/facts/rehearsal.js';
import { sh } from '../../remote/quote.js';
import { readUnit } from '../config/read-unit.js';
import { expandSpecifiers, isKnown } from '../config/specifiers.js';
import { Unrecognised } from '../platform.js';
import { journalMatches } from '../units.js';
import { asOtherContainer, BUNDLE_COPY, bundleConfigOf, bundleCopy, runsContainer } from './container.js';
import { isRoot, pointedAtCopies } from './copies.js';
import type { Draft, Runner } from './rehearsal.js';

const UNIT = `${REHEARSAL}.service`;
/** Under /run, so that no boot can start it. */
const UNIT_PATH = `/run/systemd/system/${UNIT}`;

export const STOP_UNIT = `[ ! -e ${UNIT_PATH} ] || {
  systemctl reset-failed ${UNIT}; [ "$ended" = yes ] || { systemctl kill -s KILL ${UNIT}; timeout 20 systemctl stop ${UNIT}; systemctl reset-failed ${UNIT}; }
} 2>/dev/null`;

/** Settings by which the copy would act on the real member, on other units or on the host, or start a second time. */
const LEFT_OUT =
  /^[ \t]*(?:Exec(?:Stop|StopPost|StartPost|Reload)|Restart\w*|PIDFile|BusName|Sockets|Conflicts|Before|Upholds|OnFailure|OnSuccess|PropagatesStopTo|\w+Action|RefuseManual\w+|RemainAfterExit)[ \t]*=.*$/gm;
/** Commands that clear the way for a start take for granted that the member is down. */
const CLEARS_THE_WAY =
  /(?<![\w.-])(?:p?kill|killall|fuser|rm|mv|systemctl|etcdctl|etcdutl|docker|podman|nerdctl|runc)(?![\w./-])/;
/** What a wrapper may do when it finds the data directory empty, as a rehearsal's is. */
const CHANGES_THE_CLUSTER = /\bmember\s+(?:add|remove|update)\b|\b(?:pkill|killall)\b|\brm\s+-\w*[rR]/;
const BEFORE_THE_START = /^[ \t]*Exec(?:StartPre|Condition)[ \t]*=.*$/gm;
/** systemd deletes this directory when the unit stops. */
const RUNTIME_DIRECTORY = /^[ \t]*RuntimeDirectory[ \t]*=.*$/gm;
const TO_NOWHERE = /^[ \t]*Standard(?:Output|Error)[ \t]*=[ \t]*null[ \t\r]*$/gm;

const MAY_READ = 'for p; do [ -r "$$p" ] || { echo "etcd needs $$p, and cannot read it"; exit 1; }; done';
const MAY_WRITE =
  'for p; do d=$$p; while [ ! -e "$$d" ]; do d=$$(dirname "$$d"); done; [ -w "$$d" ] || { echo "etcd needs $$p, and may not write to $$d"; exit 1; }; done';

/** A unit under another name, made of the member's unit and drop-ins. */
export function unitRunner(draft: Draft): Runner {
  const { etcd, hostname, bundleConfig } = draft;
  const { launch, runtime } = readUnit(draft.files, etcd.service, etcd.host ?? { hostname });
  const rash = draft.files.find(
    ({ path, text }) => launch.scripts.includes(path) && CHANGES_THE_CLUSTER.test(joinLines(text)),
  );
  if (rash) throw new Unrecognised(`${rash.path} may change the member list, delete data or end a process`);
  const joined = draft.files.map((file) =>
    isRoot(file) ? { ...file, text: withoutGlobs(joinLines(file.text), draft.files) } : file,
  );
  const bundle = bundleConfigOf(etcd);
  const sourced = bundle ? joined.filter((file) => !isRoot(file)) : [];
  const files = pointedAtCopies(joined, bundle !== undefined).map((file) =>
    isRoot(file) || runsContainer(joinLines(file.text)) ? inOtherContainer(file) : file,
  );
  const unit = {
    path: UNIT_PATH,
    text: unitText(files, draft, runtime !== undefined),
    owner: 'root:root',
    mode: '600',
  };
  const masks = ['/etc', '/run'].map((dir) => `${dir}/systemd/system/${etcd.service}`);
  return {
    files: [
      ...files.filter((file) => !isRoot(file)),
      ...(bundle && bundleConfig !== undefined ? [bundleCopy(bundle, bundleConfig, sourced)] : []),
      unit,
    ],
    litter: bundle ? [BUNDLE_COPY] : [],
    check: sh`for link in ${masks}; do
  [ ! -L "$link" ] || [ "$(readlink -- "$link")" != /dev/null ] || { echo "$link is a link to /dev/null: the unit is masked" >&2; exit 1; }
done
for target in ${sourced.map(({ path }) => path)}; do [ -e "$target" ] || { : >"$target"; mount_points="$mount_points $target"; }; done`,
    start: `cursor=$(journalctl --no-pager -q -n 1 -o cat --show-cursor | sed -n 's/^-- cursor: //p')
systemctl start --no-block ${UNIT} 2>/dev/null || { systemctl daemon-reload; systemctl start --no-block ${UNIT} || { systemctl status --no-pager ${UNIT} >&2; false; }; }`,
    ended: `case $(systemctl show -p Job -p SubState ${UNIT}) in *Job=[1-9]*) false ;; *=failed* | *=dead*) ;; *) false ;; esac`,
    log: `journalctl --no-pager -q -o cat ${journalMatches(UNIT)} + SYSLOG_IDENTIFIER=${REHEARSAL} \${cursor:+--after-cursor "$cursor"}`,
  };
}

function inOtherContainer(file: ConfigFile): ConfigFile {
  const text = joinLines(file.text);
  // A wrapper may remove the old container by its name, which is the running member's.
  const removal = /^(?![ \t]*Exec|.*\brun\b).*\b(?:docker|podman|nerdctl)[ \t]+(?:rm|stop|kill)\b.*$/gm;
  return { ...file, text: asOtherContainer(isRoot(file) ? text : text.replace(removal, ':')) };
}

function joinLines(text: string): string {
  return text.replace(/^[ \t]*(?:#(?!!)|;(?!;)).*\n?/gm, '').replace(/\\\r?\n/g, ' ');
}

/** The specifiers as the member's own unit would have them. Those that only the host knows are left to it. */
export function withSpecifiers(text: string, { service, host }: Installation, hostname: string): string {
  return text.replace(/%[%A-Za-z]/g, (specifier) => {
    const value = expandSpecifiers(specifier, service, host ?? { hostname });
    return specifier !== '%%' && isKnown(value) ? value : specifier;
  });
}

/** Names each environment file that a pattern stands for, so that its copy can take its place. */
function withoutGlobs(text: string, files: ConfigFile[]): string {
  return text.replace(/^[ \t]*EnvironmentFile[ \t]*=[ \t]*-?(\/[^*?\n]*)[*?].*$/gm, (_, start: string) =>
    files
      .filter(({ syntax, path }) => syntax === 'env' && path.startsWith(start))
      .map(({ path }) => `EnvironmentFile=${path}`)
      .join('\n'),
  );
}

function unitText(files: ConfigFile[], { etcd, running, reads, writes }: Draft, inContainer: boolean): string {
  const whole = files
    .filter(isRoot)
    .map(({ text }) => text)
    .join('\n\n');
  const clearsTheWay = (line: string): boolean =>
    [line, ...files.filter(({ path }) => line.includes(path)).map(({ text }) => joinLines(text))].some((each) =>
      CLEARS_THE_WAY.test(each),
    );
  let text = whole
    .replace(LEFT_OUT, '')
    .replace(TO_NOWHERE, '')
    .replace(BEFORE_THE_START, (line) => (clearsTheWay(line) ? '' : line));
  if (running) text = text.replace(RUNTIME_DIRECTORY, '');
  // A dynamic user is named after its unit, and systemd would hand the member's data over to a new one.
  const isDynamic = /^[ \t]*DynamicUser[ \t]*=[ \t]*[1yto]/im.test(text) && !/^[ \t]*User[ \t]*=/m.test(text);
  // As commands of the unit, the tests are run by its user and in its sandbox.
  const asUser = /^[ \t]*PermissionsStartOnly[ \t]*=[ \t]*[1yto]/im.test(text)
    ? `/sbin/runuser -u ${etcd.user} -- `
    : '';
  const test = (script: string, paths: string[]): string[] =>
    paths.length > 0 && !inContainer
      ? [`ExecStartPre=${asUser}/bin/sh -c '${script}' sh ${paths.map(unitWord).join(' ')}`]
      : [];
  const lines = [
    `SyslogIdentifier=${REHEARSAL}`,
    ...(isDynamic ? [`User=${etcd.service.replace(/(@.*)?\.service$/, '')}`] : []),
    ...test(MAY_READ, reads),
    ...test(MAY_WRITE, writes),
  ];
  return `${text}\n\n[Service]\n${lines.join('\n')}\n`;
}

function unitWord(text: string): string {
  return JSON.stringify(text).replace(/[%$]/g, '$&$&');
}
