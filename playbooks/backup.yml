name: Save a verified snapshot on this machine (-e dest=FILE)
roles:
  - etcd_backup
