name: Give the members their declared data directories, names and settings, one at a time
roles:
  - etcd_reconfigure
  - etcd_finish
