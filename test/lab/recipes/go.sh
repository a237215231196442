# go.sh OUT MODULE: builds the etcd, etcdctl and etcdutl that the module in the directory MODULE pins.
out=$1 module=$2
# The versions have most of their dependencies in common, so they share one Go, its downloads and what it has compiled.
shared=$(dirname "$out")/go-1.26
mkdir -p "$shared" "$out/usr/bin"
(
  flock 8
  [ ! -e "$shared/installed" ] || exit 0
  rm -rf "$shared/root" "$shared/env"
  micromamba create --quiet --yes --root-prefix "$shared/root" --prefix "$shared/env" --no-deps \
    --override-channels --channel conda-forge go=1.26
  rm -rf "$shared/root"
  touch "$shared/installed"
) 8> "$shared/install.lock"

unset GOROOT
export PATH="$shared/env/go/bin:$PATH" GOPATH="$shared/path" GOMODCACHE="$shared/modules" GOCACHE="$shared/compiled"
export CGO_ENABLED=0 GOTOOLCHAIN=local GOWORK=off GOFLAGS='-mod=readonly -modcacherw -buildvcs=false -trimpath'
cd "$module"
# Listing the packages downloads them. Go makes as many downloads at once as it thinks that there are cores.
GOMAXPROCS=16 go list -deps tool > /dev/null

# Two builds at once would each compile what they have in common.
exec 8> "$shared/build.lock"
flock 8
build() { GOGC=400 go build -gcflags=all=-dwarf=false -ldflags='-s -w' -o "$out/usr/bin/$1" "go.etcd.io/etcd/$2/v3"; }
build etcd server
build etcdctl etcdctl &
build etcdutl etcdutl
wait $!
