import { artifactOnHost } from '../cache.js';
import type { Host } from '../host.js';
import { installKubernetesBinaries } from './kube-apiserver.js';
import { unitFile } from './layout.js';

/** No registry is ever asked: the images are made on the host. */
export const REGISTRY = 'lab.invalid';
export const ETCD_TAG = '3.5.16-0';
export const KUBERNETES_VERSION = 'v1.34.0';
/** The tag that this kubeadm asks for. */
const PAUSE = 'pause:3.10.1';

/** A script that copies programs, with their libraries, into a root filesystem. */
export function rootfsScript(dir: string, programs: string[]): string {
  return `mkdir -p ${dir}/bin
    for program in ${programs.join(' ')}; do
      cp -L "$program" ${dir}/bin/
      for library in $(ldd "$program" | grep -o '/[^ ]*'); do cp -L --parents "$library" ${dir}; done
    done`;
}

/** A script that makes a one-layer image of what `fill` puts in `root`, and imports it. */
function imageScript(name: string, fill: string, entrypoint: string[] = []): string {
  const config = { Env: ['PATH=/bin'], Entrypoint: entrypoint };
  const rootfs = { type: 'layers', diff_ids: ['sha256:DIGEST'] };
  const manifest = [{ Config: 'config.json', RepoTags: [`${REGISTRY}/${name}`], Layers: ['layer.tar'] }];
  return `cd "$(mktemp -d)"; ${fill}
    tar -C root -cf layer.tar .
    echo '${JSON.stringify({ architecture: process.arch === 'x64' ? 'amd64' : process.arch, os: 'linux', config, rootfs })}' |
      sed "s/DIGEST/$(sha256sum layer.tar | cut -c1-64)/" > config.json
    echo '${JSON.stringify(manifest)}' > manifest.json
    tar -cf - manifest.json config.json layer.tar | ctr -n k8s.io images import --snapshotter native -
    rm -r "$PWD"`;
}

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${REGISTRY}/${PAUSE}"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  [plugins."io.containerd.grpc.v1.cri".containerd]
    snapshotter = "native"
`;

// The kubelet insists on these values. The kernel is the machine's own, so it is shown plain files.
const SYSCTLS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1000000,
  'kernel/keys/root_maxbytes': 25000000,
};

const SHOW_SYSCTLS = Object.entries(SYSCTLS)
  .map(
    ([name, value], i) =>
      `echo ${value} > /run/sysctl-${i}; mountpoint -q /proc/sys/${name} || mount --bind /run/sysctl-${i} /proc/sys/${name}\n`,
  )
  .join('');

/** What a kubelet must leave alone on a host that shares the machine's kernel and disk. */
export const KUBELET_LIMITS = {
  ...{ cgroupsPerQOS: false, enforceNodeAllocatable: ['none'], protectKernelDefaults: true, failSwapOn: false },
  ...{ makeIPTablesUtilChains: false, evictionHard: { 'nodefs.available': '0%' }, imageGCHighThresholdPercent: 100 },
  ...{ localStorageCapacityIsolation: false, oomScoreAdj: 0 },
};

/** The image is a link into a volume, which saves copying the program for each start. sleep brings the loader. */
export function linkedImageScript(program: string, dir: string): string {
  const fill = `${rootfsScript('root', ['/bin/sleep'])}; ln -s ${dir}/usr/bin/${program} root/bin/`;
  return imageScript(`${program}:${KUBERNETES_VERSION}`, fill);
}

/** Kubernetes' programs, containerd with images of etcd and kube-apiserver, and a kubelet unit with these lines. */
export async function installNodePrograms(host: Host, kubeletUnit: string[]): Promise<void> {
  await installKubernetesBinaries(host);
  await host.writeAll([
    { path: '/etc/containerd/config.toml', content: CONTAINERD },
    { path: '/usr/local/lib/show-sysctls', content: SHOW_SYSCTLS },
    unitFile('/etc/systemd/system/containerd.service', 'containerd', [
      ...['Type=notify', 'ExecStart=/usr/bin/containerd', 'Delegate=yes', 'KillMode=process'],
    ]),
    unitFile('/etc/systemd/system/kubelet.service', 'kubelet', [
      'ExecStartPre=/bin/sh -e /usr/local/lib/show-sysctls',
      ...kubeletUnit,
    ]),
  ]);
  const etcd = `${await artifactOnHost('etcd-3.5')}/usr/bin/etcd`;
  await host.sh(`systemctl enable --quiet --now containerd
    ${imageScript(PAUSE, rootfsScript('root', ['/bin/sleep']), ['sleep', 'infinity'])}
    ${imageScript(`etcd:${ETCD_TAG}`, `${rootfsScript('root', [etcd, '/bin/bash'])}; ln -s bash root/bin/sh`)}
    ${linkedImageScript('kube-apiserver', await artifactOnHost('kubernetes'))}
    systemctl enable --quiet --now kubelet`);
}

/** A real kubelet with no API server. Flavour `containers`. */
export async function installKubelet(host: Host, staticPodPath = '/etc/kubernetes/manifests'): Promise<void> {
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    staticPodPath,
    enableServer: false,
    authentication: { webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    ...KUBELET_LIMITS,
  };
  await host.write('/var/lib/kubelet/config.yaml', JSON.stringify(kubelet));
  await host.sh(`mkdir -p ${staticPodPath}`);
  await installNodePrograms(host, [
    'ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml',
    ...['Restart=always', 'RestartSec=1'],
  ]);
}
