package nvidia

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/hostfs"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

func FuzzFabricManagerConfig(f *testing.F) {
	f.Add("\ufeffFABRIC_MODE=1\r\n#FABRIC_MODE=0\nSHARED_FABRIC_MODE = 2 # vGPU")
	root := f.TempDir()
	name := filepath.Join(root, defaultFabricConfig)
	require.NoError(f, os.MkdirAll(filepath.Dir(name), 0o755))
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\x00", "") // a NUL ends a text file
		for config, shared := range map[string]bool{
			text + "\nFABRIC_MODE=0":                    false,
			text + "\nFABRIC_MODE=1":                    true,
			"#" + strings.ReplaceAll(text, "\n", "\n#"): false,
		} {
			require.NoError(t, os.WriteFile(name, []byte(config), 0o644))
			files := hostfs.New(hostfs.OpenDir(root))
			assert.Equal(t, model.Some(shared), sharedMode(files, ""), "%q", config)
			files.Close()
		}
	})
}

func FuzzFabricManagerCommandLine(f *testing.F) {
	f.Add("nv-fabricmanager\x00-c\x00/etc/fm.cfg\x00")
	f.Add("nv-fabricmanager\x00--config=/etc/fm.cfg\x00-c")
	f.Fuzz(func(t *testing.T, command string) {
		if name := configOf(command); name != defaultFabricConfig {
			assert.Contains(t, command+"\x00", name+"\x00")
			assert.NotContains(t, name, "\x00")
		}
	})
}
