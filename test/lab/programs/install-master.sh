# install-master.sh URL...: installs the stand-in master on this host, leaving out its certificates for etcd.
set -eu
name=$(uname -n)
mkdir -p /etc/origin/master
cp "/opt/lab/shared/master-$name/"* /etc/origin/master/

cat > /etc/origin/master/master-config.yaml <<END
apiVersion: v1
kind: MasterConfig
# Managed by the installer.
controllers: '*'
etcdClientInfo:
  ca: master.etcd-ca.crt
  certFile: master.etcd-client.crt
  keyFile: master.etcd-client.key
  urls:
$(printf '  - %s\n' "$@")
etcdStorageConfig:
  kubernetesStoragePrefix: kubernetes.io
  openShiftStoragePrefix: openshift.io
masterPublicURL: https://$name:8443
servingInfo:
  bindAddress: 0.0.0.0:8443
  bindNetwork: tcp4
  certFile: master.server.crt
  clientCA: ca.crt
  keyFile: master.server.key
END

for role in api controllers; do
  cat > "/usr/lib/systemd/system/origin-master-$role.service" <<END
[Unit]
Description=OpenShift master $role (stand-in)
After=network.target

[Service]
ExecStart=/opt/lab/node /opt/lab/programs/openshift-master.mjs $role /etc/origin/master/master-config.yaml
Restart=always
RestartSec=5s

[Install]
WantedBy=multi-user.target
END
done
systemctl enable --quiet --now origin-master-api origin-master-controllers
