// Where a member or a client that has no certificates yet would keep them.
import { posix } from 'node:path';
import type { FirstCertificate, HostFacts, Installation } from '../model/facts/facts.js';
import { dataDirOf } from '../model/facts/settings.js';
import { isPlain, listenersOn, TLS_DIR, type TlsFiles, tlsFilesIn } from '../model/tls/plain.js';
import { specOf } from './pods.js';

/** The directory that quorate makes inside one that a container can see. */
const INSIDE_A_MOUNT = 'quorate-tls';

/** A directory of its own for a unit. A host may run two clusters, or two Patronis. */
function tlsDirOf(unit: string): string {
  return `${TLS_DIR}/${unit.replace(/\.service$/, '').replace(/[^\w.@-]/g, '_')}`;
}

export function newTlsFor({ id, user }: { id: string; user: string }): FirstCertificate {
  return { dir: tlsDirOf(id), user };
}

/** Nothing, if the pod sees no directory under /etc at its own path, other than its data or the system's CAs. */
export function tlsDirInPod(manifest: { path: string; text: string }, dataDir?: string): string | undefined {
  const { containers, volumes } = specOf(manifest);
  const mount = containers
    .flatMap((container) => [container.volumeMounts ?? []].flat())
    .filter(({ name, mountPath }) => volumes.some((each) => each.name === name && each.hostPath?.path === mountPath))
    .map(({ mountPath }) => mountPath.replace(/\/+$/, ''))
    .find((path) => /^\/etc\/.*(etcd|kubernetes)[^.]*$/.test(path) && !`${dataDir}/`.startsWith(`${path}/`));
  return mount && `${mount}/${INSIDE_A_MOUNT}`;
}

/** Nothing, for a container that sees no fitting directory of its host. */
export function memberTlsFiles(etcd: Installation): TlsFiles | undefined {
  const manifest = etcd.files.find(({ syntax }) => syntax === 'manifest');
  // A unit that runs a container mounts the directory of its settings.
  const beside = etcd.binary ? undefined : etcd.files.find(({ syntax }) => syntax === 'env');
  const forUnit = beside ? `${posix.dirname(beside.path)}/${INSIDE_A_MOUNT}` : tlsDirOf(etcd.service);
  const dir = manifest ? tlsDirInPod(manifest, dataDirOf(etcd.settings)) : forUnit;
  return dir === undefined ? undefined : tlsFilesIn(dir, 'member');
}

/** The files that an earlier run may have put on a host, and that no config names yet. */
export function unnamedTlsFiles({ etcd, clients }: HostFacts): string[] {
  const plain = etcd && [...listenersOn(etcd.settings, 'peer'), ...listenersOn(etcd.settings, 'client')].some(isPlain);
  const ofClients = clients.map(({ newTls }) => (newTls && 'dir' in newTls ? tlsFilesIn(newTls.dir, 'client') : {}));
  return [(plain && memberTlsFiles(etcd)) || {}, ...ofClients].flatMap((files) => Object.values<string>(files));
}
