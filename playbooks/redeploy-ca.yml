name: Replace the CA and all certificates, ending with the old CA untrusted
roles:
  - etcd_repair
  - etcd_new_ca
  - etcd_trust
  - etcd_certificates
  - etcd_repair
  - client_config
  - etcd_untrust
  - etcd_finish
