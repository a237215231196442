name: Restore a snapshot on trial, on one host (-e snapshot=FILE)
roles:
  - etcd_verify_backup
