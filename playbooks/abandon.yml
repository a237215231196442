name: Call off the work that an earlier run left unfinished
roles:
  - etcd_abandon
