name: Remove one member and join its host again (-e member=HOST)
roles:
  - etcd_replace
  - etcd_remove_dead
  - role: etcd_trust
    vars: { only_for_joins: true }
  - role: etcd_certificates
    vars: { only_for_joins: true }
  - etcd_join
  - client_config
  - etcd_untrust
  - etcd_finish
