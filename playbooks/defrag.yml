name: Defragment the members one at a time, and clear a NOSPACE alarm
roles:
  - etcd_defrag
