// A stand-in for libnvidia-ml.so.1. It is compiled against NVIDIA's header, so
// its signatures and structs are the real ones, and answers from a scenario.
// What the scenario has no row for is not supported.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

static atomic_bool initialized;
static char handles[MAX_GPUS + MAX_GPUS * SLOTS];

#define INDEX(device) ((int)((char *)(device).handle - handles))
#define HANDLE(index) ((nvmlDevice_t){(void *)&handles[index]})
#define TRY(call) do { nvmlReturn_t ret = (call); if (ret) return ret; } while (0)
// ENTER begins a call, and declares the device d and the scratch row r.
#define ENTER(device) \
  int d = (device); row r; (void)r; TRY(enter(d, __func__)); \
  if (!initialized) return NVML_ERROR_UNINITIALIZED
#define NEED(name, a, b) if (!find(&r, d, name, a, b)) return NVML_ERROR_NOT_SUPPORTED
#define GET(out, name, a) do { NEED(name, a, 0); (out) = r.value; } while (0)
#define VERSION(got, want) if ((got) != (want)) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH

#define NUMBER(function, type, name) \
  nvmlReturn_t function(nvmlDevice_t h, type *out) { ENTER(INDEX(h)); GET(*out, name, 0); return NVML_SUCCESS; }
#define NUMBER_AT(function, selector, type, name) \
  nvmlReturn_t function(nvmlDevice_t h, selector at, type *out) { ENTER(INDEX(h)); GET(*out, name, at); return NVML_SUCCESS; }
#define PAIR(function, type, name) \
  nvmlReturn_t function(nvmlDevice_t h, type *first, type *second) { \
    ENTER(INDEX(h)); GET(*first, name, 0); GET(*second, name, 1); return NVML_SUCCESS; }
#define TEXT(function, name) \
  nvmlReturn_t function(nvmlDevice_t h, char *out, unsigned size) { ENTER(INDEX(h)); return text(d, name, out, size); }

static nvmlReturn_t text(int d, const char *name, char *out, unsigned size) {
  row r;
  NEED(name, 0, 0);
  return (unsigned)snprintf(out, size, "%s", r.text) < size ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

// The library.

static char own_version[NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE];

// A library keeps the version that it was loaded with, whatever is installed later.
static bool matches_driver(void) {
  row r;
  if (!*own_version) text(LIBRARY, "library", own_version, sizeof own_version);
  return find(&r, LIBRARY, "driver", 0, 0) && !strcmp(r.text, own_version);
}

// A GPU that is off the bus when NVML starts is left out, and those after it are renumbered.
static int unlisted[MAX_GPUS];
static unsigned unlisted_count;

static nvmlReturn_t start(const char *call) {
  row count, r;
  TRY(enter(LIBRARY, call));
  if (!matches_driver()) return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
  unlisted_count = 0;
  for (int gpu = 0; find(&count, LIBRARY, "count", 0, 0) && gpu < (int)count.value; gpu++)
    if (find(&r, gpu, "off_bus", 0, 0)) unlisted[unlisted_count++] = gpu;
  initialized = true;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) { return start(__func__); }
nvmlReturn_t nvmlInitWithFlags(unsigned flags) { return flags == NVML_INIT_FLAG_NO_ATTACH ? start(__func__) : NVML_ERROR_INVALID_ARGUMENT; }
nvmlReturn_t nvmlShutdown(void) { ENTER(LIBRARY); initialized = false; return NVML_SUCCESS; }
const char *nvmlErrorString(nvmlReturn_t code) { return code ? "Simulated Error" : "Success"; }
nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size) { ENTER(LIBRARY); return text(d, "driver", out, size); }

nvmlReturn_t nvmlSystemGetNVMLVersion(char *out, unsigned size) {
  TRY(enter(LIBRARY, __func__));
  snprintf(out, size, "13.%s", own_version);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
  ENTER(LIBRARY);
  if (!matches_driver()) return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
  GET(*count, "count", 0);
  *count -= unlisted_count;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *out) {
  for (unsigned i = 0; i < unlisted_count; i++) index += (int)index >= unlisted[i];
  if (index >= MAX_GPUS) return NVML_ERROR_INVALID_ARGUMENT;
  ENTER((int)index);
  if (!find(&r, d, "Name", 0, 0)) return NVML_ERROR_INVALID_ARGUMENT;
  *out = HANDLE(d);
  return NVML_SUCCESS;
}

// A plain getter answers from the rows that have its name, without nvmlDeviceGet.
// Package fakenvml writes a line of these macros for each, from the header.
#include "getters.inc"

nvmlReturn_t nvmlDeviceGetInforomVersion(nvmlDevice_t h, nvmlInforomObject_t object, char *out, unsigned size) {
  ENTER(INDEX(h));
  return object == NVML_INFOROM_OEM ? text(d, "InforomVersion", out, size) : NVML_ERROR_NOT_SUPPORTED;
}

// Getters that fill a struct.

static nvmlReturn_t pci(int d, const char *name, unsigned at, nvmlPciInfo_t *out) {
  row r;
  NEED(name, at, 0);
  memset(out, 0, sizeof *out);
  sscanf(r.text, "%x:%x:%x", &out->domain, &out->bus, &out->device);
  snprintf(out->busId, sizeof out->busId, NVML_DEVICE_PCI_BUS_ID_FMT, NVML_DEVICE_PCI_BUS_ID_FMT_ARGS(out));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t h, nvmlPciInfo_t *out) { ENTER(INDEX(h)); return pci(d, "address", 0, out); }

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t h, unsigned link, nvmlPciInfo_t *out) {
  ENTER(INDEX(h));
  return pci(d, "NvLinkRemoteDeviceType", link, out);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t h, nvmlUtilization_t *out) {
  ENTER(INDEX(h));
  GET(out->gpu, "utilization", 0);
  GET(out->memory, "utilization", 1);
  return NVML_SUCCESS;
}

// A row's value is the time of a sample, and its text the load.
nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t h, nvmlSamplingType_t type, unsigned long long since, nvmlValueType_t *value_type,
                                  unsigned *count, nvmlSample_t *out) {
  ENTER(INDEX(h));
  if (type != NVML_GPU_UTILIZATION_SAMPLES) return NVML_ERROR_NOT_SUPPORTED;
  NEED("sample_room", 0, 0);
  if (!out) return *count = r.value, NVML_SUCCESS;
  unsigned room = *count;
  *count = 0, *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
  for (unsigned i = 0; *count < room && find(&r, d, "sample", i, 0); i++) {
    if (r.value <= since) continue;
    nvmlSample_t *sample = memset(&out[(*count)++], 0xa5, sizeof *out); // what a narrow value leaves is junk
    sample->timeStamp = r.value, sample->sampleValue.uiVal = strtoul(r.text, NULL, 10);
  }
  return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

static nvmlReturn_t memory(int d, nvmlMemory_v2_t *out) {
  row r;
  if (find(&r, d, "memory_denied", 0, 0)) return NVML_ERROR_NO_PERMISSION;
  GET(out->total, "memory", 0);
  GET(out->reserved, "memory", 1);
  GET(out->used, "memory", 2);
  out->free = out->total - out->reserved - out->used;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t h, nvmlMemory_v2_t *out) {
  ENTER(INDEX(h));
  VERSION(out->version, nvmlMemory_v2);
  return memory(d, out);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t h, nvmlMemory_t *out) {
  ENTER(INDEX(h));
  nvmlMemory_v2_t m;
  TRY(memory(d, &m));
  *out = (nvmlMemory_t){.total = m.total, .free = m.free, .used = m.used + m.reserved};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t h, nvmlTemperature_t *out) {
  ENTER(INDEX(h));
  VERSION(out->version, nvmlTemperature_v1);
  GET(out->temperature, "Temperature", out->sensorType);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t h, nvmlMarginTemperature_t *out) {
  ENTER(INDEX(h));
  VERSION(out->version, nvmlMarginTemperature_v1);
  GET(out->marginTemperature, "margin", 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t h, nvmlGpuFabricInfo_t *out) {
  ENTER(INDEX(h));
  GET(out->state, "fabric", 0);
  GET(out->status, "fabric", 1);
  GET(out->clusterUuid[15], "cluster", 0);
  GET(out->cliqueId, "cluster", 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t h, nvmlGpuFabricInfoV_t *out) {
  ENTER(INDEX(h));
  if (out->version == nvmlGpuFabricInfo_v3 && find(&r, d, "fabric", 3, 0)) out->healthSummary = r.value;
  else VERSION(out->version, nvmlGpuFabricInfo_v2);
  GET(out->state, "fabric", 0);
  GET(out->status, "fabric", 1);
  GET(out->healthMask, "fabric", 2);
  GET(out->clusterUuid[15], "cluster", 0);
  GET(out->cliqueId, "cluster", 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPlatformInfo(nvmlDevice_t h, nvmlPlatformInfo_t *out) {
  ENTER(INDEX(h));
  if (out->version != nvmlPlatformInfo_v1) VERSION(out->version, nvmlPlatformInfo_v2); // they differ only in names
  GET(out->slotNumber, "platform", 0);
  GET(out->trayIndex, "platform", 1);
  text(d, "chassis", (char *)out->chassisSerialNumber, sizeof out->chassisSerialNumber);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t h, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                             nvmlMemoryLocation_t location, unsigned long long *out) {
  ENTER(INDEX(h));
  if (counter != NVML_AGGREGATE_ECC || location != NVML_MEMORY_LOCATION_SRAM) return NVML_ERROR_NOT_SUPPORTED;
  GET(*out, "sram", type);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t h, nvmlEccSramErrorStatus_t *out) {
  ENTER(INDEX(h));
  VERSION(out->version, nvmlEccSramErrorStatus_v1);
  GET(out->bThresholdExceeded, "sram_threshold", 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUnrepairableMemoryFlag_v1(nvmlDevice_t h, nvmlUnrepairableMemoryStatus_v1_t *out) {
  ENTER(INDEX(h));
  GET(out->bUnrepairableMemory, "unrepairable", 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRepairStatus(nvmlDevice_t h, nvmlRepairStatus_t *out) {
  ENTER(INDEX(h));
  VERSION(out->version, nvmlRepairStatus_v1);
  GET(out->bChannelRepairPending, "unit_repairs", 0);
  GET(out->bTpcRepairPending, "unit_repairs", 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t h, nvmlGridLicensableFeatures_t *out) {
  ENTER(INDEX(h));
  out->licensableFeaturesCount = out->isGridLicenseSupported = find(&r, d, "license", 0, 0);
  if (out->isGridLicenseSupported) out->gridLicensableFeatures[0].featureState = r.value;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t h, int count, nvmlFieldValue_t *values) {
  ENTER(INDEX(h));
  bool any = false;
  for (int i = 0; i < count; i++)
    if (find(&r, d, "spoils_batch", values[i].fieldId, 0)) return NVML_ERROR_NOT_SUPPORTED;
  for (nvmlFieldValue_t *v = values; v < values + count; v++) {
    memset(&v->value, 0xa5, sizeof v->value); // what a narrow value leaves is junk
    if (find(&r, d, "field_return", v->fieldId, 0)) {
      v->nvmlReturn = r.value;
    } else if (!find(&r, d, "field", v->fieldId, v->scopeId)) {
      v->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    } else if (v->nvmlReturn = NVML_SUCCESS, !strcmp(r.text, "narrow")) {
      v->valueType = NVML_VALUE_TYPE_UNSIGNED_INT, v->value.uiVal = r.value;
    } else {
      v->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG, v->value.ullVal = r.value;
    }
    any |= v->nvmlReturn != NVML_ERROR_NOT_SUPPORTED;
  }
  return any ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED; // the header promises no more
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t h, unsigned slot, nvmlDevice_t *out) {
  ENTER(INDEX(h));
  int mig = MAX_GPUS + d * SLOTS + slot;
  if (slot >= SLOTS) return NVML_ERROR_INVALID_ARGUMENT;
  if (!find(&r, mig, "UUID", 0, 0)) return NVML_ERROR_NOT_FOUND;
  *out = HANDLE(mig);
  return NVML_SUCCESS;
}

// Processes. A row's value is the memory, and its text "pid gi ci percent".

static nvmlReturn_t processes(int d, const char *list, unsigned *count, nvmlProcessInfo_t *out) {
  row r;
  unsigned room = *count, major = 0, minor = 0;
  // These drivers have one more member, under the same name (nvidia-settings, src/nvml.h).
  sscanf(own_version, "%u.%u", &major, &minor);
  size_t size = sizeof *out + (major == 535 && minor >= 43 && minor <= 86 ? sizeof(unsigned long long) : 0);
  for (*count = 0; find(&r, d, list, *count, 0); ++*count) {
    if (*count >= room) continue;
    nvmlProcessInfo_t *p = memset((char *)out + *count * size, 0, size);
    sscanf(r.text, "%u %u %u", &p->pid, &p->gpuInstanceId, &p->computeInstanceId);
    p->usedGpuMemory = r.value;
  }
  return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

#define PROCESSES(function, list) \
  nvmlReturn_t function(nvmlDevice_t h, unsigned *count, nvmlProcessInfo_t *out) { \
    ENTER(INDEX(h)); return processes(d, list, count, out); }

PROCESSES(nvmlDeviceGetComputeRunningProcesses_v3, "compute")
PROCESSES(nvmlDeviceGetGraphicsRunningProcesses_v3, "graphics")

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t h, nvmlProcessUtilizationSample_t *out, unsigned *count,
                                             unsigned long long since) {
  ENTER(INDEX(h));
  unsigned room = out ? *count : 0;
  for (*count = 0; !out && find(&r, d, "sampled", *count, 0);) ++*count; // room for the idle ones too
  if (*count) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (unsigned i = 0; find(&r, d, "sampled", i, 0); i++) {
    nvmlProcessUtilizationSample_t sample = {.timeStamp = since + 1};
    sscanf(r.text, "%u %*u %*u %u", &sample.pid, &sample.smUtil);
    if (sample.smUtil && (*count)++ < room) out[*count - 1] = sample;
  }
  if (*count) return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
  *count = room;
  return NVML_ERROR_NOT_FOUND;
}

// Performance counters. A metric's row holds its value as text, which may be NaN.

struct nvmlGpmSample_st { int device; unsigned instance; bool taken; };

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t h, nvmlGpmSupport_t *out) {
  ENTER(INDEX(h));
  VERSION(out->version, NVML_GPM_SUPPORT_VERSION);
  out->isSupportedDevice = find(&r, d, "gpm", NVML_GPM_METRIC_SM_UTIL, 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *out) {
  ENTER(LIBRARY);
  return (out->handle = calloc(1, sizeof *out->handle)) ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) { ENTER(LIBRARY); free(sample.handle); return NVML_SUCCESS; }

static nvmlReturn_t take(int d, unsigned instance, nvmlGpmSample_t sample) {
  row r;
  NEED("gpm", NVML_GPM_METRIC_SM_UTIL, instance);
  *sample.handle = (struct nvmlGpmSample_st){d, instance, true};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t h, nvmlGpmSample_t sample) { ENTER(INDEX(h)); return take(d, 0, sample); }

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t h, unsigned instance, nvmlGpmSample_t sample) {
  ENTER(INDEX(h));
  return take(d, instance + 1, sample);
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *get) {
  struct nvmlGpmSample_st *first = get->sample1.handle, *second = get->sample2.handle;
  ENTER(second->device);
  VERSION(get->version, NVML_GPM_METRICS_GET_VERSION);
  if (first == second || !first->taken || !second->taken || first->device != d || first->instance != second->instance)
    return NVML_ERROR_INVALID_ARGUMENT;
  for (nvmlGpmMetric_t *m = get->metrics; m < get->metrics + get->numMetrics; m++) {
    bool found = find(&r, d, "gpm", m->metricId, second->instance);
    m->nvmlReturn = found ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    m->value = found ? strtod(r.text, NULL) : 0;
  }
  return NVML_SUCCESS;
}

// Events. A set serves one GPU, and misses those from before it was registered.
// A row's value is the data, and its text the type.

struct nvmlEventSet_st { int device; unsigned next; unsigned long long types; };

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *out) {
  ENTER(LIBRARY);
  return (out->handle = calloc(1, sizeof *out->handle)) ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) { ENTER(LIBRARY); free(set.handle); return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t h, unsigned long long types, nvmlEventSet_t set) {
  ENTER(INDEX(h));
  NEED("event_types", 0, 0);
  if (types & ~r.value) return NVML_ERROR_NOT_SUPPORTED;
  set.handle->types = find(&r, d, "memory_denied", 0, 0) ? 0 : types; // without mig/monitor, none comes
  for (set.handle->device = d; find(&r, d, "event", set.handle->next, 0);) set.handle->next++;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *out, unsigned milliseconds) {
  ENTER(LIBRARY);
  unsigned long long type;
  do {
    if (!await_row(&r, set.handle->device, "event", set.handle->next, milliseconds)) return NVML_ERROR_TIMEOUT;
    set.handle->next++;
    type = strtoull(r.text, NULL, 10);
  } while (!(type & set.handle->types));
  *out = (nvmlEventData_t){.device = HANDLE(r.device), .eventType = type,
                           .eventData = r.value, .gpuInstanceId = ~0u, .computeInstanceId = ~0u};
  return NVML_SUCCESS;
}
