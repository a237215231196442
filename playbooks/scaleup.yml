name: Join the wanted hosts, with only the repairs that this needs
roles:
  - role: etcd_repair
    vars: { only_for_joins: true }
  - role: etcd_remove_dead
    vars: { only_for_joins: true }
  - role: etcd_trust
    vars: { only_for_joins: true }
  - role: etcd_certificates
    vars: { only_for_joins: true }
  - role: etcd_repair
    vars: { only_for_joins: true }
  - etcd_join
  - master_install
  - client_config
  - etcd_untrust
  - etcd_finish
