// What a host will do when it boots, and whether it is about to.

import type { Installation } from '../model/facts/facts.js';
import { dataDirOf } from '../model/facts/settings.js';
import { sh } from '../remote/quote.js';

export const BOOT_ID_PATH = '/proc/sys/kernel/random/boot_id';
export const BOOT_ID = `cat ${BOOT_ID_PATH}`;

/** Succeeds on a host that is shutting down, or has a shutdown scheduled. */
export const GOING_DOWN = '[ -e /run/systemd/shutdown/scheduled ] || systemctl is-system-running | grep -qx stopping';

/** Succeeds once systemd has started all that it starts at boot. */
export const BOOTED = "! systemctl is-system-running | grep -Eqx 'initializing|starting'";

/** The units that may run a kubelet: Kubernetes' own, and OpenShift 3's. */
const KUBELETS = 'kubelet origin-node atomic-openshift-node';

/** Succeeds while systemd has yet to finish a start or a stop of this unit. */
export function hasJob(unit: string): string {
  return sh`systemctl list-jobs --no-legend --no-pager | tr -s ' ' '\\n' | grep -qxF -e ${unit}`;
}

/** A script that prints each reason why a boot would not start this member on its data. */
export function bootObstacles(etcd: Installation): string {
  const directories = [dataDirOf(etcd.settings), etcd.settings['wal-dir'] ?? []].flat();
  return [
    etcd.platform === 'static-pod' ? KUBELET_STARTS : unitStarts(etcd.service),
    ...directories.map(mountReturns),
  ].join('\n');
}

/** `enabled-runtime` passes for enabled everywhere else, and is gone after a reboot. */
function unitStarts(unit: string): string {
  return sh`systemctl is-enabled -- ${unit} 2>/dev/null | grep -qx enabled || echo ${`${unit} is not enabled`}`;
}

const KUBELET_STARTS = `for u in ${KUBELETS}; do systemctl is-enabled -- $u 2>/dev/null; done | grep -qx enabled ||
  echo 'its kubelet is not enabled'`;

/** ZFS mounts its datasets itself. Any other mount needs a line in fstab, or a unit that is not made from one. */
function mountReturns(directory: string): string {
  return sh`point=$(findmnt -n -o TARGET -T ${directory} | tail -n 1)
case $point:$(findmnt -n -o FSTYPE -T ${directory} | tail -n 1) in
  *:tmpfs | *:ramfs) echo ${directory} is in memory, and would be empty ;;
  :* | /:* | *:zfs) ;;
  *) findmnt -s -n -o OPTIONS "$point" | grep -qvw noauto ||
    systemctl show -p FragmentPath,SourcePath -- "$point" | tr '\\n' ' ' | grep -v /etc/fstab | grep -q FragmentPath=/ ||
    echo "$point, which holds" ${directory}, is not mounted by /etc/fstab or a mount unit ;;
esac`;
}
