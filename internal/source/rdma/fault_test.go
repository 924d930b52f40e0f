package rdma

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

func TestOneBadFileLosesOneValue(t *testing.T) {
	losses := map[string]func(*model.Port){
		"rate":                   func(p *model.Port) { p.Bandwidth, p.Lanes = model.Opt[int64]{}, model.Opt[int64]{} },
		"phys_state":             func(p *model.Port) { p.PhysicalState = "" },
		"link_layer":             func(p *model.Port) { p.Kind, p.Lanes = "", model.Opt[int64]{} },
		"../../fw_ver":           func(p *model.Port) { p.Firmware = "" },
		"counters/port_rcv_data": func(p *model.Port) { p.ReceivedBytes = model.Opt[int64]{} },
		"counters/VL15_dropped":  func(p *model.Port) { p.Errors = p.Errors[:1] },
		"counters/link_downed":   func(p *model.Port) { p.Errors, p.Downs = p.Errors[1:], model.Opt[int64]{} },
		"state": func(p *model.Port) {
			p.Up, p.LinkState, p.Bandwidth, p.Lanes = model.Opt[bool]{}, "", model.Opt[int64]{}, model.Opt[int64]{}
		},
	}
	root := testkit.Root(t, plain("mlx5_0", "../../fw_ver=28"), plain("mlx5_1"))
	for file, lose := range losses {
		for _, cause := range []syscall.Errno{syscall.EINVAL, syscall.EIO, syscall.ENOENT} {
			t.Run(file+" "+cause.Error(), func(t *testing.T) {
				name := filepath.Join(portOf("mlx5_0"), file)
				s, files := watched(root)
				files.Fail(name, cause)
				report, want := read(t, s), healthy(t, root)
				lose(&want[0])
				assert.Equal(t, want, report.Ports)
				if cause == syscall.ENOENT {
					assert.Empty(t, report.Problems)
					return
				}
				assert.Equal(t, []source.Problem{{Subject: filepath.Dir(name), Cause: filepath.Base(name) + ": " + cause.Error()}}, report.Problems)

				files.Fail(name, nil)
				read(t, s)
				assert.Equal(t, healthy(t, root), read(t, s).Ports)
			})
		}
	}
}

func TestJunk(t *testing.T) {
	s, _ := watched(testkit.Root(t,
		plain("mlx5_0", "rate=NaN Gb/sec", "counters/port_rcv_data=-1", "counters/VL15_dropped=N/A (no PMA)"),
		plain("mlx5_1", "state=4", "counters/port_rcv_data=9223372036854775807")))
	report := read(t, s)
	assert.Equal(t, model.LinkStats{Errors: []model.Counter{{Name: "link_downed"}}}, report.Ports[0].LinkStats)
	assert.Zero(t, report.Ports[1].Up)
	assert.Zero(t, report.Ports[1].ReceivedBytes)
	assert.Equal(t, []source.Problem{
		{Subject: portOf("mlx5_0"), Cause: `rate: "NaN Gb/sec" is not a rate`},
		{Subject: portOf("mlx5_0") + "/counters", Cause: `port_rcv_data: "-1" is not a count; VL15_dropped: N/A (no PMA)`},
		{Subject: portOf("mlx5_1"), Cause: `state: "4" is not a state`},
	}, report.Problems)
}

func TestBacksOffFromARefusedCounter(t *testing.T) {
	root := testkit.Root(t, plain("mlx5_0"))
	refused := portOf("mlx5_0") + "/counters/VL15_dropped"
	s, files := watched(root)
	files.Fail(refused, syscall.EINVAL)
	first := read(t, s)
	for range 299 {
		require.Equal(t, first, read(t, s))
	}
	assert.Equal(t, 9, files.Reads(refused))
	assert.Equal(t, 300, files.Reads(portOf("mlx5_0")+"/counters/link_downed"))

	files.Fail(refused, nil)
	for range maxBackoff {
		read(t, s)
	}
	assert.Equal(t, healthy(t, root), read(t, s).Ports)
}

func TestExcludedAdaptersAreNotOpened(t *testing.T) {
	root := testkit.Root(t, plain("mlx5_1"), plain("mlx5_12"), plain("mlx5_15"))
	s, files := watched(root, "mlx5_1[2-5]")
	ports := read(t, s).Ports
	require.Len(t, ports, 1)
	assert.Equal(t, "mlx5_1:1", ports[0].ID)
	assert.NotRegexp(t, "mlx5_1[25]", strings.Join(files.Opened(), " "))
}

func TestHungAdapter(t *testing.T) {
	for _, file := range []string{"counters/link_downed", "../../fw_ver"} {
		root := testkit.Root(t, onBus("mlx5_0", "0000:01:00.0", "vendor=0x15b3"), plain("mlx5_0", "../../fw_ver=28"), plain("mlx5_1"))
		whole, name := healthy(t, root), filepath.Join(portOf("mlx5_0"), file)
		synctest.Test(t, func(t *testing.T) {
			s, files := watched(root)
			release := files.Hang(t, name)
			for range 3 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				report, err := s.Read(ctx)
				cancel()
				require.NoError(t, err)
				require.Len(t, report.Ports, 2)
				hung := report.Ports[0]
				hung.Firmware = ""
				assert.Equal(t, model.Port{
					PortInfo: model.PortInfo{
						Identity: whole[0].Identity,
						Number:   "1",
						Kind:     model.InfiniBand,
						PCI:      whole[0].PCI,
					},
					Condition: model.Condition{Status: model.StatusLate, Cause: "no answer before the deadline"},
				}, hung)
				assert.Equal(t, whole[1], report.Ports[1])
				assert.Equal(t, []source.Problem{{Subject: "mlx5_0", Cause: "no answer before the deadline"}}, report.Problems)
			}
			assert.Equal(t, 1, files.Reads(name))
			release()
			synctest.Wait()
			assert.Equal(t, whole, read(t, s).Ports)
		})
	}
}

func TestFactsAreKeptForAWhile(t *testing.T) {
	root := testkit.Root(t, plain("mlx5_0", "../../fw_ver=28"))
	m := testkit.Machine(root)
	advance := testkit.Clock(&m)
	s := New(m, config.Default())
	read(t, s)
	testkit.Write(t, root, plain("mlx5_0", "../../fw_ver=29", "counters/link_downed=2"))
	p := read(t, s).Ports[0]
	assert.Equal(t, "28", p.Firmware)
	assert.Equal(t, some(2), p.Downs, "a flap between two reads shows at once")
	advance(time.Minute)
	assert.Equal(t, "29", read(t, s).Ports[0].Firmware)
}

func TestInterfaceThatComesBackIsFoundAtOnce(t *testing.T) {
	root := testkit.Root(t, onBus("mlx5_0", "0000:01:00.0", "vendor=0x15b3"), plain("mlx5_0", "link_layer=Ethernet"))
	m := testkit.Machine(root)
	testkit.Clock(&m)
	s := New(m, config.Default())
	read(t, s)
	testkit.Write(t, root, plain("mlx5_0", "link_layer=Ethernet", "state=1: DOWN")+tree(classDir+"/mlx5_0/device", "net/eth0/flags=0x1002"))
	assert.True(t, read(t, s).Ports[0].SwitchedOff())
}

func TestAdaptersComeAndGo(t *testing.T) {
	root := testkit.Root(t, tree(classDir, "scif0/node_type=8: MIC"))
	m := testkit.Machine(root)
	testkit.Clock(&m)
	s := New(m, config.Default())
	_, err := s.Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)

	// A reloaded driver may give the name to another function between two reads.
	for _, address := range []string{"0000:01:00.0", "0000:02:00.0"} {
		require.NoError(t, os.RemoveAll(filepath.Join(root, "sys/devices")))
		testkit.Write(t, root, onBus("mlx5_0", address, "vendor=0x15b3")+plain("mlx5_0"))
		assert.Equal(t, address, read(t, s).Ports[0].PCI.Address)
	}

	require.NoError(t, os.RemoveAll(filepath.Join(root, classDir)))
	_, err = s.Read(t.Context())
	require.ErrorIs(t, err, source.ErrAbsent)
	assert.Empty(t, s.adapters)
}

func TestLimits(t *testing.T) {
	var many []string
	for i := range 1025 {
		many = append(many, fmt.Sprintf("%d -> .", i))
	}
	s, _ := watched(testkit.Root(t, tree(classDir, many...)))
	_, err := s.Read(t.Context())
	require.EqualError(t, err, classDir+" holds 1025 devices, and the limit is 1024")

	s, _ = watched(testkit.Root(t, tree(classDir+"/mlx5_0/ports", many...), plain("mlx5_1")))
	report := read(t, s)
	assert.Len(t, report.Ports, 1)
	assert.Equal(t, []source.Problem{{Subject: "mlx5_0", Cause: classDir + "/mlx5_0 has 1025 ports, and the limit is 1024"}}, report.Problems)
}

func FuzzPortFiles(f *testing.F) {
	for _, seed := range []string{"2.5 Gb/sec (1X SDR)", "Inf Gb/sec", "4: ACTIVE", "7: Phy Test", "N/A (no PMA)", "18446744073709551615", "255"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rate, known := parseRate(text).Get(); known {
			assert.True(t, rate > 0 && rate <= 125e12, rate)
		}
		assert.Regexp(t, `^[a-z_]*$`, parseState(text, linkStates)+parseState(text, physicalStates))
		if count, err := parseCount(text); err == nil {
			assert.GreaterOrEqual(t, count, int64(0))
			assert.Contains(t, text, fmt.Sprint(count))
		}
	})
}
