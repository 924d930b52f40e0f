#!/usr/bin/env bash
# Writes the GPU kit into _build/dist, with the binaries and configs of the tarball there.
# Run it through `make gpu-kit`, which makes that tarball.
#
#   deploy/gpu-kit.sh VERSION ARCH
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

fail() {
	echo "deploy/gpu-kit.sh: $*" >&2
	exit 1
}

limit=40000000 # bytes
case ${2:-} in
amd64) compiler=x86_64-conda-linux-gnu-gcc ;;
arm64) compiler=aarch64-conda-linux-gnu-gcc ;;
*) fail "PLATFORMS must have linux/amd64 or linux/arm64" ;;
esac
package=hwaccel_$1_linux_$2
name=hwaccel-gpu-kit_$1_linux_$2
archive=_build/dist/$name.tar.gz
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir "$stage/$name"
tar --extract --file "_build/dist/$package.tar.gz" --directory "$stage/$name" --strip-components 1 \
	"$package"/{otelcol-hwaccel,hwaccel,config.yaml,dcgm.yaml,LICENSE}
# The README is the manual's section on the kit.
awk '/^## /{ inside = $0 == "## On a real GPU" } inside' docs/verification.md >"$stage/$name/README.md"
[ -s "$stage/$name/README.md" ] || fail "docs/verification.md has no section \"On a real GPU\""
# As in package.sh: against the old glibc, and without a builder's -z now.
env -u CGO_LDFLAGS PATH="$PATH:$PWD/_build/tools/compilers/bin" GOOS=linux GOARCH="$2" CGO_ENABLED=1 CC=$compiler \
	go build -trimpath -ldflags '-s -w' -o "$stage/$name/gpu-kit" ./internal/gpukit

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
	--mtime="@${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}" \
	--file "$stage/archive" --directory "$stage" "$name"
size=$(wc -c <"$stage/archive")
[ "$size" -lt $limit ] || fail "$archive would have $size bytes, and must have under $limit"
mv "$stage/archive" "$archive"
(cd "${archive%/*}" && sha256sum -- hwaccel* >SHA256SUMS)
echo "$archive has $size bytes"
