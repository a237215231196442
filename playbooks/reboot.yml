name: Reboot one member host at a time, the leader last (-e run=CMD runs first)
roles:
  - role: etcd_rolling
    vars: { reboot: true }
