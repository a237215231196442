/** A file that an installer leaves on every member for the operator, and that etcd itself does not read. */
export interface HelperFile {
  /** A bare name is looked for beside etcd's program. */
  path: string;
  /** It is copied byte for byte. In the others, the model's addresses and certificate paths become the joiner's. */
  verbatim?: boolean;
}

export const HELPER_FILES: HelperFile[] = [
  // kubespray and etcdadm.
  { path: 'etcdctl.sh' },
  // etcdadm.
  { path: '/etc/etcd/etcdctl.env' },
  // openshift-ansible's asks the host for its name, and Pigsty's lists all members.
  { path: '/etc/profile.d/etcdctl.sh', verbatim: true },
  // Pigsty's password.
  { path: '/etc/etcd/etcd.pass', verbatim: true },
];

export function isVerbatim(path: string): boolean {
  return HELPER_FILES.some((file) => file.verbatim && file.path === path);
}
