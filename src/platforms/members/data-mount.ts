import type { ConfigFile, Installation } from '../../model/facts/facts.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { readUnit } from '../config/read-unit.js';
import { Unrecognised } from '../platform.js';
import { checkMounted, specOf } from '../pods.js';
import { checkContainerMounts } from './container.js';
import { runsEtcd, staticPod } from './static-pod.js';

/**
 * Why an etcd in a container, started from these files, would not see its data directory as the host does. A rehearsal
 * cannot show that, as it begins with an empty directory anyway.
 */
export function whyOutOfSight(etcd: Installation, files: ConfigFile[], hostname: string): string | undefined {
  const manifest = files.find(({ syntax }) => syntax === 'manifest');
  try {
    if (manifest) {
      const dir = dataDirOf(staticPod.settingsOf(files, etcd, hostname));
      checkMounted(manifest, specOf(manifest).containers.find(runsEtcd) ?? {}, [dir]);
      return undefined;
    }
    const { runtime, launch, settings } = readUnit(files, etcd.service, etcd.host ?? { hostname });
    if (runtime?.endsWith('runc'))
      return `the mounts of ${etcd.service} are in a runc bundle, which quorate does not edit`;
    if (runtime) checkContainerMounts(etcd.service, launch.invocation.args, settings);
    return undefined;
  } catch (error) {
    if (error instanceof Unrecognised) return error.message;
    throw error;
  }
}
