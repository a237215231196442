name: Take the members back one minor version (-e etcd_archive=FILE)
roles:
  - etcd_release
  - etcd_repair
  - etcd_downgrade
  - etcd_finish
