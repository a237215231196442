name: Do all that the verdicts ask for, and keep certificates and clients in step
roles:
  - etcd_rebuild
  - etcd_repair
  - etcd_remove_dead
  - etcd_trust
  - etcd_certificates
  # Again, for members whose repair had to wait for a new CA.
  - etcd_repair
  - etcd_join
  - master_install
  - client_config
  # Between the joins and the removals, when the most voters are there to cover a restart.
  - etcd_settings
  - etcd_retire
  - etcd_untrust
  - etcd_rebuilt
  - etcd_resume_tls
  - etcd_finish
