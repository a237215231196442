name: Restart the members one at a time, the leader last
roles:
  - etcd_restart
  - etcd_finish
