import { waysToOneVersion } from '../../model/checks/release-path.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import type { Settings } from '../../model/facts/facts.js';
import { quotaOf } from '../../model/facts/settings.js';
import { compareVersions, minorOf } from '../../model/facts/version.js';
import { declaredSettings, differing } from '../../model/settings/declared.js';
import { kindOf, sameValue } from '../../model/settings/values.js';
import { listed } from '../../model/words.js';
import {
  type Check,
  fixFor,
  type ObservedMember,
  reconfigure,
  runningMembers,
  runningSettings,
} from '../examination.js';
import type { DoctorFinding } from '../finding.js';

const QUOTA = 'quota-backend-bytes';

/** Settings on which the cluster would behave differently with each leader or endpoint, and their defaults. */
const SHARED: Settings = {
  'heartbeat-interval': '100',
  'election-timeout': '1000',
  [QUOTA]: String(quotaOf({})),
  'max-request-bytes': '1572864',
  'max-txn-ops': '128',
  'auto-compaction-mode': 'periodic',
  'auto-compaction-retention': '0',
};

export const drift: Check = (examination) => {
  const { cluster } = examination;
  const members = runningMembers(examination);
  return [
    ...members.flatMap(
      (member) => fromInventory(member) ?? fromProcess(cluster, member) ?? fromOthers(cluster, member, members) ?? [],
    ),
    ...ofVersions(cluster, members),
  ];
};

function finding(host: string, message: string, differences: string[], fix: string): DoctorFinding | undefined {
  if (differences.length === 0) return undefined;
  return { code: 'drift', severity: 'warning', host, message, evidence: differences.join('; '), fix };
}

const shown = (value: string | undefined): string => value || 'unset';

function fromInventory({ name, host, etcd }: ObservedMember): DoctorFinding | undefined {
  const differences = Object.entries(differing(declaredSettings(host, etcd), etcd.settings)).map(
    ([setting, wanted]) => `${setting} is ${shown(etcd.settings[setting])} (etcd_settings says ${shown(wanted)})`,
  );
  return finding(name, 'Its settings differ from the inventory', differences, 'Apply them: quorate apply reconfigure');
}

function fromProcess(cluster: Cluster, { name, etcd }: ObservedMember): DoctorFinding | undefined {
  const running = runningSettings(etcd);
  const differences = Object.entries(differing(etcd.settings, running))
    .filter(([setting]) => kindOf(setting))
    .map(([setting, written]) => `${setting} is ${shown(running[setting])} (its files say ${shown(written)})`);
  const fix = fixFor(cluster, 'restart', 'Undo the edit, or have it take effect now: quorate apply restart');
  return finding(name, 'Its files were edited after it started, so a restart will change it', differences, fix);
}

function fromOthers(cluster: Cluster, member: ObservedMember, members: ObservedMember[]): DoctorFinding | undefined {
  const differences: string[] = [];
  const wanted: Settings = {};
  for (const [setting, byDefault] of Object.entries(SHARED)) {
    // A difference that the inventory declares is meant.
    if (members.some(({ host }) => setting in declaredSettings(host))) continue;
    const valueOn = ({ etcd }: ObservedMember): string =>
      setting === QUOTA && Number(etcd.settings[QUOTA]) === 0 ? byDefault : (etcd.settings[setting] ?? byDefault);
    const usual = mostCommon(members.map(valueOn));
    if (usual === undefined || sameValue(setting, valueOn(member), usual)) continue;
    const others = members.filter((other) => valueOn(other) === usual).map(({ name }) => name);
    differences.push(`${setting} is ${valueOn(member)} (${usual} on ${listed(others)})`);
    // A database may already have outgrown the smaller quota.
    wanted[setting] = setting === QUOTA ? String(Math.max(...members.map(valueOn).map(Number))) : usual;
  }
  const fix = `Give all members the same: ${reconfigure(cluster, wanted)}`;
  return finding(member.name, "Its settings differ from the other members'", differences, fix);
}

function ofVersions(cluster: Cluster, members: ObservedMember[]): DoctorFinding[] {
  const versions = members.flatMap(({ name, answer }) => (answer ? [{ name, version: answer.version }] : []));
  const [newest] = versions.toSorted((a, b) => compareVersions(b.version, a.version));
  if (!newest) return [];
  const upgrade = `Finish the upgrade with the archive of ${newest.version}: quorate apply upgrade -e etcd_archive=FILE`;
  return versions
    .filter(({ version }) => version !== newest.version)
    .map(({ name, version }) => ({
      code: 'drift',
      severity: minorOf(version) === minorOf(newest.version) ? 'info' : 'warning',
      host: name,
      message: 'It runs an older etcd than another member',
      evidence: `${version} (${newest.version} on ${newest.name})`,
      fix: fixFor(
        cluster,
        'upgrade',
        minorOf(version) === minorOf(newest.version) ? upgrade : waysToOneVersion(cluster, version, newest.version),
      ),
    }));
}

/** Of values that are equally common, the first. */
function mostCommon(values: string[]): string | undefined {
  const times = (value: string): number => values.filter((each) => each === value).length;
  return values.toSorted((a, b) => times(b) - times(a))[0];
}
