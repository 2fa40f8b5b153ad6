/* Every computing call on host arrays, while its copies overlap with its kernels. */
#include <cuda_runtime_api.h>
#include <time.h>

#include "core/context.h"
#include "faults/fault_support.h"
#include "support/lender.h"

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
        const attempt found = make_call(call, ON_HOST, EVERY_ARGUMENT);
        CHECK_OK(found.status);
        CHECK(found.digest == expected.digest);
    }
    context->hooks.after_milestone = NULL;
    stop_lending(&from);
}

/* The samples that need not overlap at an end, by how their names begin. docs/architecture.md has
 * the reasons. */
static const char *const may_wait_for_input[] = {
    /* no input */
    "use_hierarchy", "knn INDEXED | PRODUCTS", "radius_graph INDEXED | DEGREES", "stream true",
    /* no kernel that could start */
    "copy", "create_index 0", "scan DOWN_COLUMNS", "scan ALONG_ROWS", NULL};
static const char *const may_wait_to_deliver[] = {
    /* no long output */
    "count", "create_index", "import_hierarchy", "suggest_eps", "stream false", "summarize BOX",
    "summarize TREE",
    /* no rows that are final early */
    "copy", "knn", "k_distances 0", "radius_graph PRODUCTS", "cells SORTED", "cells ONE_MODULE",
    "scan DOWN_COLUMNS", "scan ALONG_ROWS", NULL};

static bool is_among(const sample_call *call, const char *const *names) {
    while (*names && strncmp(call->name, *names, strlen(*names)) != 0)
        names++;
    return *names;
}

static void every_call_overlaps_at_both_ends_and_keeps_its_result(void) {
    prepare_samples(40000);
    for (const sample_call *call = sample_calls; call < sample_calls + sample_call_count; call++) {
        if (call->kind == ASYNCHRONOUS)
            continue;
        context->hooks.early_starts = context->hooks.early_deliveries = 0;
        check_overlapped(call);
        CHECK(context->hooks.early_starts > 0 || is_among(call, may_wait_for_input));
        CHECK(context->hooks.early_deliveries > 0 || is_among(call, may_wait_to_deliver));
        if (is_among(call, (const char *[]){"copy", NULL})) /* it has no kernels */
            CHECK(context->hooks.early_starts == 0 && context->hooks.early_deliveries == 0);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(every_call_overlaps_at_both_ends_and_keeps_its_result)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
