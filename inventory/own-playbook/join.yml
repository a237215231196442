name: Prepare the hosts in new_etcd, join them, and note them for the load balancer
roles:
  - role: command
    hosts: new_etcd
    vars: { run: mkdir -m 700 /srv/etcd-backups, unless: test -d /srv/etcd-backups }
  - etcd_join
  - client_config
  - role: command
    hosts: new_etcd
    vars: { run: echo "$QUORATE_HOST" >> backends.txt, where: operator }
  - etcd_finish
