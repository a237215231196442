import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf, QuorateError } from '../model/errors.js';
import type { ClusterVars } from '../model/facts/desired.js';
import type { Facts, ReleaseArchive, SnapshotFile } from '../model/facts/facts.js';
import { fileDigest } from '../remote/local-files.js';

const DIGEST_BYTES = 32;
const ARCHES: Record<string, string> = { amd64: 'x86_64', arm64: 'aarch64', ppc64le: 'ppc64le', s390x: 's390x' };

export async function readOperatorFiles({ snapshot, etcd_archive: archive }: ClusterVars): Promise<Facts['operator']> {
  if (!snapshot && !archive) return undefined;
  return {
    snapshot: snapshot ? await readSnapshot(snapshot, await sizeOf(snapshot, 'snapshot')) : undefined,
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

/** A snapshot is a database, in whole pages, followed by its SHA-256. */
async function readSnapshot(path: string, bytes: number): Promise<SnapshotFile> {
  if (bytes % 512 !== DIGEST_BYTES || bytes < 512) {
    return { path, bytes, sha256: '', problem: 'it does not end in a checksum: it is cut short, or is no snapshot' };
  }
  const start = bytes - DIGEST_BYTES;
  const sha256 = await fileDigest(path, start);
  const stated = (await buffer(createReadStream(path, { start }))).toString('hex');
  return { path, bytes, sha256, problem: stated === sha256 ? undefined : 'its checksum does not match its content' };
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
