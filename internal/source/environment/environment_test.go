package environment

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newSource is how every test makes a source. The metadata service is on only
// if the test has a server of its own for it, and can dial nothing but loopback.
func newSource(tb testing.TB, m source.Machine, server string) *Source {
	tb.Helper()
	s := New(m, config.Config{Cloud: config.Cloud{MetadataService: server != ""}})
	if s.service != nil {
		s.service.base = server
		s.service.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
				tb.Errorf("refused to dial %s", address)
				return nil, errors.New("not loopback")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	}
	tb.Cleanup(func() { assert.NoError(tb, s.Close()) })
	return s
}

// readWithoutProblems reads a source that should have no trouble.
func readWithoutProblems(tb testing.TB, s *Source) model.Environment {
	tb.Helper()
	report, err := s.Read(tb.Context())
	require.NoError(tb, err)
	require.Empty(tb, report.Problems)
	return report.Environment
}

func read(tb testing.TB, m source.Machine) model.Environment {
	tb.Helper()
	return readWithoutProblems(tb, newSource(tb, m, ""))
}

// asProcessRoot makes a root the one that the process runs in.
func asProcessRoot(m source.Machine, kernelName string) source.Machine {
	m.IsProcessRoot = true
	m.Hostname = func() (string, error) { return kernelName, nil }
	return m
}

const plainHost = `
-- etc/hostname --
# set by the installer
node7
-- etc/machine-id --
0f3c5a7e9b1d4f6081a2c3e4d5f60718
`

func TestHost(t *testing.T) {
	root := testkit.Root(t, plainHost)
	want := model.Host{Name: "node7", ID: "0f3c5a7e9b1d4f6081a2c3e4d5f60718", Arch: "amd64", OS: "linux"}
	assert.Equal(t, model.Environment{Host: want}, read(t, testkit.Machine(root)))
	assert.Equal(t, "kernel", read(t, asProcessRoot(testkit.Machine(root), "kernel")).Host.Name)

	named := read(t, asProcessRoot(testkit.Machine(root, "K8S_NODE_NAME=gpu-12"), "kernel"))
	assert.Equal(t, "gpu-12", named.Host.Name)
	assert.Equal(t, model.Kubernetes{Node: "gpu-12"}, named.Kubernetes)
}

func TestAnEmptyRootBorrowsNothingFromUs(t *testing.T) {
	m := testkit.Machine(t.TempDir(), "KUBERNETES_SERVICE_HOST=x", "K8S_POD_NAME=agent", "HOSTNAME=agent", "AWS_REGION=us-east-1")
	m.Hostname = func() (string, error) { return "agent", nil }
	m.Arch = "ppc64le"
	assert.Equal(t, model.Environment{Host: model.Host{Arch: "ppc64", OS: "linux"}}, read(t, m))
}

func TestMachineIDOfAFirstBoot(t *testing.T) {
	root := testkit.Root(t, "-- etc/machine-id --\nuninitialized\n")
	s := newSource(t, testkit.Machine(root), "")
	assert.Empty(t, readWithoutProblems(t, s).Host.ID)
	testkit.Write(t, root, "-- var/lib/dbus/machine-id --\nabc123\n")
	assert.Equal(t, "abc123", readWithoutProblems(t, s).Host.ID)
}

func TestDarwinHostID(t *testing.T) {
	const id = "4C4C4544-0042-5A10-8054-B4C04F4E3332"
	answers := []string{"+-o Root", fmt.Sprintf("+-o J316sAP\n  {\n    \"IOPlatformUUID\" = %q\n  }\n", id)}
	m := asProcessRoot(testkit.Machine(t.TempDir()), "mac")
	m.OS = "darwin"
	runs := 0
	m.Commands = testkit.Programs{"ioreg": func([]string) (string, error) { runs++; return answers[runs-1], nil }}
	s := newSource(t, m, "")

	report, err := s.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []source.Problem{{Subject: "host id", Cause: "ioreg: printed no IOPlatformUUID"}}, report.Problems)
	assert.Equal(t, "mac", report.Environment.Host.Name)
	for range 2 {
		assert.Equal(t, id, readWithoutProblems(t, s).Host.ID)
	}
	assert.Equal(t, 2, runs)
}

func TestLaterReadsAreCheap(t *testing.T) {
	root := testkit.Root(t, plainHost, ec2, ec2CloudInit, "-- .dockerenv --\n-- run/cloud-init/instance-data-sensitive.json --\n{}")
	m := asProcessRoot(testkit.Machine(root), "kernel")
	files := testkit.Watch(&m, root)
	s := newSource(t, m, "")
	for range 3 {
		readWithoutProblems(t, s)
	}
	for _, name := range files.Opened() {
		assert.Equal(t, 1, files.Reads(name), name)
		assert.NotContains(t, name, "sensitive")
	}
}

func TestUnreadableCloudInitCostsOnlyItsFacts(t *testing.T) {
	root := testkit.Root(t, plainHost, ec2, ec2CloudInit)
	m := testkit.Machine(root)
	testkit.Watch(&m, root).Fail(cloudInitFile, syscall.EIO)
	report, err := newSource(t, m, "").Read(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Problems, 1)
	assert.Equal(t, cloudInitFile, report.Problems[0].Subject)
	assert.Equal(t, "p5.48xlarge", report.Environment.Host.Type)
}

func FuzzFirstWord(f *testing.F) {
	f.Add("# comment\n\n node7 extra\n")
	f.Fuzz(func(t *testing.T, text string) {
		word := firstWord(text)
		assert.Contains(t, text, word)
		assert.False(t, strings.ContainsAny(word, " \n") || strings.HasPrefix(word, "#"))
	})
}

func BenchmarkRead(b *testing.B) {
	s := newSource(b, testkit.Machine(testkit.Root(b, plainHost, ec2)), "")
	for b.Loop() {
		readWithoutProblems(b, s)
	}
}
