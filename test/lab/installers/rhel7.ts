import type { Host } from '../host.js';

/**
 * Makes a host differ as RHEL 7 does: sh is bash, sudo requires a terminal, and systemctl, journalctl, sync and script behave like
 * the old ones. `named` are units that another unit names, and that have no file yet.
 */
export async function actLikeRhel7(host: Host, named: string[] = []): Promise<void> {
  await host.write('/etc/sudoers.d/tty', 'Defaults requiretty\n', { mode: 0o440 });
  await host.sh(`for program in systemctl journalctl sync script; do ln -s /opt/lab/programs/rhel7/$program /usr/local/bin/; done
    mkdir /run/not-found; for unit in ${named.join(' ')}; do : >/run/not-found/$unit; done
    ln -sf bash /bin/sh`);
}

/** The calls of sync that would have written out every file system. */
export async function syncsOfEverything(host: Host): Promise<string> {
  return (await host.trySh('cat /run/synced-everything')).stdout;
}
