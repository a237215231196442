name: Issue new certificates to all members and clients, with no restart of etcd
roles:
  - role: etcd_trust
    vars: { for_renewal: true }
  - etcd_renew
  - etcd_repair
  - client_config
  - etcd_untrust
  - etcd_finish
