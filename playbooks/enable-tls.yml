name: Move a cluster from plain HTTP to mutual TLS, first its peers and then its clients
roles:
  - etcd_enable_tls
  - etcd_finish
