package hwaccelreceiver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
	"github.com/hwaccel-project/hwaccel/internal/testkit/demo"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakekubelet"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
	"github.com/hwaccel-project/hwaccel/internal/testkit/points"
)

func withCounters(t *testing.T, csv string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "counters.csv")
	require.NoError(t, testkit.Replace(file, []byte(csv)))
	return fmt.Sprintf("dcgm_compat: {enabled: true, only: true, counters_file: %q}", file)
}

func TestAFleetsCountersFile(t *testing.T) {
	csv := testkit.Capture(t, "awsome-distributed-training/dcgm-metrics-advanced.csv")
	node := demo.New(t)
	node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[3].ECC = &fakenvml.Errors{Corrected: 7} })
	r := start(t, node, withCounters(t, csv), nil)
	set := points.Of(r.warm())
	var rows, absent []string
	for line := range strings.Lines(csv) {
		if name, _, _ := strings.Cut(line, ","); strings.HasPrefix(name, "DCGM_") {
			rows = append(rows, name)
			if len(set.Find(strings.TrimSpace(name), "gpu", "3")) != 1 {
				absent = append(absent, strings.TrimPrefix(name, "DCGM_FI_DEV_"))
			}
		}
	}
	assert.Len(t, rows, 49)
	assert.Equal(t, []string{"RETIRED_SBE", "RETIRED_DBE", "RETIRED_PENDING", "NVLINK_CRC_DATA_ERROR_COUNT_TOTAL"}, absent, "an H100 has none of these")
	for metric, want := range map[string]float64{
		"DEV_POWER_VIOLATION": 4e9, "DEV_LOW_UTIL_VIOLATION": 4e9, "DEV_ECC_SBE_VOL_TOTAL": 7, "DEV_ECC_SBE_AGG_TOTAL": 23, "DEV_DEC_UTIL": 13,
		"PROF_SM_ACTIVE": 0.83, "PROF_SM_OCCUPANCY": 0.33, "PROF_PIPE_FP16_ACTIVE": 0.23, "PROF_PCIE_RX_BYTES": 2003 << 20,
	} {
		assert.Equal(t, want, set.Value(t, "DCGM_FI_"+metric, "gpu", "3"), metric)
	}
	assert.Zero(t, r.log.FilterFieldKey("fields").Len())
}

func TestCountersFileChoosesFieldsTypesAndLabels(t *testing.T) {
	node := demo.New(t)
	node.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[3].Retired, s.GPUs[3].ThrottleMask = &fakenvml.Repairs{Corrected: 2, Pending: true}, 0x4
		s.GPUs[3].Fields[45] = 9
	})
	r := start(t, node, withCounters(t, "\ufeff# comment\r\n"+`
  DCGM_FI_DEV_FB_TOTAL , Counter, Memory, in "MiB"
DCGM_FI_DEV_BOARD_POWER_LIMIT_MIN_WATTS, gauge,
DCGM_FI_DEV_FB_USED_PERCENT, gauge, used
dcgm_fi_dev_slowdown_temp, gauge, limit
DCGM_FI_DEV_RETIRED_SBE, counter, pages
DCGM_FI_DEV_RETIRED_PENDING, counter, pages
DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL, counter, errors
DCGM_FI_DEV_CLOCK_THROTTLE_REASONS, gauge, mask
DCGM_FI_DEV_PERSISTENCE_MODE, gauge, mode
DCGM_FI_DEV_SERIAL, label, serial
DCGM_FI_DEV_BRAND, label, brand
DCGM_FI_NVML_VERSION, label, version
DCGM_FI_DEV_ECC_CURRENT, label, mode
DCGM_FI_DEV_NVSWITCH_TEMPERATURE_CURRENT, gauge, not from NVML
DCGM_FI_DEV_NAME, gauge, a text is no sample
`), nil)
	r.next()
	raw := r.raw()
	set := points.Of(raw)
	for metric, want := range map[string]float64{
		"FB_TOTAL": 81559, "BOARD_POWER_LIMIT_MIN_WATTS": 175, "FB_USED_PERCENT": 64512.0 / (81559 - 479), "SLOWDOWN_TEMP": 89, "RETIRED_SBE": 2,
		"RETIRED_PENDING": 1, "NVLINK_CRC_DATA_ERROR_COUNT_TOTAL": 9, "CLOCK_THROTTLE_REASONS": 4, "PERSISTENCE_MODE": 1,
	} {
		assert.Equal(t, want, set.Value(t, "DCGM_FI_DEV_"+metric, "gpu", "3", "DCGM_FI_DEV_SERIAL", "1650000000003",
			"DCGM_FI_DEV_BRAND", "NVIDIA", "DCGM_FI_DEV_ECC_CURRENT", "1", "DCGM_FI_DRIVER_VERSION", ""), metric)
	}
	assert.Regexp(t, `^13\.\d`, set.One(t, "DCGM_FI_DEV_FB_TOTAL", "gpu", "3").Attribute("DCGM_FI_NVML_VERSION"))
	metrics := raw.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics()
	assert.Equal(t, 9, metrics.Len())
	assert.True(t, metrics.At(0).Sum().IsMonotonic())
	assert.Equal(t, `Memory, in "MiB"`, metrics.At(0).Description())
	named := r.log.FilterFieldKey("fields").All()
	require.Len(t, named, 1)
	assert.Equal(t, "[DCGM_FI_DEV_NVSWITCH_TEMPERATURE_CURRENT DCGM_FI_DEV_NAME]", fmt.Sprint(named[0].ContextMap()["fields"]))
}

func TestMalformedCountersFileIsRefused(t *testing.T) {
	for csv, want := range map[string]string{
		"# one\nDCGM_FI_DEV_GPU_TEMP, gauge\n":     `line 2: "DCGM_FI_DEV_GPU_TEMP, gauge" is not a DCGM field, a type and a help text`,
		"DCGM_FI_DEV_GPU_TEMP; gauge; a, b, c":     "line 1: ",
		"\r\n\r\nDCGM_FI_DEV_GPU_TEMP, meter, x":   `line 3: "meter" is not gauge, counter or label`,
		"# nothing":                                "it names no field",
		strings.Repeat("not, a, field\n", 100_000): "more than the limit of 2048 rows",
	} {
		_, err := load(t, withCounters(t, csv))
		require.ErrorContains(t, err, "counters_file: ")
		require.ErrorContains(t, err, want)
	}
}

func TestExportersOwnFields(t *testing.T) {
	node := demo.New(t)
	r := start(t, node, "health: {raise_after: 0s}\n"+withCounters(t,
		"DCGM_EXP_XID_ERRORS_COUNT,gauge,x\nDCGM_EXP_GPU_HEALTH_STATUS,gauge,x\nDCGM_EXP_CLOCK_EVENTS_COUNT,gauge,x"), nil)
	r.next()
	node.Change(t, func(s *fakenvml.Scenario) {
		s.GPUs[2].Remapped.Pending, s.GPUs[1].ThrottleMask = true, 0x4
		s.GPUs[4].Links[5].Recoveries++
	})
	const xid = "4,%d,1000,-;NVRM: Xid (PCI:0000:4c:00): 31, MMU Fault\n"
	testkit.Write(t, node.Root, "-- dev/kmsg --\n"+fmt.Sprintf(xid+xid, 1, 2))
	r.next()
	set := r.next()
	assert.Equal(t, 2.0, set.Value(t, "DCGM_EXP_XID_ERRORS_COUNT", "gpu", "2", "xid", "31", "window_size_in_ms", "300000"))
	assert.Zero(t, set.Value(t, "DCGM_EXP_XID_ERRORS_COUNT", "gpu", "1", "xid", ""))
	assert.Equal(t, 2.0, set.Value(t, "DCGM_EXP_CLOCK_EVENTS_COUNT", "gpu", "1", "clock_event", "power_cap"))
	assert.Equal(t, 20.0, set.Value(t, "DCGM_EXP_GPU_HEALTH_STATUS", "gpu", "2", "health_watch", "MEM", "health_error_code", "DCGM_FR_PENDING_ROW_REMAP"))
	assert.Zero(t, set.Value(t, "DCGM_EXP_GPU_HEALTH_STATUS", "gpu", "2", "health_watch", "PCIE", "health_error_code", "DCGM_FR_OK"))
	assert.NotZero(t, set.Value(t, "DCGM_EXP_GPU_HEALTH_STATUS", "gpu", "4", "health_watch", "NVLINK"))
	assert.Zero(t, set.Value(t, "DCGM_EXP_GPU_HEALTH_STATUS", "gpu", "4", "health_watch", "ALL"))
}

func TestHealthStatusHasDCGMsCodes(t *testing.T) {
	node := demo.New(t)
	r := start(t, node, "health: {raise_after: 0s}\n"+withCounters(t, "DCGM_EXP_GPU_HEALTH_STATUS,gauge,x"), nil)
	node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[0].Recovery, s.GPUs[1].Recovery, s.GPUs[5].Recovery = 1, 2, 4 })
	testkit.Write(t, node.Root, "-- dev/kmsg --\n4,1,1000,-;NVRM: Xid (PCI:0000:4c:00): 119, Timeout\n4,2,1000,-;NVRM: Xid (PCI:0000:9b:00): 95, Uncontained\n")
	r.next()
	set := r.next()
	for gpu, want := range map[string][2]string{
		"0": {"DRIVER", "GPU_RECOVERY_RESET"}, "1": {"DRIVER", "GPU_RECOVERY_REBOOT"}, "5": {"DRIVER", "GPU_RECOVERY_DRAIN_RESET"},
		"2": {"ALL", "XID_ERROR"}, "4": {"ALL", "UNCONTAINED_ERROR"}, "6": {"DRIVER", "OK"},
	} {
		assert.Equal(t, "DCGM_FR_"+want[1], set.One(t, "DCGM_EXP_GPU_HEALTH_STATUS", "gpu", gpu, "health_watch", want[0]).Attribute("health_error_code"), gpu)
	}

	node = demo.New(t)
	node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[3].Lifetime = &fakenvml.Lifetime{Unrepairable: true} })
	r = start(t, node, withCounters(t, "DCGM_EXP_GPU_HEALTH_STATUS,gauge,x"), nil)
	set = points.Of(r.warm())
	assert.Equal(t, 20.0, set.Value(t, "DCGM_EXP_GPU_HEALTH_STATUS", "gpu", "3", "health_watch", "MEM", "health_error_code", "DCGM_FR_FAULTY_MEMORY"))
}

func TestClockEventTimersGoByTheDriversNumbers(t *testing.T) {
	for driver, want := range map[string][]float64{"570.172.08": nil, "575.57.08": {252}, "580.65.06": {252}, "580.82.07": {3e9}} {
		node := demo.New(t)
		node.Change(t, func(s *fakenvml.Scenario) {
			s.Driver, s.GPUs[0].Fields[252], s.GPUs[0].Throttled.HWThermal = driver, 252, 3*time.Second
		})
		set := start(t, node, withCounters(t, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS,counter,x\nDCGM_FI_DEV_GPU_TEMP,gauge,x"), nil).next()
		assert.ElementsMatch(t, want, set.Find("DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS", "gpu", "0").Values(), driver)
	}
}

func TestFieldsInBaseUnits(t *testing.T) {
	want := map[string]float64{
		"SM_CLOCK_HERTZ": 1935e6, "SM_MAX_CLOCK_HERTZ": 1980e6, "GPU_POWER_THROTTLE_SECONDS_TOTAL": 4, "GPU_UTIL_RATIO": 0.93, "GPU_UTIL": 93,
		"FB_CAPACITY_BYTES": 81559 << 20, "GPU_ENERGY_JOULES_TOTAL": 4e6, "NVLINK_THROUGHPUT_L17_BYTES_PER_SECOND": 0,
	}
	var csv strings.Builder
	for name := range want {
		csv.WriteString("DCGM_FI_DEV_" + name + ",gauge,x\n")
	}
	set := points.Of(start(t, demo.New(t), withCounters(t, csv.String()), nil).warm())
	for name, value := range want {
		assert.Equal(t, value, set.Value(t, "DCGM_FI_DEV_"+name, "gpu", "3"), name)
	}
}

func TestLabelsAreThoseOfARealExporter(t *testing.T) {
	dump := testkit.Capture(t, "aicr/dcgm-exporter-h100x8.prom")
	_, set := nodeWithPods(t, "dcgm_compat: {enabled: true}")
	samples := regexp.MustCompile(`(?m)^(\w+)\{gpu="0",(.*)\}`).FindAllStringSubmatch(dump, -1)
	require.Len(t, samples, 4)
	shape := func(value string) string { return regexp.MustCompile(`[0-9a-fA-F]`).ReplaceAllString(value, "0") }
	for _, sample := range samples {
		ours := set.One(t, sample[1], "gpu", "0")
		for _, label := range regexp.MustCompile(`(\w+)="([^"]*)"`).FindAllStringSubmatch(sample[2], -1) {
			key, theirs := label[1], label[2]
			assert.Equal(t, theirs == "", ours.Attribute(key) == "", key)
			if slices.Contains([]string{"UUID", "pci_bus_id", "device", "modelName"}, key) {
				assert.Equal(t, shape(theirs), shape(ours.Attribute(key)), key)
			}
		}
	}
}

func TestNoErrorIsNotClaimedWhereXidsCannotBeSeen(t *testing.T) {
	node := demo.New(t)
	node.Change(t, func(s *fakenvml.Scenario) {
		s.Faults = fakenvml.Faults{"nvmlDeviceRegisterEvents": {Return: fakenvml.NoPermission}}
	})
	r := start(t, node, "dcgm_compat: {enabled: true}\ndisabled_sources: [kmsg]", nil)
	assert.Empty(t, r.next().Find("DCGM_FI_DEV_XID_ERRORS"))
	assert.Equal(t, 1, r.log.FilterMessageSnippet("Xid errors cannot be seen").Len())
	assert.Len(t, start(t, node, "dcgm_compat: {enabled: true}", nil).next().Find("DCGM_FI_DEV_XID_ERRORS"), 8, "the kernel log shows them")
}

func TestSharedOwnersAndEngineActivity(t *testing.T) {
	_, set := nodeWithPods(t, "dcgm_compat: {enabled: true, shared_owners: true}")
	assert.Equal(t, []string{"left", "right"}, set.Find("DCGM_FI_DEV_POWER_USAGE", "gpu", "1").Each("pod"))

	node := demo.New(t)
	node.Change(t, func(s *fakenvml.Scenario) { s.GPUs[1].GPM = nil })
	for setting, want := range map[bool][]float64{false: nil, true: {0.91}} {
		set = points.Of(start(t, node, fmt.Sprintf("dcgm_compat: {enabled: true, engine_active_from_utilization: %t}", setting), nil).warm())
		assert.ElementsMatch(t, want, set.Find("DCGM_FI_PROF_GR_ENGINE_ACTIVE", "gpu", "1").Values())
		assert.Equal(t, 0.88, set.Value(t, "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "gpu", "0"))
	}
}

func TestPodLabelsAndUID(t *testing.T) {
	for _, up := range []bool{true, false} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1); !up || r.URL.Query().Get("fieldSelector") != "spec.nodeName=node-7" {
				http.Error(w, "down", http.StatusServiceUnavailable)
				return
			}
			fmt.Fprint(w, `{"items":[{"metadata":{"namespace":"ml","name":"trainer","uid":"u-1","labels":{"app.kubernetes.io/name":"llm","gpu":"7","job":"x","node":"x","hostname":"x"}}}]}`)
		}))
		defer server.Close()
		home := testkit.Root(t, "-- config --\n"+
			`{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":"`+server.URL+`"}}]}`)
		node := demo.New(t)
		kubelet := fakekubelet.New(t, fakekubelet.Pod("ml", "trainer", "main", "nvidia.com/gpu", node.Scenario.GPUs[0].UUID))
		r := start(t, node, fmt.Sprintf("workloads: {kubelet_socket: %q}\ndcgm_compat: {enabled: true, pod_labels: true, pod_uid: true, hostname_label: Hostname}", kubelet.Socket), nil)
		t.Setenv("KUBECONFIG", filepath.Join(home, "config"))
		t.Setenv("K8S_NODE_NAME", "node-7")
		r.next()
		point := r.next().One(t, "DCGM_FI_DEV_GPU_TEMP", "gpu", "0", "pod", "trainer", "job", "", "node", "", "hostname", "")
		assert.Equal(t, map[bool]string{true: "u-1 llm", false: " "}[up], point.Attribute("pod_uid")+" "+point.Attribute("app_kubernetes_io_name"))
		assert.EqualValues(t, 1, requests.Load())
	}
}

func TestPodLabelsNeedTheKubelet(t *testing.T) {
	for _, key := range []string{"pod_labels", "pod_uid"} {
		_, err := load(t, "dcgm_compat: {enabled: true, "+key+": true}")
		require.ErrorContains(t, err, "need workloads.kubelet_socket")
	}
}
