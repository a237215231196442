import { createHash, randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { script } from './process.js';

const WATCHED = /^\/var$|^\/(etc|usr|opt|root|home|var\/lib|var\/backups)(\/|$)/;
const CHANGES_BY_ITSELF =
  /\/member\/(snap|wal)\/|^\/var\/lib\/(systemd|sudo|containerd|kubelet|postgresql)\b|\/\.sudo_as_admin_successful$/;

/** Gives a host a blank disk: the upper layer of its overlay. Returns its new SSH host key. */
export async function formatDisk(disk: string, name: string, authorizedKey: string): Promise<string> {
  await script('rm -rf "$1"; umask 022; mkdir -p "$1/etc/ssh" "$1/home"', disk);
  writeFileSync(join(disk, 'etc/hostname'), `${name}\n`);
  writeFileSync(join(disk, 'etc/hosts'), '');
  writeFileSync(join(disk, 'etc/machine-id'), `${randomUUID().replaceAll('-', '')}\n`);
  for (const home of ['root', 'home/admin', 'home/oncall']) {
    mkdirSync(join(disk, home, '.ssh'), { recursive: true, mode: 0o700 });
    writeFileSync(join(disk, home, '.ssh/authorized_keys'), authorizedKey, { mode: 0o600 });
  }
  return script(
    `cd "$1"; chown -R 1000:1000 home/admin; chown -R 1001:1001 home/oncall
     ssh-keygen -q -t ed25519 -N '' -C '' -f etc/ssh/ssh_host_ed25519_key; cat etc/ssh/ssh_host_ed25519_key.pub`,
    disk,
  );
}

/** A line for each file that the host has added, changed or deleted since it was blank. */
export function listChanges(disk: string, dir = '/'): string[] {
  return readdirSync(join(disk, dir))
    .sort()
    .flatMap((name) => {
      const path = join(dir, name);
      if (!WATCHED.test(path) || CHANGES_BY_ITSELF.test(path)) return [];
      const file = join(disk, path);
      const stat = lstatSync(file);
      const line = `${path} ${stat.mode.toString(8)} ${stat.uid}:${stat.gid}`;
      // The overlay copies these up for the sake of what is ignored inside them.
      if (path === '/var' || path === '/var/lib') return listChanges(disk, path);
      if (stat.isDirectory()) return [line, ...listChanges(disk, path)];
      if (stat.isSymbolicLink()) return [`${line} -> ${readlinkSync(file)}`];
      const content = stat.isFile() && stat.size < 1e6 ? readFileSync(file) : String(stat.size);
      return [`${line} ${stat.mtimeMs} ${createHash('sha256').update(content).digest('hex').slice(0, 16)}`];
    });
}
