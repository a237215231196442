/** A kubelet that is `failing` is started again and again, as a package's is until kubeadm has configured it. */
export type KubeletState = 'running' | 'failing' | 'stopped';

/** What `kubeadm join` depends on. It is gathered only where etcd runs in static pods, and a host may have to join. */
export interface KubeadmFacts {
  /** Of the kubeadm program, if the host has it. */
  version?: string;
  /** Its kubelet has the credentials of a Node. */
  node: boolean;
  /** Set where kubeadm has put an API server, a controller manager and etcd. */
  controlPlane?: ControlPlane;
  /** Only in a simulation: kubeadm's own checks have passed on it. */
  checked?: boolean;
}

export interface ControlPlane {
  /** The URL of the host's own API server. */
  server: string;
  /** Why that server did not give kubeadm's ClusterConfiguration, from which the rest is. */
  problem?: string;
  /** controlPlaneEndpoint, without which kubeadm joins no second control plane. */
  endpoint?: string;
  kubernetesVersion?: string;
}
