name: Begin a new TLS cluster on blank hosts
roles:
  - etcd_bootstrap
  - etcd_rebuild
  - etcd_repair
  - etcd_join
  - etcd_rebuilt
  - etcd_finish
