#define _GNU_SOURCE
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char scenario_path[PATH_MAX + 16], log_path[PATH_MAX + 16], wedge_path[PATH_MAX + 16];

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t table_changed = PTHREAD_COND_INITIALIZER;
static row *table;
static size_t rows;
// The loaded file stays open, so that no later one can have its inode.
static FILE *loaded;
static ino_t loaded_inode;

// Every call passes through a lock of its process and then one of all processes,
// as in the real library and driver. The second is freed when its holder exits.
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static int driver_lock;
static unsigned seed;
static bool attached[MAX_GPUS];

__attribute__((constructor)) static void locate(void) {
  Dl_info self;
  char dir[PATH_MAX];
  if (!dladdr((void *)locate, &self) || !realpath(self.dli_fname, dir)) abort();
  *strrchr(dir, '/') = 0;
  snprintf(scenario_path, sizeof scenario_path, "%s/scenario", dir);
  snprintf(log_path, sizeof log_path, "%s/calls", dir);
  snprintf(wedge_path, sizeof wedge_path, "%s/wedged", dir);
  if ((driver_lock = open(dir, O_RDONLY | O_CLOEXEC)) < 0) abort();
  seed = getpid();
}

static int compare(const void *left, const void *right) {
  const row *l = left, *r = right;
  if (l->device != r->device) return l->device < r->device ? -1 : 1;
  if (l->a != r->a) return l->a < r->a ? -1 : 1;
  if (l->b != r->b) return l->b < r->b ? -1 : 1;
  return strcmp(l->name, r->name);
}

static void load(FILE *file) {
  char line[512];
  size_t room = 0;
  for (rows = 0; fgets(line, sizeof line, file);) {
    if (rows == room && !(table = realloc(table, (room += 1024) * sizeof *table))) abort();
    row *r = memset(&table[rows], 0, sizeof *r);
    rows += sscanf(line, "%d %63s %u %u %llu %llu %127[^\n]", &r->device, r->name, &r->a, &r->b,
                   &r->value, &r->growth, r->text) >= 6;
  }
  qsort(table, rows, sizeof *table, compare);
}

// The file is replaced by a rename, so a new inode is a new scenario.
static void follow(void) {
  struct stat status;
  if (stat(scenario_path, &status)) return;
  pthread_mutex_lock(&table_lock);
  FILE *file = status.st_ino == loaded_inode ? NULL : fopen(scenario_path, "re");
  if (file) {
    if (loaded) fclose(loaded);
    fstat(fileno(file), &status);
    loaded = file, loaded_inode = status.st_ino;
    load(file);
    pthread_cond_broadcast(&table_changed);
  }
  pthread_mutex_unlock(&table_lock);
}

static const row *search(int device, const char *name, unsigned a, unsigned b) {
  row key;
  key.device = device, key.a = a, key.b = b;
  strcpy(key.name, name);
  return bsearch(&key, table, rows, sizeof *table, compare);
}

bool find(row *out, int device, const char *name, unsigned a, unsigned b) {
  pthread_mutex_lock(&table_lock);
  const row *found = search(device, name, a, b);
  if (found) *out = *found;
  if (found && found->growth) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double seconds = now.tv_sec + now.tv_nsec / 1e9 - search(LIBRARY, "epoch", 0, 0)->value / 1e3;
    if (seconds > 0) out->value += (unsigned long long)(seconds * out->growth);
  }
  pthread_mutex_unlock(&table_lock);
  return found;
}

bool await_row(row *out, int device, const char *name, unsigned a, unsigned milliseconds) {
  // Any call wakes the wait. In a test it also looks by itself, at a cost that a benchmark must not count.
  unsigned step = find(out, LIBRARY, "log", 0, 0) ? 50 : milliseconds;
  for (unsigned waited = 0; waited < milliseconds; waited += step) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + step % 1000 * 1000000L;
    until.tv_sec += step / 1000 + nanoseconds / 1000000000, until.tv_nsec = nanoseconds % 1000000000;
    pthread_mutex_lock(&table_lock);
    while (!search(device, name, a, 0) && !pthread_cond_timedwait(&table_changed, &table_lock, &until)) {
    }
    pthread_mutex_unlock(&table_lock);
    follow();
    if (find(out, device, name, a, 0)) return true;
  }
  return false;
}

static void record(int gpu, const char *call) {
  row r;
  int file = find(&r, LIBRARY, "log", 0, 0) ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  char line[128];
  if (write(file, line, snprintf(line, sizeof line, "%d %d %s\n", getpid(), gpu, call)) < 0) abort();
  close(file);
}

// Part 0 of a fault holds its return code and its acts, and part 1 its delay.
static bool find_fault(row *out, int gpu, const char *call, unsigned part) {
  return find(out, gpu, call, 0, part) || find(out, gpu, "*", 0, part) ||
         find(out, LIBRARY, call, 0, part) || find(out, LIBRARY, "*", 0, part);
}

static void pause_for(unsigned long long microseconds) {
  struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
  while (microseconds && nanosleep(&left, &left)) {
  }
}

// take_turn holds both locks for as long as the call takes. A scenario in which
// no call holds one for long is spared the system calls.
static bool take_turn(int gpu, const char *call) {
  row r;
  pthread_mutex_lock(&library_lock);
  if (!find(&r, LIBRARY, "turns", 0, 0)) return false;
  while (flock(driver_lock, LOCK_EX)) {
  }
  while (!access(wedge_path, F_OK)) pause_for(10000);
  if (find(&r, LIBRARY, "delay", 0, 0)) pause_for(r.value);
  if (!strcmp(call, "nvmlDeviceGetHandleByIndex_v2") && !attached[gpu] && find(&r, LIBRARY, "attach", 0, 0)) {
    pause_for(r.value);
    attached[gpu] = true;
  }
  return true;
}

nvmlReturn_t enter(int device, const char *call) {
  int gpu = device < MAX_GPUS ? device : (device - MAX_GPUS) / SLOTS;
  row fault, r;
  follow();
  record(gpu, call);
  // A wait for events sleeps in poll, and holds no lock.
  bool waits = !strcmp(call, "nvmlEventSetWait_v2"), in_driver = !waits && take_turn(gpu, call);
  if (!waits && find(&r, LIBRARY, "crash_one_in", 0, 0) && rand_r(&seed) % r.value == 0) abort();
  bool faulty = find_fault(&fault, gpu, call, 0);
  bool holds_driver = in_driver && faulty && strstr(fault.text, "driver");
  bool holds_library = !waits && (holds_driver || (faulty && strstr(fault.text, "lock")));
  if (in_driver && !holds_driver) flock(driver_lock, LOCK_UN);
  if (!waits && !holds_library) pthread_mutex_unlock(&library_lock);

  if (faulty && strstr(fault.text, "wedge")) close(creat(wedge_path, 0644));
  if (faulty && find_fault(&r, gpu, call, 1)) pause_for(r.value);
  if (faulty && strstr(fault.text, "abort")) abort();
  if (faulty && strstr(fault.text, "kill")) raise(SIGKILL);
  while (faulty && strstr(fault.text, "stuck")) pause();
  while (faulty && strstr(fault.text, "hang")) {
    pause_for(10000);
    follow();
    faulty = find_fault(&fault, gpu, call, 0);
  }
  if (holds_driver) flock(driver_lock, LOCK_UN);
  if (holds_library) pthread_mutex_unlock(&library_lock);
  if (faulty) return (nvmlReturn_t)fault.value;
  return gpu != LIBRARY && find(&r, gpu, "off_bus", 0, 0) ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}
