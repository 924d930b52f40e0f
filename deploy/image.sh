#!/usr/bin/env bash
# Writes the OCI image into _build/dist, from the Linux tarballs there and from
# Debian's packages. Run it through `make image`. It needs no root and runs no container.
#
#   deploy/image.sh VERSION ARCH...
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

if [ $# -lt 2 ]; then
	echo "deploy/image.sh: the image needs a Linux platform in PLATFORMS" >&2
	exit 2
fi
version=$1
shift
dist=$PWD/_build/dist
apt_state=$PWD/_build/apt
work=$PWD/_build/image
mirror=${DEBIAN_MIRROR:-http://deb.debian.org}
keyring=${DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# debian ARGUMENT... runs apt-get on lists of our own, and leaves this machine's alone.
debian() {
	apt-get --quiet=2 -o Dir::Etc::SourceList="$apt_state/sources.list" -o Dir::Etc::SourceParts="$apt_state/empty" \
		-o Dir::Etc::Preferences="$apt_state/preferences" -o Dir::Etc::PreferencesParts="$apt_state/empty" \
		-o Dir::State::Lists="$apt_state/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$apt_state/cache" \
		-o APT::Architectures=amd64,arm64 -o APT::Sandbox::User="$(id -un)" "$@"
}

# unpack PACKAGE DIRECTORY [PATH...] extracts some files of a package, or all. It
# records the package where scanners look for it in an image without dpkg.
unpack() (
	package=$1 root=$2 name=${1%%[:/]*}
	shift 2
	cd "$(mktemp -d "$work/deb.XXXXXX")"
	debian download "$package"
	mkdir -p "$root/var/lib/dpkg/status.d"
	dpkg-deb --fsys-tarfile ./*.deb | tar --extract --no-same-owner --directory "$root" "$@" ${1:+"./usr/share/doc/$name/copyright"}
	dpkg-deb --field ./*.deb >"$root/var/lib/dpkg/status.d/$name"
)

# archive DIRECTORY TAR_OPTION...
archive() {
	tar --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" --directory "$@"
}

# base ARCH DIRECTORY: NVML needs glibc.
base() {
	local root=$2
	unpack "libc6:$1" "$root"
	rm -r "$root"/usr/lib/*/gconv
	# NVIDIA's runtime chooses the library directory by debian_version.
	unpack "base-files:$1" "$root" ./etc/debian_version ./etc/os-release ./usr/lib/os-release ./usr/share/common-licenses
	unpack ca-certificates "$root" ./usr/share/ca-certificates
	mkdir -p "$root/etc/ssl/certs" "$root/hostfs/usr/share/misc"
	awk 1 "$root"/usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
	rm -r "$root/usr/share/ca-certificates"
	# Names are looked up under root_path. A stable release's list lacks the newest accelerators.
	unpack pci.ids/sid "$root" ./usr/share/misc/pci.ids
	ln "$root/usr/share/misc/pci.ids" "$root/hostfs/usr/share/misc/"

	for dir in bin lib lib64; do
		[ ! -d "$root/usr/$dir" ] || ln -s "usr/$dir" "$root/$dir"
	done
	echo 'include /etc/ld.so.conf.d/*.conf' >"$root/etc/ld.so.conf"
	printf '%s\n' root:x:0:0::/:/sbin/nologin hwaccel:x:65532:65532::/var/lib/hwaccel:/sbin/nologin >"$root/etc/passwd"
	printf '%s\n' root:x:0: hwaccel:x:65532: >"$root/etc/group"
	install -d -m 1777 "$root/tmp"
}

# product ARCH DIRECTORY
product() {
	local root=$2 name=hwaccel_${version}_linux_$1
	tar --extract --file "$dist/$name.tar.gz" --directory "$work"
	install -D -t "$root/usr/bin" "$work/$name"/{otelcol-hwaccel,hwaccel}
	install -D -m 644 -t "$root/etc/hwaccel" "$work/$name"/*.yaml
	install -D -m 644 "$work/$name/LICENSE" "$root/usr/share/doc/hwaccel/copyright"
	mkdir -p "$root/var/lib/hwaccel" "$root/run/hwaccel"
}

rm -rf "$work"
mkdir -p "$work" "$apt_state"/{lists/partial,cache,empty}
cat >"$apt_state/sources.list" <<END
deb [signed-by=$keyring target=Packages] $mirror/debian trixie main
deb [signed-by=$keyring target=Packages] $mirror/debian-security trixie-security main
deb [signed-by=$keyring target=Packages arch=all] $mirror/debian sid main
END
printf '%s\n' 'Package: *' 'Pin: release n=sid' 'Pin-Priority: 1' >"$apt_state/preferences"
debian update --error-on=any

for arch; do
	layers=$work/layers/$arch
	mkdir -p "$layers"
	base "$arch" "$work/base-$arch"
	product "$arch" "$work/product-$arch"
	archive "$work/base-$arch" --create --file "$layers/1-base.tar" .
	archive "$work/product-$arch" --create --file "$layers/2-product.tar" --exclude='./var/lib/*' --exclude='./run/*' .
	archive "$work/product-$arch" --append --file "$layers/2-product.tar" --owner=65532 --group=65532 ./var/lib/hwaccel ./run/hwaccel
done

file=hwaccel_${version}_image.tar
digest=$(_build/tools/image "$version" "$work/layers" "$work/layout")
archive "$work/layout" --create --file "$dist/$file" oci-layout index.json blobs
rm -rf "$work"
(cd "$dist" && sha256sum -- hwaccel* >SHA256SUMS)
echo "_build/dist/$file has the digest $digest"
