import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasProgram, LAB_SOURCE, LabUnavailable } from './machine.js';
import { script } from './process.js';

export const CACHE = '/var/cache/quorate-lab';
export const CACHED_KEYS = 32;

interface Recipe {
  what: string;
  script: 'rootfs' | 'debian' | 'conda' | 'go' | 'keys';
  args: string[];
  /** For `go`: the directory whose go.mod and go.sum pin what is built. */
  module?: string;
}

const ETCD_PACKAGES = ['etcd-server', 'etcd-client'];

function fromGoModules(version: string): Recipe {
  const module = join(LAB_SOURCE, 'etcd', version);
  return { what: `etcd ${version}, built from its Go modules`, script: 'go', args: [], module };
}

const RECIPES = {
  rootfs: { what: 'a Debian 12 root filesystem with systemd and sshd', script: 'rootfs', args: [] },
  keys: { what: 'RSA keys for test certificates', script: 'keys', args: [String(CACHED_KEYS)] },
  'etcd-3.6': fromGoModules('3.6'),
  'etcd-3.7': fromGoModules('3.7'),
  'etcd-3.5-late': fromGoModules('3.5-late'),
  'etcd-3.5': { what: 'etcd 3.5 from Debian 13', script: 'debian', args: ['trixie', ...ETCD_PACKAGES] },
  'etcd-3.4': { what: 'etcd 3.4 from Debian 12', script: 'debian', args: ['bookworm', ...ETCD_PACKAGES] },
  'etcd-3.3': { what: 'etcd 3.3 from conda-forge', script: 'conda', args: ['etcd etcdctl', 'etcd=3.3'] },
  'etcd-3.2': { what: 'etcd 3.2 from conda-forge', script: 'conda', args: ['etcd etcdctl', 'etcd=3.2'] },
  kubernetes: {
    what: 'kube-apiserver, kubelet, kubeadm and kubectl from conda-forge',
    script: 'conda',
    args: [
      'kube-apiserver kubelet kubeadm kubectl',
      ...['server', 'node', 'client'].map((p) => `kubernetes-${p}=1.34`),
    ],
  },
  'control-plane': {
    what: 'kube-controller-manager and kube-scheduler from conda-forge',
    script: 'conda',
    args: ['kube-controller-manager kube-scheduler', 'kubernetes-server=1.34'],
  },
  containers: {
    what: 'runc and containerd from Debian 12',
    script: 'debian',
    args: ['bookworm', 'runc', 'containerd'],
  },
  vault: { what: 'Vault from conda-forge', script: 'conda', args: ['vault', 'vault=2.0'] },
  promtool: { what: 'promtool from Debian 13', script: 'debian', args: ['trixie', 'promtool'] },
  patroni: {
    what: 'a second root filesystem with Patroni and PostgreSQL',
    script: 'rootfs',
    args: ['patroni,postgresql,python3-etcd'],
  },
  firewalls: {
    what: 'a root filesystem with firewalld and ufw',
    script: 'rootfs',
    args: ['firewalld,ufw'],
  },
} satisfies Record<string, Recipe>;

export type Artifact = keyof typeof RECIPES;
export const ARTIFACTS = Object.keys(RECIPES) as Artifact[];

// The rename makes a directory appear whole or not at all, and the lock lets one process build it for all.
// Tests may be running meanwhile, and go first.
const BUILD = `
  out=$1 recipe=$2; shift 2
  exec 9> "$out.lock"; flock 9
  [ ! -d "$out" ] || exit 0
  umask 022; rm -rf --one-file-system "$out.part"; mkdir "$out.part"
  nice unshare --mount sh -eu "$recipe" "$out.part" "$@"
  mv "$out.part" "$out"`;

async function build(name: Artifact): Promise<string> {
  const recipe: Recipe = RECIPES[name];
  const file = join(LAB_SOURCE, 'recipes', `${recipe.script}.sh`);
  const modules = recipe.module ? [recipe.module] : [];
  const hash = createHash('sha256').update(readFileSync(file)).update(recipe.args.join(' '));
  for (const module of modules) for (const pins of ['go.mod', 'go.sum']) hash.update(readFileSync(join(module, pins)));
  const dir = join(CACHE, `${name}-${hash.digest('hex').slice(0, 8)}`);
  if (existsSync(dir)) return dir;
  if (['conda', 'go'].includes(recipe.script) && !hasProgram('micromamba')) {
    throw new LabUnavailable(
      `${recipe.what} needs micromamba: put the binary of conda-forge's micromamba package on PATH`,
    );
  }
  const rootfs = recipe.script === 'debian' ? [await artifact('rootfs')] : [];
  console.error(`lab: installing ${recipe.what} in ${dir}`);
  mkdirSync(CACHE, { recursive: true });
  await script(BUILD, dir, file, ...rootfs, ...modules, ...recipe.args);
  return dir;
}

const built = new Map<Artifact, Promise<string>>();

/** The directory of a cached artifact, built on first use. Programs are in its usr/bin. */
export function artifact(name: Artifact): Promise<string> {
  const dir = built.get(name) ?? build(name);
  built.set(name, dir);
  return dir;
}

/** The same directory as hosts see it, read-only. */
export async function artifactOnHost(name: Artifact): Promise<string> {
  return (await artifact(name)).replace(CACHE, '/opt/lab/cache');
}
