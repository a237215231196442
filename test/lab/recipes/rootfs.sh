# rootfs.sh OUT [PACKAGES]: a Debian 12 server with no etcd, Python or openssl, unless PACKAGES bring them.
out=$1
# The machine's own Debian mirror; without one, mmdebstrap's default.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
mmdebstrap --quiet --mode=root --variant=minbase --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --include="systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,nftables,curl,util-linux,procps${2:+,$2}" \
  bookworm "$out" $mirror
chmod 755 "$out"
cd "$out"

# Only journald and sshd start at boot. Nothing may set the kernel up: it is the machine's own.
rm -rf etc/systemd/system/*.wants etc/ssh/ssh_host_* etc/hostname etc/update-motd.d/* var/lib/dbus/machine-id
rm -rf usr/lib/systemd/system-generators/* usr/lib/systemd/system/*.target.wants
wants() {
  mkdir -p "usr/lib/systemd/system/$1.wants"
  ln -s "../$2" "usr/lib/systemd/system/$1.wants/$2"
}
wants sysinit.target systemd-journald.service
wants sysinit.target systemd-journal-flush.service
wants sockets.target dbus.socket
wants multi-user.target ssh.service
for unit in systemd-journald-audit.socket systemd-remount-fs.service systemd-logind.service; do
  ln -s /dev/null "etc/systemd/system/$unit"
done
ln -sf /lib/systemd/system/multi-user.target etc/systemd/system/default.target
sed -i '/^ExecStartPre=/d' usr/lib/systemd/system/ssh.service
printf '[Journal]\nReadKMsg=no\nAudit=no\nCompress=no\nSystemMaxUse=32M\n' > etc/systemd/journald.conf
echo 'HostKey /etc/ssh/ssh_host_ed25519_key' > etc/ssh/sshd_config.d/lab.conf
: > etc/resolv.conf
: > etc/motd

chroot . useradd --create-home --uid 1000 --shell /bin/bash admin
chroot . useradd --create-home --uid 1001 --shell /bin/bash --groups sudo oncall
echo oncall:lab-password | chroot . chpasswd --crypt-method SHA512
echo 'admin ALL=(ALL) NOPASSWD: ALL' > etc/sudoers.d/admin
chmod 440 etc/sudoers.d/admin
mkdir -p opt/lab .old-root
