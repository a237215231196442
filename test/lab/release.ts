import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { artifact } from './cache.js';
import type { EtcdVersion } from './installers/layout.js';
import type { Lab } from './lab.js';

/** An archive laid out as etcd's own are, with the flags that name it to quorate. It is not compressed, to save time. */
export async function releaseOf(lab: Lab, name: EtcdVersion): Promise<{ version: string; args: string[] }> {
  const usr = `${await artifact(`etcd-${name}`)}/usr`;
  const [version = ''] = /\d+\.\d+\.\d+/.exec(String(execFileSync(`${usr}/bin/etcd`, ['--version']))) ?? [];
  const path = join(lab.dir, `etcd-v${version}.tar`);
  const programs = ['bin/etcd', 'bin/etcdctl', 'bin/etcdutl'].filter((program) => existsSync(join(usr, program)));
  if (!existsSync(path))
    execFileSync('tar', ['-cf', path, '-C', usr, `--transform=s/^bin/etcd-v${version}/`, ...programs]);
  return { version, args: ['-e', `etcd_archive=${path}`] };
}
