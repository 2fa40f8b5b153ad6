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

int main(int argc, char **argv) {
    static const test tests[] = {TEST(every_call_overlaps_at_both_ends_and_keeps_its_result),
                                 TEST(so_it_does_on_pinned_arrays)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
