/** A file that an installer leaves on every member for the operator, and that etcd itself does not read. */
export interface HelperFile {
  /** A bare name is looked for beside etcd's program. */
  path: string;
  /** It is copied byte for byte. In the others, the model's addresses and certificate paths become the joiner's. */
  secret?: boolean;
}

export const HELPER_FILES: HelperFile[] = [
  // kubespray and etcdadm.
  { path: 'etcdctl.sh' },
  // etcdadm.
  { path: '/etc/etcd/etcdctl.env' },
  // openshift-ansible and Pigsty.
  { path: '/etc/profile.d/etcdctl.sh' },
  // Pigsty.
  { path: '/etc/etcd/etcd.pass', secret: true },
];

export function isSecretHelper(path: string): boolean {
  return HELPER_FILES.some((file) => file.secret && file.path === path);
}
