//go:build integration

package deploy

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

func imageArchive(t *testing.T) string {
	t.Helper()
	return e2e.Built(t, "dist/hwaccel_"+version(t)+"_image.tar")
}

// unpackImage has skopeo, which checks each digest, pick an architecture. It returns the files and their listing.
func unpackImage(t *testing.T, arch string) (root, listing string) {
	t.Helper()
	blobs, root := t.TempDir(), t.TempDir()
	run(t, "skopeo", "--insecure-policy", "--override-arch="+arch, "copy", "oci-archive:"+imageArchive(t), "dir:"+blobs)
	var manifest struct{ Layers []struct{ Digest string } }
	require.NoError(t, json.Unmarshal([]byte(read(t, blobs+"/manifest.json")), &manifest))
	for _, layer := range manifest.Layers {
		listing += run(t, "tar", "-xvvzf", filepath.Join(blobs, strings.TrimPrefix(layer.Digest, "sha256:")), "--numeric-owner", "-C", root)
	}
	return root, listing
}

func TestImage(t *testing.T) {
	for arch, loader := range map[string]string{"amd64": "lib64/ld-linux-x86-64.so.2", "arm64": "lib/ld-linux-aarch64.so.1"} {
		t.Run(arch, func(t *testing.T) {
			var image struct {
				Architecture string
				Config       struct {
					User       string
					Entrypoint []string
				}
			}
			config := run(t, "skopeo", "--override-arch="+arch, "inspect", "--config", "oci-archive:"+imageArchive(t))
			require.NoError(t, json.Unmarshal([]byte(config), &image))
			assert.Equal(t, arch, image.Architecture)
			assert.Equal(t, "65532:65532", image.Config.User)

			root, listing := unpackImage(t, arch)
			assert.Regexp(t, `drwxr-xr-x 65532/65532 .* \./var/lib/hwaccel/\n`, listing)
			assert.NotRegexp(t, `(?m)^-\S*[sS]`, listing, "a file is setuid or setgid")
			assert.Contains(t, read(t, root+"/hostfs/usr/share/misc/pci.ids"), "[B200]")
			assert.Contains(t, read(t, root+"/etc/ssl/certs/ca-certificates.crt"), "-----END CERTIFICATE-----\n-----BEGIN")
			assert.Equal(t, read(t, e2e.Project("deploy/config/config.yaml")), read(t, root+"/etc/hwaccel/config.yaml"))

			// Each program runs on the image's own loader and libraries.
			libraries := root + "/usr/lib/" + machines[arch] + "-linux-gnu"
			for _, program := range []string{image.Config.Entrypoint[0], "/usr/bin/hwaccel"} {
				args := []string{filepath.Join(root, loader), "--inhibit-cache", "--library-path", libraries, root + program, "--version"}
				if arch == "arm64" {
					args = append([]string{"qemu-aarch64"}, args...)
				}
				assert.Contains(t, output(t, exec.Command(args[0], args[1:]...)), version(t))
				file, err := elf.Open(root + program)
				require.NoError(t, err)
				needed, err := file.ImportedLibraries()
				require.NoError(t, errors.Join(err, file.Close()))
				for _, library := range needed {
					assert.FileExists(t, filepath.Join(libraries, library))
				}
			}
		})
	}
}
