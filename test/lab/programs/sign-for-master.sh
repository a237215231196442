# sign-for-master.sh NAME ADDRESS: prints an archive of a master's certificates for etcd.
# It needs of this host what openshift-ansible's master scale-up needs of the host that it signs on, and like that it
# hands out again whatever was issued before.
set -eu
name=$1 address=$2 ca=/etc/etcd/ca
[ -e $ca/ca.crt ] || { echo "$(uname -n) has no $ca/ca.crt" >&2; exit 1; }
issued=/etc/etcd/generated_certs/openshift-master-$name
mkdir -p "$issued"
cd "$issued"
stem=master.etcd-client
[ -e $stem.csr ] || SAN=IP:$address,DNS:$name openssl req -batch -new -nodes -config $ca/openssl.cnf \
  -reqexts etcd_v3_req -subj "/CN=$name" -keyout $stem.key -out $stem.csr >&2
[ -e $stem.crt ] || SAN=IP:$address openssl ca -batch -config $ca/openssl.cnf -name etcd_ca -in $stem.csr -out $stem.crt >&2
ln -f $ca/ca.crt master.etcd-ca.crt
[ -e "$issued.tgz" ] || tar -czf "$issued.tgz" .
cat "$issued.tgz"
