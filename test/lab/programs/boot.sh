# Runs as PID 1 of new mount, pid, uts, ipc and network namespaces, and ends as the host's systemd.
# Its settings come in the environment, from host.ts.
read -r pid _ < /proc/self/stat
echo "$pid" > "$DIR/pid"
echo $$ > "$CGROUP/cgroup.procs"
echo "$NAME" > /proc/sys/kernel/hostname

{
  echo "link add eth0 address $MAC type veth peer name $PORT netns $LAB"
  for address in $ADDRESSES; do echo "address add $address dev eth0 nodad"; done
  echo 'link set lo up'
  echo 'link set eth0 up'
} | ip -batch - 2> /dev/null
ip -netns "$LAB" link set "$PORT" master br0 up

rm -rf "$DIR/work"
mkdir "$DIR/work"
mount -t overlay -o "$OVERLAY" disk "$DIR/root"
cd "$DIR/root"
mount -t tmpfs -o mode=755,size=1m lab opt/lab
mount -t tmpfs -o mode=755,size=1m dev dev
mkdir -p opt/lab/cache opt/lab/programs opt/lab/shared opt/lab/node_modules/yaml dev/pts dev/shm
: > opt/lab/node
mount -o bind,ro "$CACHE" opt/lab/cache
mount -o bind,ro "$PROGRAMS" opt/lab/programs
mount -o bind,ro "$SHARED" opt/lab/shared
mount -o bind,ro "$YAML" opt/lab/node_modules/yaml
mount -o bind,ro "$NODE" opt/lab/node
mount -o bind,ro "$SHARED/hosts" etc/hosts

cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev/
ln -s null dev/kmsg
ln -s pts/ptmx dev/ptmx
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts

# The kernel is the machine's own, so a host may not change its settings.
mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
# Each boot has an ID of its own, as on a real machine.
cat /proc/sys/kernel/random/uuid > dev/.boot-id
mount -o bind,ro dev/.boot-id proc/sys/kernel/random/boot_id
mount -t sysfs -o ro sysfs sys

pivot_root . .old-root
exec unshare --cgroup sh -euc '
  umount --lazy /.old-root
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mount --make-rshared /
  exec setpriv --bounding-set -sys_time,-sys_module env -i container=quorate-lab /lib/systemd/systemd'
