name: Rebuild the whole cluster from a snapshot (-e snapshot=FILE)
roles:
  - etcd_restore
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
