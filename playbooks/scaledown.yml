name: Remove retired and dead members, once the clients have forgotten them
roles:
  - client_config
  - role: etcd_remove_dead
    vars: { rejoining: false }
  - etcd_retire
  - etcd_finish
