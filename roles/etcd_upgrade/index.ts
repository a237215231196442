import { alarmFindings } from '../../src/model/checks/alarms.js';
import { everyVoterUp, quorumFindings } from '../../src/model/checks/health.js';
import { knownFaults } from '../../src/model/checks/versions.js';
import { type Cluster, type HostRow, managedRows, rowOf } from '../../src/model/cluster/cluster.js';
import { present } from '../../src/model/facts/facts.js';
import { atLeast, compareVersions, minorOf } from '../../src/model/facts/version.js';
import { blocker, type Finding, warning } from '../../src/model/plan.js';
import { usableArchive } from '../../src/procedures/archive.js';
import { inRestartOrder, restartOne } from '../../src/procedures/restart.js';
import { ensureSnapshot } from '../../src/procedures/snapshot.js';
import { temporaryVoter } from '../../src/procedures/temporary-voter/index.js';
import { installRelease } from '../../src/steps/install-release.js';
import type { Role } from '../role.js';

/** Installs the release in `-e etcd_archive=FILE` on one member at a time, the leader last. */
export const etcdUpgrade: Role = {
  name: 'etcd_upgrade',
  phase: 'Upgrade the members',
  job: 'upgrade',
  procedures: [temporaryVoter],

  plan(draft, { hosts }) {
    const { cluster } = draft;
    const members = managedRows(cluster).filter((row) => hosts.includes(row.name));
    const archive = usableArchive(draft, members, 'upgrade needs a release to install');
    const rows = members.filter((row) => row.answer?.version !== archive?.version);
    if (!archive || rows.length === 0) return;
    const health = [
      ...quorumFindings(cluster),
      ...everyVoterUp(cluster, 'an upgrade needs every member'),
      ...alarmFindings(cluster),
    ];
    if (draft.report(...health, ...upgradePath(cluster, rows, archive.version), ...knownFaults(archive.version)))
      return;
    ensureSnapshot(draft, 'before the upgrade, which cannot be undone once every member has it');
    for (const host of inRestartOrder(draft, rows)) {
      const { machine, answer } = rowOf(cluster, host);
      const reason = `it runs ${answer?.version}`;
      draft.add(
        installRelease,
        { host, archive, path: present(machine.etcd?.binary, `etcd program on ${host}`) },
        reason,
      );
      restartOne(draft, host, reason);
    }
  },
};

function upgradePath({ version = '' }: Cluster, rows: HostRow[], target: string): Finding[] {
  const [from, to] = [minorOf(version), minorOf(target)];
  const next = from.replace(/\d+$/, (minor) => String(Number(minor) + 1));
  const findings = rows.flatMap(({ name, machine, answer }) => {
    if (!machine.etcd?.binary)
      return [
        blocker(
          'owned-elsewhere',
          name,
          'Its etcd runs in a container',
          'Change the image with the tool that installed it.',
        ),
      ];
    const newer = answer && compareVersions(minorOf(answer.version), to) > 0;
    return newer
      ? [
          blocker(
            'upgrade-path',
            name,
            `It runs ${answer.version}, and etcd cannot go back to ${to}`,
            `Pass an archive of ${minorOf(answer.version)} or later.`,
          ),
        ]
      : [];
  });
  if (compareVersions(to, next) > 0)
    findings.push(
      blocker(
        'upgrade-path',
        null,
        `etcd cannot go from ${version} straight to ${target}`,
        `Upgrade to ${next} first.`,
      ),
    );
  else if (to === '3.6' && !atLeast(version, '3.5.20')) {
    findings.push(
      blocker(
        'upgrade-path',
        null,
        `etcd ${version} may hold promoted members as learners, on which 3.6 fails`,
        'Upgrade to the latest 3.5 first.',
      ),
    );
  } else if (atLeast(to, '3.6') && from !== to) {
    findings.push(
      warning(
        'upgrade-caveat',
        null,
        `etcd ${to} drops some settings, and quorate's upgrade to it is not tested`,
        "Check the members' settings against its release notes.",
      ),
    );
  } else if (from === '3.3' && to === '3.4') {
    findings.push(
      warning(
        'upgrade-caveat',
        null,
        'etcd 3.4 turns the v2 API off by default',
        'If a client still uses it, set enable-v2 on the members first.',
      ),
    );
  }
  return findings;
}
