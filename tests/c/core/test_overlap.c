/* Every computing call on host arrays, while its copies overlap with its kernels. */
#include <cuda_runtime_api.h>
#include <time.h>

#include "core/context.h"
#include "faults/fault_support.h"
#include "support/lender.h"

/* A kernel that reads the late rows too soon then finds what the scratch held before. */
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
    context->hooks.before_late_rows = hold_up;
    for (int round = 0; round < 2; round++) { /* the first has to allocate */
        spoil_scratch(&from);
        const attempt found = make_call(call, ON_HOST, EVERY_ARGUMENT);
        CHECK_OK(found.status);
        CHECK(found.digest == expected.digest);
    }
    context->hooks.before_late_rows = NULL;
    stop_lending(&from);
}

static bool overlaps_in_some_variant(shoal_status (*operation)(int)) {
    context->hooks.steps_aside = 0;
    for (const sample_call *call = sample_calls; call < sample_calls + sample_call_count; call++)
        if (call->make == operation && call->kind != ASYNCHRONOUS)
            check_overlapped(call);
    return context->hooks.steps_aside > 0;
}

static void every_operation_overlaps_and_keeps_its_result(void) {
    prepare_samples(40000);
    for (const sample_call *call = sample_calls; call < sample_calls + sample_call_count; call++) {
        const sample_call *first = sample_calls;
        while (first->make != call->make)
            first++;
        const bool has_kernels = strncmp(call->name, "copy ", strlen("copy ")) != 0;
        if (call == first)
            CHECK(overlaps_in_some_variant(call->make) == has_kernels);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(every_operation_overlaps_and_keeps_its_result)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
