name: Upgrade the members one at a time (-e etcd_archive=FILE)
roles:
  - etcd_release
  - etcd_repair
  - etcd_upgrade
  - etcd_finish
