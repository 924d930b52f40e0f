//go:build integration

package deploy

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/e2e"
)

// assertWholeManual checks that a directory has every page, and all that they link to.
func assertWholeManual(t *testing.T, dir string) {
	t.Helper()
	pages, err := filepath.Glob(e2e.Project("docs/*.md"))
	require.NoError(t, err)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		assert.FileExists(t, filepath.Join(dir, filepath.Base(page)))
	}
	link := regexp.MustCompile(`\]\(([^):#]+)[)#]`)
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".md" {
			return err
		}
		for _, match := range link.FindAllStringSubmatch(read(t, filepath.Join(dir, name)), -1) {
			_, missing := fs.Stat(os.DirFS(dir), filepath.Join(filepath.Dir(name), match[1]))
			assert.NoError(t, missing, "a link in %s", name)
		}
		return nil
	}))
}

func TestPackagesHoldTheManualAndTheCompletions(t *testing.T) {
	root, tarball := t.TempDir(), untar(t, "linux", "amd64")
	run(t, "dpkg-deb", "--extract", deb(t, "amd64"), root)
	assertWholeManual(t, filepath.Join(root, "usr/share/doc/hwaccel"))
	assertWholeManual(t, filepath.Join(tarball, "doc"))

	rpm := strings.Fields(run(t, "rpm", "--dbpath", t.TempDir(), "--query", "--list", "--package", e2e.Built(t, fmt.Sprintf("dist/hwaccel-%s-1.x86_64.rpm", version(t)))))
	for _, name := range []string{"man/man1/hwaccel.1.gz", "man/man1/hwaccel-health.1.gz", "bash-completion/completions/hwaccel", "fish/vendor_completions.d/hwaccel.fish"} {
		assert.FileExists(t, filepath.Join(root, "usr/share", name))
		assert.FileExists(t, filepath.Join(tarball, "share", name))
		assert.Contains(t, rpm, "/usr/share/"+name)
	}
	assert.FileExists(t, filepath.Join(root, "usr/share/zsh/vendor-completions/_hwaccel"))
	assert.Subset(t, rpm, []string{"/usr/share/zsh/site-functions/_hwaccel", "/usr/share/doc/hwaccel/faults.md", "/usr/share/doc/hwaccel/deploy/grafana/fleet.json"})

	secrets, err := os.Stat(filepath.Join(root, "etc/hwaccel/hwaccel.env"))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), secrets.Mode(), "it holds the backend's token")
}

// Debian 12's Prometheus is of the least version that we name.
func TestOldestPrometheusLoadsTheConfigAndTheRules(t *testing.T) {
	promtool, config := e2e.Built(t, "tools/oldest-prometheus/usr/bin/promtool"), e2e.Project("deploy/prometheus/prometheus.yaml")
	least := regexp.MustCompile(`version (\d+\.\d+)`).FindStringSubmatch(run(t, "sh", "-c", `"$0" --version 2>&1`, promtool))
	require.NotNil(t, least)
	for _, file := range []string{config, e2e.Project("docs/alerts.md"), e2e.Project("docs/workloads.md")} {
		assert.Contains(t, read(t, file), "Prometheus "+least[1]+" or later", file)
	}
	assert.Contains(t, run(t, promtool, "check", "config", config), "2 rule files found")
}
