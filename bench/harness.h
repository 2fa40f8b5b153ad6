/* What the native benchmarks share. Every helper ends the program if it fails. */
#pragma once

#include "shoal.h"

typedef struct bench {
    shoal_context *context;
    shoal_device device;
    int repeats;
    shoal_buffer *buffers[32];
    int buffer_count;
    double queued_seconds; /* 0 if not measured */
} bench;

/* Reads DEVICE THREADS REPEATS, the first three arguments of every benchmark. */
bench bench_open(int argc, char **argv, int own_arguments, const char *own_usage);
void bench_close(bench *run);
void bench_require(const bench *run, shoal_status status);

/* An uninitialised array on the benchmark's device. */
const shoal_array *bench_array(bench *run, shoal_array like);

/* Between an array on the device and a file of its raw, packed values. */
const shoal_array *bench_load(bench *run, const char *path, shoal_array like);
void bench_save(const bench *run, const char *path, const shoal_array *array);

shoal_outcome *bench_outcome(bench *run);

/* Times an asynchronous call, one of many in a row, for the next bench_measure to print. If its
 * outcome is a fault, there is no time. */
void bench_measure_queued(bench *run, shoal_status (*call)(shoal_context *, const void *),
                          const void *job, const shoal_outcome *outcome);

/* Times `call` in a warm context, and prints one JSON object: the median seconds, the scratch, and
 * the median of each phase from further calls with timing on. */
void bench_measure(const bench *run, shoal_status (*call)(shoal_context *, const void *),
                   const void *job);
