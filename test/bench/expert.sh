#!/bin/bash
# What an expert would type for each job: etcdctl over multiplexed ssh, with certificates made by openssl.
# It knows the layout, and checks nothing that the job does not need. Usage: expert.sh JOB NAME=IP...
set -euo pipefail
work=$(mktemp -d); cd "$work"

on() { ssh -F "$SSH_CONFIG" -o ControlMaster=auto -o ControlPersist=10 -o ControlPath="$work/%n" "root@${1#*=}" "$2"; }
ctl() { on "$1" "etcdctl --cacert /etc/etcd/ca.crt --cert /etc/etcd/peer.crt --key /etc/etcd/peer.key --endpoints https://${1#*=}:2379 $2"; }
retry() { for _ in $(seq 1200); do "$@" 2>/dev/null && return; sleep 0.05; done; "$@"; }
id_of() { ctl "$1" 'member list' | grep -F ", ${2%=*}, " | cut -d, -f1; }
each() { local job=$1 pids=(); shift; for host; do $job "$host" & pids+=($!); done; for pid in "${pids[@]}"; do wait "$pid"; done; }

fetch_ca() { on "$1" 'tar -C /etc/etcd/ca -c ca.crt ca.key' | tar -x; cp ca.crt trust.crt; }
new_ca() {
  on "$1" 'cat /etc/etcd/ca.crt' >old.crt
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=new-ca -days 3650 -keyout ca.key -out ca.crt 2>/dev/null
  cat ca.crt old.crt >trust.crt
}
put() { on "$1" 'id etcd >/dev/null 2>&1 || useradd -r etcd; mkdir -p /etc/etcd; tar -C /etc/etcd -x; chown -R etcd /etc/etcd'; }
trust() { on "$1" 'cat >/etc/etcd/ca.crt' <trust.crt; }
leaves() {
  mkdir -p "$1"
  for use in server peer; do
    openssl req -config /dev/null -x509 -CA ca.crt -CAkey ca.key -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1825 \
      -subj "/CN=${1%=*}" -addext "subjectAltName=IP:${1#*=},DNS:${1%=*}" -addext extendedKeyUsage=serverAuth,clientAuth \
      -keyout "$1/$use.key" -out "$1/$use.crt" 2>/dev/null
  done
  tar -C "$1" -c server.key server.crt peer.key peer.crt | put "$1"
}
snapshot() { ctl "$1" 'snapshot save /var/tmp/before.db' >/dev/null 2>&1; }

stage() {
  leaves "$1"; trust "$1"
  on "$1" 'install -d -o etcd -m 700 /var/lib/etcd; cat >/lib/systemd/system/etcd.service' <etcd.service
}
model() { on "$1" 'cat /lib/systemd/system/etcd.service' >etcd.service; on "$1" 'cat /etc/etcd/etcd.conf' >etcd.conf; }
# add_learner VIA NAME URL: leaves the new member's ID in $id, and its ETCD_INITIAL_CLUSTER line in $initial.
add_learner() {
  local said; said=$(retry ctl "$1" "member add $2 --learner --peer-urls $3")
  id=$(awk '/^Member/ { print $2 }' <<<"$said"); initial=$(grep ^ETCD_INITIAL_CLUSTER= <<<"$said")
}
join() {
  add_learner "$1" "${2%=*}" "https://${2#*=}:2380"
  { sed "s/${1#*=}/${2#*=}/g; s/^ETCD_NAME=.*/ETCD_NAME=${2%=*}/; /^ETCD_INITIAL_CLUSTER\(_STATE\)\?=/d" etcd.conf
    echo "$initial"; echo ETCD_INITIAL_CLUSTER_STATE=existing
  } | on "$2" 'cat >/etc/etcd/etcd.conf; systemctl enable -q --now etcd'
  retry ctl "$1" "member promote $id" >/dev/null
}
restart() { on "$1" 'systemctl restart etcd'; retry ctl "$1" 'endpoint health' >/dev/null; }
# etcd hands leadership over by itself when it is stopped.
restart_all() { each trust "$@"; for host; do restart "$host"; done; }

job=$1; shift
case $job in
  grow) # MEMBER JOINER...
    member=$1; shift
    fetch_ca "$member"; model "$member"
    for host; do stage "$host"; join "$member" "$host"; done ;;
  move) # MEMBER MOVED OLD_IP
    fetch_ca "$1"; leaves "$2"
    ctl "$1" "member update $(id_of "$1" "$2") --peer-urls https://${2#*=}:2380" >/dev/null
    on "$2" "sed -i s/$3/${2#*=}/g /etc/etcd/etcd.conf; systemctl reset-failed etcd"; restart "$2" ;;
  settings) # MEMBER...
    for host; do
      on "$host" 'sed -i s/^ETCD_QUOTA_BACKEND_BYTES=.*/ETCD_QUOTA_BACKEND_BYTES=8589934592/ /etc/etcd/etcd.conf'
      restart "$host"
    done ;;
  new-ca) # MEMBER...
    snapshot "$1"; new_ca "$1"; restart_all "$@"
    each leaves "$@"; cp ca.crt trust.crt; restart_all "$@" ;;
  lost-first) # LOST SURVIVOR SURVIVOR
    snapshot "$2"; ctl "$2" "member remove $(id_of "$2" "$1")" >/dev/null
    new_ca "$2"; model "$2"; each trust "$2" "$3"
    add_learner "$2" temporary "https://${2#*=}:12380"
    { sed 's/:23\(79\|80\)/:123\1/g; s/^ETCD_NAME=.*/ETCD_NAME=temporary/; /^ETCD_INITIAL_CLUSTER\(_STATE\)\?=/d; /^ETCD_DATA_DIR/d' etcd.conf
      echo "$initial"; echo ETCD_INITIAL_CLUSTER_STATE=existing; echo ETCD_DATA_DIR=/var/lib/etcd/temporary
    } | on "$2" 'cat >/run/temporary.env; systemd-run -q -u temporary -p Type=notify -p User=etcd -p EnvironmentFile=/run/temporary.env /usr/bin/etcd'
    temporary=$id
    retry ctl "$2" "member promote $temporary" >/dev/null
    restart "$2"; restart "$3"
    stage "$1"; join "$2" "$1"
    each leaves "$2" "$3"; cp ca.crt trust.crt
    restart_all "$@"
    retry ctl "$3" "member remove $temporary" >/dev/null ;;
esac
rm -r "$work"
