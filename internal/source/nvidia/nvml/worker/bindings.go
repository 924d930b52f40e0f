//go:build linux && cgo

package worker

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
)

// binding makes one call, and copies its out-values without looking at them.
// Captures keep those, so a new one goes after the others.
type binding func(target) libcall.Answer

// bindings are keyed by the very symbol that go-nvml calls.
var bindings = map[string]binding{
	"nvmlInit_v2":                func(t target) libcall.Answer { return values(t.library.nvml.Init()) },
	"nvmlInitWithFlags":          func(t target) libcall.Answer { return values(t.library.nvml.InitWithFlags(uint32(t.Arg))) },
	"nvmlShutdown":               func(t target) libcall.Answer { return values(t.library.nvml.Shutdown()) },
	"nvmlSystemGetDriverVersion": driverVersion,
	"nvmlSystemGetNVMLVersion":   func(t target) libcall.Answer { return textOf(t.library.nvml.SystemGetNVMLVersion()) },
	"nvmlDeviceGetCount_v2":      func(t target) libcall.Answer { return numberOf(t.library.nvml.DeviceGetCount()) },

	"nvmlDeviceGetName":         text(nvml.Device.GetName),
	"nvmlDeviceGetUUID":         text(nvml.Device.GetUUID),
	"nvmlDeviceGetVbiosVersion": text(nvml.Device.GetVbiosVersion),

	"nvmlDeviceGetApplicationsClock":        numberAt(nvml.Device.GetApplicationsClock),
	"nvmlDeviceGetDefaultApplicationsClock": numberAt(nvml.Device.GetDefaultApplicationsClock),
	"nvmlDeviceGetPersistenceMode":          number(nvml.Device.GetPersistenceMode),
	"nvmlDeviceGetSerial":                   text(nvml.Device.GetSerial),
	"nvmlDeviceGetPlatformInfo":             platformInfo,
	"nvmlDeviceGetMemoryErrorCounter": func(t target) libcall.Answer {
		return numberOf(t.device.GetMemoryErrorCounter(nvml.MemoryErrorType(t.Arg), nvml.AGGREGATE_ECC, nvml.MEMORY_LOCATION_SRAM))
	},
	"nvmlDeviceGetSramEccErrorStatus": func(t target) libcall.Answer {
		status, ret := t.device.GetSramEccErrorStatus()
		return numberOf(status.BThresholdExceeded, ret)
	},
	"nvmlDeviceGetUnrepairableMemoryFlag_v1": func(t target) libcall.Answer {
		status, ret := t.device.GetUnrepairableMemoryFlag_v1()
		return numberOf(status.BUnrepairableMemory, ret)
	},

	"nvmlDeviceGetRepairStatus": func(t target) libcall.Answer {
		status, ret := t.device.GetRepairStatus()
		return values(ret, uint64(status.BChannelRepairPending), uint64(status.BTpcRepairPending))
	},
	"nvmlDeviceGetVirtualizationMode": number(nvml.Device.GetVirtualizationMode),

	// Only a counters file asks for these.
	"nvmlDeviceGetBrand":                       number(nvml.Device.GetBrand),
	"nvmlDeviceGetComputeMode":                 number(nvml.Device.GetComputeMode),
	"nvmlDeviceGetInforomImageVersion":         text(nvml.Device.GetInforomImageVersion),
	"nvmlDeviceGetInforomVersion":              func(t target) libcall.Answer { return textOf(t.device.GetInforomVersion(nvml.InforomObject(t.Arg))) },
	"nvmlDeviceGetPowerManagementDefaultLimit": number(nvml.Device.GetPowerManagementDefaultLimit),
	"nvmlDeviceGetPowerManagementLimit":        number(nvml.Device.GetPowerManagementLimit),

	"nvmlDeviceGetComputeInstanceId":            number(nvml.Device.GetComputeInstanceId),
	"nvmlDeviceGetCurrPcieLinkGeneration":       number(nvml.Device.GetCurrPcieLinkGeneration),
	"nvmlDeviceGetCurrPcieLinkWidth":            number(nvml.Device.GetCurrPcieLinkWidth),
	"nvmlDeviceGetCurrentClocksEventReasons":    number(nvml.Device.GetCurrentClocksEventReasons),
	"nvmlDeviceGetCurrentClocksThrottleReasons": number(nvml.Device.GetCurrentClocksThrottleReasons),
	"nvmlDeviceGetEnforcedPowerLimit":           number(nvml.Device.GetEnforcedPowerLimit),
	"nvmlDeviceGetFanSpeed":                     number(nvml.Device.GetFanSpeed),
	"nvmlDeviceGetGpuInstanceId":                number(nvml.Device.GetGpuInstanceId),
	"nvmlDeviceGetMaxMigDeviceCount":            number(nvml.Device.GetMaxMigDeviceCount),
	"nvmlDeviceGetMaxPcieLinkGeneration":        number(nvml.Device.GetMaxPcieLinkGeneration),
	"nvmlDeviceGetMaxPcieLinkWidth":             number(nvml.Device.GetMaxPcieLinkWidth),
	"nvmlDeviceGetMinorNumber":                  number(nvml.Device.GetMinorNumber),
	"nvmlDeviceGetNumGpuCores":                  number(nvml.Device.GetNumGpuCores),
	"nvmlDeviceGetPerformanceState":             number(nvml.Device.GetPerformanceState),
	"nvmlDeviceGetPowerUsage":                   number(nvml.Device.GetPowerUsage),
	"nvmlDeviceGetTotalEnergyConsumption":       number(nvml.Device.GetTotalEnergyConsumption),

	"nvmlDeviceGetClockInfo":              numberAt(nvml.Device.GetClockInfo),
	"nvmlDeviceGetMaxClockInfo":           numberAt(nvml.Device.GetMaxClockInfo),
	"nvmlDeviceGetNvLinkRemoteDeviceType": numberAt(nvml.Device.GetNvLinkRemoteDeviceType),
	"nvmlDeviceGetNvLinkState":            numberAt(nvml.Device.GetNvLinkState),
	"nvmlDeviceGetTemperature":            numberAt(nvml.Device.GetTemperature),
	"nvmlDeviceGetTemperatureThreshold":   numberAt(nvml.Device.GetTemperatureThreshold),

	"nvmlDeviceGetCudaComputeCapability":           pair(nvml.Device.GetCudaComputeCapability),
	"nvmlDeviceGetDecoderUtilization":              pair(nvml.Device.GetDecoderUtilization),
	"nvmlDeviceGetEncoderUtilization":              pair(nvml.Device.GetEncoderUtilization),
	"nvmlDeviceGetMigMode":                         pair(nvml.Device.GetMigMode),
	"nvmlDeviceGetPowerManagementLimitConstraints": pair(nvml.Device.GetPowerManagementLimitConstraints),

	"nvmlDeviceGetPciInfo_v3":             func(t target) libcall.Answer { return pciInfo(t.device.GetPciInfo()) },
	"nvmlDeviceGetNvLinkRemotePciInfo_v2": func(t target) libcall.Answer { return pciInfo(t.device.GetNvLinkRemotePciInfo(int(t.Arg))) },
	"nvmlDeviceGetUtilizationRates": func(t target) libcall.Answer {
		rates, ret := t.device.GetUtilizationRates()
		return values(ret, uint64(rates.Gpu), uint64(rates.Memory))
	},
	"nvmlDeviceGetMemoryInfo": func(t target) libcall.Answer {
		m, ret := t.device.GetMemoryInfo()
		return values(ret, m.Total, m.Free, m.Used)
	},
	"nvmlDeviceGetMemoryInfo_v2": func(t target) libcall.Answer {
		m, ret := t.device.GetMemoryInfo_v2()
		return values(ret, m.Total, m.Reserved, m.Free, m.Used)
	},
	"nvmlDeviceGetTemperatureV": func(t target) libcall.Answer {
		reading, ret := t.device.GetTemperatureV().V1()
		return numberOf(reading.Temperature, ret)
	},
	"nvmlDeviceGetMarginTemperature": func(t target) libcall.Answer {
		margin, ret := t.device.GetMarginTemperature()
		return numberOf(margin.MarginTemperature, ret)
	},
	"nvmlDeviceGetGpuFabricInfo": func(t target) libcall.Answer {
		info, ret := t.device.GetGpuFabricInfo()
		return inCluster(info.ClusterUuid, values(ret, uint64(info.State), uint64(info.Status), 0, 0, uint64(info.CliqueId)))
	},
	"nvmlDeviceGetGpuFabricInfoV":            fabricInfo,
	"nvmlDeviceGetGridLicensableFeatures_v4": licensableFeatures,
	"nvmlDeviceGetFieldValues":               fieldValues,
	"nvmlDeviceGetSamples":                   bufferedSamples,

	"nvmlDeviceGetComputeRunningProcesses_v3":  processes(nvml.Device.GetComputeRunningProcesses),
	"nvmlDeviceGetGraphicsRunningProcesses_v3": processes(nvml.Device.GetGraphicsRunningProcesses),
	"nvmlDeviceGetProcessUtilization":          processUtilization,

	"nvmlDeviceGetHandleByIndex_v2": func(t target) libcall.Answer {
		device, ret := t.library.nvml.DeviceGetHandleByIndex(t.Device)
		if ret == nvml.SUCCESS {
			t.library.setDevice(t.gpu, device)
		}
		return values(ret)
	},
	"nvmlDeviceGetMigDeviceHandleByIndex": func(t target) libcall.Answer {
		device, ret := t.device.GetMigDeviceHandleByIndex(int(t.Arg))
		t.gpu.partitions[int(t.Arg)+1] = device
		return values(ret)
	},

	"nvmlGpmQueryDeviceSupport": func(t target) libcall.Answer {
		support, ret := t.device.GpmQueryDeviceSupport()
		return numberOf(support.IsSupportedDevice, ret)
	},
	"nvmlGpmSampleAlloc": func(t target) libcall.Answer {
		sample, ret := t.library.nvml.GpmSampleAlloc()
		t.gpu.samples[[2]uint64{t.Arg, t.Cursor}] = sample
		return values(ret)
	},
	"nvmlGpmSampleFree":   func(t target) libcall.Answer { return values(t.sample(t.Cursor).Free()) },
	"nvmlGpmSampleGet":    func(t target) libcall.Answer { return values(t.sample(t.Cursor).Get(t.device)) },
	"nvmlGpmMigSampleGet": func(t target) libcall.Answer { return values(t.sample(t.Cursor).MigGet(t.device, int(t.Arg)-1)) },
	"nvmlGpmMetricsGet":   gpmMetrics,

	"nvmlEventSetCreate": func(t target) libcall.Answer {
		var ret nvml.Return
		t.gpu.events, ret = t.library.nvml.EventSetCreate()
		return values(ret)
	},
	"nvmlDeviceRegisterEvents": func(t target) libcall.Answer { return values(t.device.RegisterEvents(t.Arg, t.gpu.events)) },
	"nvmlEventSetFree":         func(t target) libcall.Answer { return values(t.gpu.events.Free()) },
	"nvmlEventSetWait_v2": func(t target) libcall.Answer {
		event, ret := t.gpu.events.Wait(uint32(t.Arg))
		return values(ret, uint64(t.library.indexOf(event.Device)), event.EventType, event.EventData)
	},
}

type integer interface {
	~int | ~int32 | ~uint32 | ~uint64
}

func values(ret nvml.Return, values ...uint64) libcall.Answer {
	return libcall.Answer{Return: int(ret), Values: values}
}

func textOf(text string, ret nvml.Return) libcall.Answer {
	return libcall.Answer{Return: int(ret), Text: text}
}

func numberOf[T integer](value T, ret nvml.Return) libcall.Answer { return values(ret, uint64(value)) }

func text(get func(nvml.Device) (string, nvml.Return)) binding {
	return func(t target) libcall.Answer { return textOf(get(t.device)) }
}

func number[T integer](get func(nvml.Device) (T, nvml.Return)) binding {
	return func(t target) libcall.Answer { return numberOf(get(t.device)) }
}

func numberAt[A, T integer](get func(nvml.Device, A) (T, nvml.Return)) binding {
	return func(t target) libcall.Answer { return numberOf(get(t.device, A(t.Arg))) }
}

func pair[T integer](get func(nvml.Device) (T, T, nvml.Return)) binding {
	return func(t target) libcall.Answer {
		first, second, ret := get(t.device)
		return values(ret, uint64(first), uint64(second))
	}
}

func pciInfo(info nvml.PciInfo, ret nvml.Return) libcall.Answer {
	var id []byte
	for _, c := range info.BusId {
		if c == 0 {
			break
		}
		id = append(id, byte(c))
	}
	answer := values(ret, uint64(info.Domain), uint64(info.Bus), uint64(info.Device))
	answer.Text = string(id)
	return answer
}

// fabricInfo takes the struct's version as its argument. A member that a version lacks is 0.
func fabricInfo(t target) libcall.Answer {
	if t.Arg == 2 {
		info, ret := t.device.GetGpuFabricInfoV().V2()
		return inCluster(info.ClusterUuid, values(ret, uint64(info.State), uint64(info.Status), uint64(info.HealthMask), 0, uint64(info.CliqueId)))
	}
	info, ret := t.device.GetGpuFabricInfoV().V3()
	return inCluster(info.ClusterUuid, values(ret, uint64(info.State), uint64(info.Status), uint64(info.HealthMask), uint64(info.HealthSummary), uint64(info.CliqueId)))
}

// inCluster gives an answer a cluster's UUID as its text, unless that is all zeros.
func inCluster(id [16]uint8, answer libcall.Answer) libcall.Answer {
	if id != [16]uint8{} {
		answer.Text = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	return answer
}

// platformInfo has the chassis's serial number as its text, as NCCL prints it (src/init.cc).
func platformInfo(t target) libcall.Answer {
	info, ret := t.device.GetPlatformInfo()
	answer := values(ret, uint64(info.SlotNumber), uint64(info.TrayIndex))
	answer.Text, _, _ = strings.Cut(string(info.ChassisSerialNumber[:]), "\x00")
	return answer
}

// licensableFeatures gives whether licensing is supported, and then each feature's state.
func licensableFeatures(t target) libcall.Answer {
	l, ret := t.device.GetGridLicensableFeatures()
	answer := numberOf(l.IsGridLicenseSupported, ret)
	for _, feature := range l.GridLicensableFeatures[:min(int(l.LicensableFeaturesCount), len(l.GridLicensableFeatures))] {
		answer.Values = append(answer.Values, uint64(feature.FeatureState))
	}
	return answer
}

func fieldValues(t target) libcall.Answer {
	batch := t.gpu.batch[:0]
	for _, f := range t.Fields {
		batch = append(batch, nvml.FieldValue{FieldId: f.ID, ScopeId: f.Scope, NvmlReturn: uint32(nvml.ERROR_UNKNOWN)})
	}
	t.gpu.batch = batch
	ret := t.device.GetFieldValues(batch)
	for i := range batch {
		f, v := &t.Fields[i], &batch[i]
		f.Return = int(v.NvmlReturn)
		if f.Return == int(nvml.SUCCESS) {
			f.Type, f.Bits = v.ValueType, binary.LittleEndian.Uint64(v.Value[:])
		}
	}
	return libcall.Answer{Return: int(ret), Fields: t.Fields}
}

// bufferedSamples gives the time, the type and the bytes of each sample that is newer than the cursor.
func bufferedSamples(t target) libcall.Answer {
	valueType, samples, ret := t.device.GetSamples(nvml.SamplingType(t.Arg), t.Cursor)
	answer := values(ret)
	for _, s := range samples {
		answer.Values = append(answer.Values, s.TimeStamp, uint64(valueType), binary.LittleEndian.Uint64(s.SampleValue[:]))
	}
	return answer
}

func processUtilization(t target) libcall.Answer {
	samples, ret := t.device.GetProcessUtilization(t.Cursor)
	if ret == nvml.ERROR_INSUFFICIENT_SIZE && len(samples) == 0 {
		ret = nvml.SUCCESS // go-nvml returns the code of its first call when that asked for no room
	}
	answer := values(ret)
	for _, s := range samples {
		answer.Values = append(answer.Values, uint64(s.Pid), s.TimeStamp, uint64(s.SmUtil))
	}
	return answer
}

func (t target) sample(which uint64) nvml.GpmSample { return t.gpu.samples[[2]uint64{t.Arg, which}] }

// gpmMetrics takes the newer of the two samples as its cursor.
func gpmMetrics(t target) libcall.Answer {
	request := &nvml.GpmMetricsGetType{NumMetrics: uint32(len(t.Fields)), Sample1: t.sample(1 - t.Cursor), Sample2: t.sample(t.Cursor)}
	for i, f := range t.Fields {
		request.Metrics[i] = nvml.GpmMetric{MetricId: f.ID, NvmlReturn: uint32(nvml.ERROR_UNKNOWN)}
	}
	ret := t.library.nvml.GpmMetricsGet(request)
	for i := range t.Fields {
		t.Fields[i].Return, t.Fields[i].Bits = int(request.Metrics[i].NvmlReturn), math.Float64bits(request.Metrics[i].Value)
	}
	return libcall.Answer{Return: int(ret), Fields: t.Fields}
}
