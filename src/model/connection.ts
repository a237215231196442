/** How to reach one host: Ansible's connection variables, resolved. This holds secrets. */
export interface Connection {
  /** The inventory name, for messages. */
  name: string;
  /** `ansible_host`, or else the inventory name. It may be an alias in the SSH config. */
  address: string;
  port?: number;
  user?: string;
  privateKeyFile?: string;
  /** `ansible_ssh_args`, `ansible_ssh_common_args` and `ansible_ssh_extra_args`, split into words. */
  sshArgs: string[];
  /** Unset means `auto`. */
  transport?: 'auto' | 'node-ssh' | 'openssh';
  password?: string;
  /** Unset means: use sudo unless the user is root. */
  become?: boolean;
  becomePassword?: string;
}
