#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COMMON_ARGUMENTS = 4, WARM_UP_CALLS = 2, MAX_REPEATS = 10001, MAX_PHASES = 32 };

static void stop(const char *what, const char *detail) {
    (void)fprintf(stderr, "%s%s\n", what, detail);
    exit(EXIT_FAILURE);
}

void bench_require(const bench *run, shoal_status status) {
    if (status != SHOAL_OK)
        stop("shoal: ", shoal_context_error(run->context));
}

bench bench_open(int argc, char **argv, int own_arguments, const char *own_usage) {
    bench run = {.context = shoal_context_create()};
    if (argc != COMMON_ARGUMENTS + own_arguments ||
        shoal_device_parse(argv[1], &run.device) != SHOAL_OK)
        stop("arguments: cpu|cuda THREADS REPEATS ", own_usage);
    bench_require(&run, shoal_context_set_device(run.context, run.device));
    bench_require(&run, shoal_context_set_threads(run.context, (int)strtol(argv[2], NULL, 10)));
    run.repeats = (int)strtol(argv[3], NULL, 10);
    if (run.repeats < 1 || run.repeats > MAX_REPEATS)
        stop("REPEATS is out of range: ", argv[3]);
    return run;
}

void bench_close(bench *run) {
    while (run->buffer_count > 0)
        shoal_buffer_destroy(run->buffers[--run->buffer_count]);
    shoal_context_destroy(run->context);
}

static shoal_buffer *create_on(const bench *run, shoal_array like, shoal_device device) {
    shoal_buffer *buffer = NULL;
    like.device = device;
    bench_require(run, shoal_buffer_create(run->context, &like, &buffer));
    return buffer;
}

const shoal_array *bench_array(bench *run, shoal_array like) {
    run->buffers[run->buffer_count] = create_on(run, like, run->device);
    return shoal_buffer_array(run->buffers[run->buffer_count++]);
}

static void exchange(const bench *run, const char *path, const shoal_array *array, bool load) {
    shoal_buffer *buffer = create_on(run, *array, (shoal_device){SHOAL_DEVICE_CPU, 0});
    const shoal_array *host = shoal_buffer_array(buffer);
    const size_t bytes = (size_t)(host->shape[0] * host->strides[0]);
    if (!load)
        bench_require(run, shoal_copy(run->context, array, host));
    FILE *file = fopen(path, load ? "rb" : "wb");
    if (!file ||
        (load ? fread(host->data, 1, bytes, file) : fwrite(host->data, 1, bytes, file)) != bytes ||
        fclose(file) != 0)
        stop(load ? "cannot read all of " : "cannot write ", path);
    if (load)
        bench_require(run, shoal_copy(run->context, host, array));
    shoal_buffer_destroy(buffer);
}

const shoal_array *bench_load(bench *run, const char *path, shoal_array like) {
    const shoal_array *array = bench_array(run, like);
    exchange(run, path, array, true);
    return array;
}

void bench_save(const bench *run, const char *path, const shoal_array *array) {
    exchange(run, path, array, false);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_doubles(const void *a, const void *b) {
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return values[count / 2];
}

shoal_outcome *bench_outcome(bench *run) {
    return bench_array(run, shoal_vector(NULL, SHOAL_UINT8, sizeof(shoal_outcome)))->data;
}

void bench_measure_queued(bench *run, shoal_status (*call)(shoal_context *, const void *),
                          const void *job, const shoal_outcome *outcome) {
    shoal_outcome found = {0};
    const shoal_array host = shoal_vector(&found, SHOAL_UINT8, sizeof found);
    shoal_array there = shoal_vector(outcome, SHOAL_UINT8, sizeof found);
    there.device = run->device;
    double seconds[3];
    for (int round = 0; round < 3; round++) {
        const double began = now();
        for (int k = 0; k < run->repeats; k++)
            bench_require(run, call(run->context, job));
        bench_require(run, shoal_copy(run->context, &there, &host));
        seconds[round] = (now() - began) / run->repeats;
    }
    run->queued_seconds = found.status == SHOAL_OK ? median(seconds, 3) : 0;
    shoal_context_release_memory(run->context);
}

void bench_measure(const bench *run, shoal_status (*call)(shoal_context *, const void *),
                   const void *job) {
    static double seconds[MAX_REPEATS], phase_seconds[MAX_PHASES][MAX_REPEATS];
    for (int k = 0; k < WARM_UP_CALLS; k++)
        bench_require(run, call(run->context, job));
    for (int k = 0; k < run->repeats; k++) {
        const double began = now();
        bench_require(run, call(run->context, job));
        seconds[k] = now() - began;
    }

    const shoal_phase *phases = NULL;
    int phase_count = 0;
    shoal_context_set_timing(run->context, true);
    for (int k = 0; k < run->repeats; k++) {
        bench_require(run, call(run->context, job));
        phase_count = shoal_context_phases(run->context, &phases);
        for (int phase = 0; phase < phase_count; phase++)
            phase_seconds[phase][k] = phases[phase].seconds;
    }
    shoal_context_set_timing(run->context, false);

    printf("{\"seconds\": %.4g, \"queued_seconds\": %.4g, \"scratch_bytes\": %zu, \"phases\": {",
           median(seconds, run->repeats), run->queued_seconds,
           shoal_context_scratch_bytes(run->context));
    for (int phase = 0; phase < phase_count; phase++)
        printf("%s\"%s\": %.3g", phase ? ", " : "", phases[phase].name,
               median(phase_seconds[phase], run->repeats));
    printf("}}\n");
}
