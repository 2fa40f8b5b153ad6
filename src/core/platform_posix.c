/* core/platform.h on Linux and macOS. */
#include "core/platform.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include "core/cgroups.h"

#ifdef CLOCK_MONOTONIC_COARSE
#define ROUGH_CLOCK CLOCK_MONOTONIC_COARSE
#else
#define ROUGH_CLOCK CLOCK_MONOTONIC
#endif

enum { HUGE_PAGE_BYTES = 2 << 20 };
enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND }; /* in nanoseconds */

void *shoal_allocate_aligned(size_t alignment, size_t bytes) {
#ifdef MADV_HUGEPAGE
    const bool huge = bytes >= HUGE_PAGE_BYTES;
    alignment = huge ? SHOAL_MAX(alignment, HUGE_PAGE_BYTES) : alignment;
#endif
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (huge) /* sorting scatters over more small pages than the TLB holds */
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void shoal_free_aligned(void *memory) {
    free(memory);
}

uint64_t shoal_physical_memory(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static int cpus_to_run_on(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    const int online = (int)sysconf(_SC_NPROCESSORS_ONLN);
    return SHOAL_MAX(online, 1);
}

static int own_quota;

/* Without control groups, as on macOS, these files are absent and there is no quota. */
static void read_own_quota(void) {
    own_quota = shoal_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

int shoal_allowed_cpus(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_own_quota);
    const int cpus = cpus_to_run_on();
    return SHOAL_MIN(cpus, own_quota);
}

#ifdef __aarch64__
bool shoal_has_dot_product(void) {
#ifdef __APPLE__
    return true;
#else
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#endif
}
#endif

bool shoal_start_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
    sigset_t all, before; /* the thread inherits the mask */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void shoal_call_after_fork(void (*hook)(void)) {
    pthread_atfork(NULL, NULL, hook);
}

int64_t shoal_rough_nanoseconds(void) {
    struct timespec time;
    clock_gettime(ROUGH_CLOCK, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec / MILLISECOND * MILLISECOND;
}
