name: Force a new cluster from the most advanced survivor, and rejoin the rest
roles:
  - etcd_recover_quorum
  - etcd_rebuild
  - etcd_repair
  - etcd_trust
  - etcd_certificates
  - etcd_repair
  - role: etcd_join
    vars: { skip_unreachable: true }
  - client_config
  - etcd_untrust
  - etcd_rebuilt
  - etcd_finish
