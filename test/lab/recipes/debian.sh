# debian.sh OUT ROOTFS SUITE PACKAGE...: unpacks packages of any Debian release, leaving the machine's apt alone.
out=$1 rootfs=$2 suite=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial empty
mirror=$(awk '$1 == "deb" { print $(NF - 2); exit }' "$rootfs/etc/apt/sources.list")
echo "deb [signed-by=$rootfs/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" > sources.list
private() {
  apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/empty" \
    -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache" \
    -o APT::Sandbox::User=root -o Acquire::Languages=none "$@"
}
private update
private download "$@"
for package in ./*.deb; do dpkg-deb -x "$package" "$out"; done

# These are symlinks on a host, and a directory in a layer above would hide them.
for dir in bin sbin lib; do
  if [ -d "$out/$dir" ]; then
    cp -a "$out/$dir" "$out/usr/"
    rm -r "${out:?}/$dir"
  fi
done
