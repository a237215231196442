name: Run a command on one member host at a time, the leader last (-e run=CMD)
roles:
  - etcd_rolling
