import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { checkChecksum } from '../database/checksum.js';
import { messageOf, QuorateError } from '../model/errors.js';
import type { ClusterVars } from '../model/facts/desired.js';
import type { Facts, ReleaseArchive } from '../model/facts/facts.js';
import { fileDigest } from '../remote/local-files.js';

const ARCHES: Record<string, string> = { amd64: 'x86_64', arm64: 'aarch64', ppc64le: 'ppc64le', s390x: 's390x' };

export async function readOperatorFiles({ snapshot, etcd_archive: archive }: ClusterVars): Promise<Facts['operator']> {
  if (!snapshot && !archive) return undefined;
  return {
    snapshot: snapshot ? await checkChecksum(snapshot, await sizeOf(snapshot, 'snapshot')) : undefined,
    archive: archive ? await sizeOf(archive, 'etcd_archive').then(() => readArchive(archive)) : undefined,
  };
}

async function sizeOf(path: string, variable: string): Promise<number> {
  const fix = `Give -e ${variable}=FILE the path of a file on this machine.`;
  const found = await stat(path).catch((error) => {
    throw new QuorateError(`${variable} cannot be read: ${messageOf(error)}`, fix);
  });
  if (!found.isFile()) throw new QuorateError(`${path} is not a file`, fix);
  return found.size;
}

async function readArchive(path: string): Promise<ReleaseArchive> {
  const { execa } = await import('execa');
  const listing = await execa('tar', ['-tf', path], { reject: false });
  const tools = listing.stdout.split('\n').filter((entry) => /(^|\/)etcd(ctl|utl)?$/.test(entry));
  const entries = Object.fromEntries(tools.map((entry) => [posix.basename(entry), entry]));
  const names = `${entries.etcd} ${posix.basename(path)}`;
  const version = /(\d+\.\d+\.\d+)/.exec(names)?.[1] ?? '';
  const problems = [
    listing.failed && `tar cannot read it: ${listing.stderr.split('\n')[0]}`,
    !entries.etcd && 'it holds no program named etcd',
    !version && 'neither its name nor its directory says which version it is',
  ];
  const arch = ARCHES[/linux-(\w+)/.exec(names)?.[1] ?? ''];
  return { path, version, arch, entries, sha256: await fileDigest(path), problem: problems.find(Boolean) || undefined };
}
