/* core/platform.h on Windows, which has neither signal masks nor forks. */
#include "core/platform.h"

#include <malloc.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

enum { MILLISECOND = 1000000 }; /* in nanoseconds */

void *shoal_allocate_aligned(size_t alignment, size_t bytes) {
    return _aligned_malloc(bytes, alignment);
}

void shoal_free_aligned(void *memory) {
    _aligned_free(memory);
}

uint64_t shoal_physical_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : UINT64_MAX;
}

/* A mask covers one group of up to 64 processors. It is empty once the process's threads are in
 * several groups. */
int shoal_allowed_cpus(void) {
    DWORD_PTR allowed = 0, present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    if (allowed != present && allowed != 0)
        return __builtin_popcountll(allowed);
    const int active = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return SHOAL_MAX(active, 1);
}

bool shoal_start_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
    return pthread_create(thread, NULL, body, argument) == 0;
}

void shoal_call_after_fork(void (*hook)(void)) {
    (void)hook;
}

int64_t shoal_rough_nanoseconds(void) {
    return (int64_t)GetTickCount64() * MILLISECOND;
}
