name: Save a verified snapshot on this machine (-e dest=FILE, DIR/ or -)
roles:
  - etcd_backup
