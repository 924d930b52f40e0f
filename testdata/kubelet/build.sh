#!/usr/bin/env bash
# Gathers what `make test-kubelet` runs in its guest. None of it runs on this machine.
#
#   testdata/kubelet/build.sh DIRECTORY
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
rm -rf "$1"
mkdir -p "$1"/{bin,work/pause}
go build -ldflags '-s -w' -o "$1/bin/" ./internal/testkit/deviceplugin
cd "$1/work"

micromamba create --yes --quiet --prefix "$PWD/node" --override-channels --channel conda-forge --no-deps kubernetes-node=1.34
apt-get --quiet=2 -o APT::Sandbox::User="$(id -un)" download containerd runc containernetworking-plugins busybox-static
for deb in *.deb; do
	dpkg-deb --extract "$deb" debian
done
cp node/bin/kubelet debian/usr/bin/{containerd,containerd-shim-runc-v2,ctr} debian/usr/sbin/runc debian/bin/busybox \
	debian/usr/lib/cni/{host-local,loopback,ptp} "$here/start-kubelet" ../bin/

# An image that only waits, for sandboxes and for a workload, in the format of `docker save`.
tar --create --owner=0 --group=0 --file pause/layer.tar --directory debian/bin busybox
cat >pause/config.json <<END
{"os": "linux", "architecture": "amd64", "config": {"Entrypoint": ["/busybox", "sleep", "inf"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <pause/layer.tar | cut -c -64)"]}}
END
echo '[{"Config": "config.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer.tar"]}]' >pause/manifest.json
tar --create --file ../pause.tar --directory pause config.json layer.tar manifest.json
cd ..
rm -rf work
