# conda.sh OUT PROGRAMS PACKAGE...: takes the named programs out of conda-forge's packages.
out=$1 programs=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
micromamba create --quiet --yes --root-prefix "$work/root" --prefix "$work/env" --no-deps \
  --override-channels --channel conda-forge "$@"
mkdir -p "$out/usr/bin"
for program in $programs; do install -m 755 "$work/env/bin/$program" "$out/usr/bin/"; done
