#!/bin/bash
# A stand-in for the k0s program. Its etcd and its reconciler are in k0s.mjs.
root=/var/lib/k0s pki=/var/lib/k0s/pki/etcd unit=/etc/systemd/system/k0scontroller.service
etcdctl() { $root/bin/etcdctl --endpoints=https://127.0.0.1:2379 --cacert=$pki/ca.crt --cert=$pki/peer.crt --key=$pki/peer.key "$@"; }

case "$1 $2" in
  'kubectl '*)
    # The lab has one real API server. This stands for the controller's own, which is ready later than its etcd.
    [ -e /run/k0s-api-ready ] || { echo 'The connection to the server localhost:6443 was refused' >&2; exit 1; }
    exec $root/bin/kubectl "${@:2}" ;;
  'version ') cat $root/version ;;
  'controller '*) exec /opt/lab/node /opt/lab/programs/k0s.mjs "${@:2}" ;;
  'start ') systemctl start k0scontroller ;;
  'install controller')
    [ ! -e $unit ] || [[ " $* " = *' --force '* ]] || { echo "Error: Init already exists: $unit" >&2; exit 1; }
    flags=$(printf ' %s' "${@:3}" | sed 's/ --force\b//')
    printf '%s\n' '[Service]' "ExecStart=/usr/local/bin/k0s controller$flags" '[Install]' WantedBy=multi-user.target >$unit
    systemctl daemon-reload; systemctl enable --quiet k0scontroller ;;
  'token create')
    [[ " $* " = *' --role=controller '* ]] || exit 1
    id=$(head -c 3 /dev/urandom | od -An -tx1 | tr -d ' ')
    etcdctl put "/tokens/$id" valid >/dev/null || exit
    printf '%s\n' 'clusters:' "- cluster: {server: 'https://$(hostname -i):9443'}" 'users:' "- user: {token: $id.hunter2}" | gzip | base64 -w0 ;;
  'token invalidate') etcdctl del "/tokens/${*: -1}" ;;
  *) echo "Error: unknown command $1" >&2; exit 1 ;;
esac
