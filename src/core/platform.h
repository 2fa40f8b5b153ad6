/* What differs between Linux, macOS and Windows. All three have POSIX threads and clocks, which on
 * Windows come from MinGW-w64. */
#pragma once

#include <pthread.h>
#include <stddef.h>

#include "core/portable.h"

SHOAL_BEGIN_C

/* Host memory, or NULL. `alignment` is a power of two, and at least a pointer's size. Only
 * shoal_free_aligned may free it. */
void *shoal_allocate_aligned(size_t alignment, size_t bytes);
void shoal_free_aligned(void *memory);

/* The machine's memory, in bytes. */
uint64_t shoal_physical_memory(void);

/* The CPUs that the process may run on, or its quota if that is lower. At least 1. */
int shoal_allowed_cpus(void);

#ifdef __aarch64__
/* Whether the CPU has the dot product of 8-bit integers. */
bool shoal_has_dot_product(void);
#endif

/* Starts a thread that leaves signals to the program's own. pthread_join ends it. */
bool shoal_start_thread(pthread_t *thread, void *(*body)(void *), void *argument);

/* Has `hook` run in the child of every later fork. */
void shoal_call_after_fork(void (*hook)(void));

/* A steady clock that is cheap to read. It moves in steps of 1 to 16 milliseconds. */
int64_t shoal_rough_nanoseconds(void);

SHOAL_END_C
