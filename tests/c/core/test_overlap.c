/* Every computing call on host arrays, while its copies overlap with its kernels. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <time.h>

#include "core/context.h"
#include "faults/fault_support.h"
#include "support/lender.h"

enum { SAMPLE_ROWS = 40000 };

/* A kernel that reads the late rows too soon, or a copy that takes rows which are not final, then
 * finds what the scratch held before. */
static void keep_stream_waiting(void *unused) {
    (void)unused;
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static void hold_up(void *stream) {
    CHECK(cudaLaunchHostFunc(stream, keep_stream_waiting, NULL) == cudaSuccess);
}

/* With all bits set, a coordinate is NaN and a node is negative. */
static void spoil_scratch(const lender *from) {
    for (int k = 0; k < MAX_LOANS; k++) {
        const shoal_array *loan = shoal_buffer_array(from->loans[k]);
        if (loan && loan->device.type == SHOAL_DEVICE_CUDA)
            CHECK(cudaMemset(loan->data, 0xff, (size_t)loan->shape[0]) == cudaSuccess);
    }
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

static void check_overlapped(const sample_call *call) {
    describe_case("%s", call->name);
    const attempt expected = make_call(call, AS_GIVEN, EVERY_ARGUMENT);
    lender from;
    start_lending(&from);
    context->hooks.after_milestone = hold_up;
    for (int round = 0; round < 2; round++) { /* the first has to allocate */
        spoil_scratch(&from);
        context->hooks.early_starts = context->hooks.early_deliveries = 0;
        const attempt found = make_call(call, ON_HOST, EVERY_ARGUMENT);
        CHECK_OK(found.status);
        CHECK(found.digest == expected.digest);
    }
    context->hooks.after_milestone = NULL;
    stop_lending(&from);
}

/* The samples that have nothing to overlap at an end, by how their names begin. */
static const char *const start_late[] = {/* no input */
                                         "use_hierarchy", "knn INDEXED | PRODUCTS",
                                         "radius_graph INDEXED | DEGREES", "stream true",
                                         /* no kernel */
                                         "copy", NULL};
static const char *const deliver_late[] = {/* no long output */
                                           "count", "create_index", "import_hierarchy",
                                           "suggest_eps", "stream false",
                                           /* no kernel */
                                           "copy",
                                           /* no ties to search */
                                           "knn PRODUCTS", "knn INDEXED | PRODUCTS", NULL};

static bool is_among(const sample_call *call, const char *const *names) {
    while (*names && strncmp(call->name, *names, strlen(*names)) != 0)
        names++;
    return *names;
}

static void check_every_call(void) {
    const test_hooks *hooks = &context->hooks;
    int surprises = 0;
    for (const sample_call *call = sample_calls; call < sample_calls + sample_call_count; call++) {
        if (call->kind == ASYNCHRONOUS)
            continue;
        check_overlapped(call);
        if ((hooks->early_starts == 0) != is_among(call, start_late) ||
            (hooks->early_deliveries == 0) != is_among(call, deliver_late)) {
            printf("%s: %u early starts, %u early deliveries\n", call->name, hooks->early_starts,
                   hooks->early_deliveries);
            surprises++;
        }
    }
    describe_case("the calls listed above");
    CHECK(surprises == 0);
}

static void every_call_overlaps_at_both_ends_and_keeps_its_result(void) {
    prepare_samples(SAMPLE_ROWS);
    check_every_call();
}

static void so_it_does_on_pinned_arrays(void) {
    prepare_samples(SAMPLE_ROWS);
    CHECK(cudaMallocHost(&host_arguments.data, (size_t)host_arguments.shape[0]) == cudaSuccess);
    check_every_call();
    CHECK(cudaFreeHost(host_arguments.data) == cudaSuccess);
}

static void *lend_pinned(void *unused, shoal_device where, size_t bytes) {
    (void)unused;
    void *memory = NULL;
    CHECK(where.type == SHOAL_DEVICE_CPU && cudaMallocHost(&memory, bytes) == cudaSuccess);
    return memset(memory, POISON, bytes);
}

static void free_pinned(void *unused, shoal_device where, void *memory, size_t bytes) {
    (void)unused, (void)where, (void)bytes;
    CHECK(cudaFreeHost(memory) == cudaSuccess);
}

static void the_cpu_waits_for_its_input_in_pinned_scratch(void) {
    int32_t *values = temporary(SAMPLE_ROWS, sizeof *values);
    for (int32_t k = 0; k < SAMPLE_ROWS; k++)
        values[k] = 1;
    const shoal_array on_host = shoal_vector(values, SHOAL_INT32, SAMPLE_ROWS),
                      *on_gpu = device_array(on_host);
    CHECK_OK(shoal_copy(context, &on_host, on_gpu));
    CHECK_OK(shoal_context_set_device(context, (shoal_device){SHOAL_DEVICE_CPU, 0}));
    CHECK_OK(
        shoal_context_set_allocator(context, &(shoal_allocator){lend_pinned, free_pinned, NULL}));
    context->hooks.after_milestone = hold_up;
    shoal_scan_options options;
    shoal_scan_options_init(&options, sizeof options);
    CHECK_OK(shoal_scan(context, on_gpu, &options, &on_host));
    CHECK(values[SAMPLE_ROWS - 1] == SAMPLE_ROWS);
}

/* The kernels behind the milestone stand still until a report finds the last offset on the host. */
static struct {
    const int64_t *last_offset;
    bool has_arrived, gave_up;
} gate;

static void stand_at_gate(void *unused) {
    int patience = 5000;
    while (!__atomic_load_n(&gate.has_arrived, __ATOMIC_ACQUIRE) && --patience > 0)
        keep_stream_waiting(unused);
    gate.gave_up |= patience == 0;
}

static void close_gate(void *stream) {
    CHECK(cudaLaunchHostFunc(stream, stand_at_gate, NULL) == cudaSuccess);
}

static bool open_gate(void *user, const char *phase, double fraction) {
    (void)user, (void)phase, (void)fraction;
    __atomic_store_n(&gate.has_arrived, gate.has_arrived || *gate.last_offset > 0,
                     __ATOMIC_RELEASE);
    return true;
}

static void a_watched_kernel_holds_up_neither_a_copy_nor_the_reports(void) {
    enum { POINTS = 200000 };
    float *line = temporary(POINTS, sizeof *line);
    for (int32_t k = 0; k < POINTS; k++)
        line[k] = (float)k;
    const shoal_array on_host = shoal_matrix(line, SHOAL_FLOAT32, POINTS, 1),
                      *points = device_array(on_host);
    int64_t *ends = temporary(POINTS + 1, sizeof *ends);
    const shoal_array offsets = shoal_vector(ends, SHOAL_INT64, POINTS + 1);
    CHECK_OK(shoal_copy(context, &on_host, points));
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = 1;
    gate.last_offset = ends + POINTS;
    CHECK_OK(shoal_context_set_progress(context, open_gate, NULL));
    context->hooks.reports_eagerly = true;
    for (int round = 0; round < 2; round++) { /* the first has to allocate, and to load kernels */
        ends[POINTS] = 0;
        gate.has_arrived = false;
        context->hooks.after_milestone = round == 0 ? hold_up : close_gate;
        shoal_buffer *neighbors = NULL;
        CHECK_OK(shoal_radius_graph(context, points, &options, &offsets, &neighbors, NULL, NULL));
        shoal_buffer_destroy(neighbors);
        CHECK(ends[POINTS] == (int64_t)2 * (POINTS - 1) && !gate.gave_up);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(every_call_overlaps_at_both_ends_and_keeps_its_result),
                                 TEST(so_it_does_on_pinned_arrays),
                                 TEST(the_cpu_waits_for_its_input_in_pinned_scratch),
                                 TEST(a_watched_kernel_holds_up_neither_a_copy_nor_the_reports)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
