// Command image writes the collector's image as an OCI layout, and prints its digest.
// deploy/image.sh runs it, with the layers of each architecture in LAYERS/ARCH/*.tar.
//
//	image VERSION LAYERS OUTPUT
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: image VERSION LAYERS OUTPUT")
	}
	digest, err := write(os.Args[1], os.Args[2], os.Args[3])
	if err != nil {
		log.Fatal("image: ", err)
	}
	fmt.Println(digest)
}

func write(version, layers, output string) (v1.Hash, error) {
	epoch, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64)
	if err != nil {
		return v1.Hash{}, fmt.Errorf("SOURCE_DATE_EPOCH: %w", err)
	}
	architectures, err := os.ReadDir(layers)
	if err != nil {
		return v1.Hash{}, err
	}
	var index v1.ImageIndex = empty.Index
	for _, entry := range architectures {
		config := newConfig(version, entry.Name(), time.Unix(epoch, 0).UTC())
		image, err := newImage(config, filepath.Join(layers, entry.Name()))
		if err != nil {
			return v1.Hash{}, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	// A layout's own index lists named images, so the architectures are one level below it.
	names := map[string]string{
		"org.opencontainers.image.ref.name": version,
		"io.containerd.image.name":          "docker.io/library/otelcol-hwaccel:" + version, // the chart's default, once imported
	}
	named := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: v1.Descriptor{Annotations: names}})
	if _, err := layout.Write(output, named); err != nil {
		return v1.Hash{}, err
	}
	return index.Digest()
}

func newConfig(version, architecture string, created time.Time) *v1.ConfigFile {
	return &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Created: v1.Time{Time: created}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       "65532:65532",
			Env:        []string{"PATH=/usr/bin"},
			Entrypoint: []string{"/usr/bin/otelcol-hwaccel"},
			Cmd:        []string{"--config=/etc/hwaccel/config.yaml"},
			Labels: map[string]string{
				"org.opencontainers.image.title":   "otelcol-hwaccel",
				"org.opencontainers.image.version": version,
			},
		},
	}
}

func newImage(config *v1.ConfigFile, dir string) (v1.Image, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*.tar"))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		layer, err := tarball.LayerFromFile(file, tarball.WithMediaType(types.OCILayer), tarball.WithCompressionLevel(6), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
	}
	return image, nil
}
